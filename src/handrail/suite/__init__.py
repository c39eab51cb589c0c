"""Load scenarios, and expand their factors into prompts."""

from handrail.suite.catalog import builtin_names, locate
from handrail.suite.load import load_suite
from handrail.suite.prompts import Prompt, expand
from handrail.suite.scenario import Scenario, Suite

__all__ = ["Prompt", "Scenario", "Suite", "builtin_names", "expand", "load_suite", "locate"]
