"""The confined side: loads scripts and runs steps. A runtime's loader returns a `Program`."""

from stepwell.worker.environment import Environment
from stepwell.worker.program import Program, StepTimeout, load_program

__all__ = ["Environment", "Program", "StepTimeout", "load_program"]
