"""Sparing a process that serves for long the garbage collector's constant rounds."""

import gc

YOUNG_OBJECTS = 20_000  # Python's own 700 starts several rounds in each request


def collect_less() -> None:
    """Call it once the code is loaded, which is then never looked through again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
