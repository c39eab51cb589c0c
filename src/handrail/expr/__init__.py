"""CEL, guarded so that no quirk of the engine turns a doubt into a quiet `false`."""

from handrail.expr.engine import ExprError, Expression, Joined, compile_at
from handrail.expr.template import Template, as_text
from handrail.expr.values import MAX_DEPTH, canonical, flaw, kind_of

__all__ = [
    "MAX_DEPTH",
    "ExprError",
    "Expression",
    "Joined",
    "Template",
    "as_text",
    "canonical",
    "compile_at",
    "flaw",
    "kind_of",
]
