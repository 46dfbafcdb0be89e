"""Sparing a process the garbage collector's constant rounds."""

import gc

YOUNG_OBJECTS = 20_000  # Python's own 700 starts several rounds in each request


def space_out_rounds() -> None:
    """Call it before Django is set up, since loading code makes many objects and frees few."""
    gc.set_threshold(YOUNG_OBJECTS)


def collect_less() -> None:
    """Call it once the code is loaded, which is then never looked through again."""
    gc.collect()
    gc.freeze()
    space_out_rounds()
