"""The tables of runs."""

from skills.runs.models.memories import Memory, MemoryOff
from skills.runs.models.runs import ENDED, Run, Step, locked_run

__all__ = ["ENDED", "Memory", "MemoryOff", "Run", "Step", "locked_run"]
