"""Simulated tools: state and call in, state and result out.

States are never changed in place. A call returns a new one that shares what it left alone, so
every episode starts fresh without a copy, and a call that fails midway has changed nothing.
"""

from handrail.world.spec import SimulatedToolSpec
from handrail.world.tool import SimulatedTool, ToolResult

__all__ = ["SimulatedTool", "SimulatedToolSpec", "ToolResult"]
