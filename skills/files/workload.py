"""How many files a process works on at once. That work holds no place of a request or a task."""

from collections.abc import Iterator
from contextlib import contextmanager

from countersign import places
from countersign.places import Limit
from countersign.pools import aside
from skills.files.tables.reader import ZIP

# A table is held whole in memory, at about 15 times its file's size, or 100 times if zipped.
LARGE, LARGE_IF_ZIPPED = 4 * 2**20, 2**19
# Each has a line of its own, so a small file never waits for a large one.
LARGE_FILES, SMALL_FILES = Limit("pool large_files", 4), Limit("pool small_files", 8)


@contextmanager
def room_for(data: bytes) -> Iterator[None]:
    """Wait for a turn to compute. Make no query in here, as the connection is lent meanwhile."""
    is_large = len(data) > (LARGE_IF_ZIPPED if data.startswith(ZIP) else LARGE)
    with aside():
        place = places.ask(LARGE_FILES if is_large else SMALL_FILES).result()
        try:
            yield
        finally:
            place.release()
