"""The files of a folder, a zip or an upload, by path. Nothing is ever unpacked to a disk."""

import io
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from countersign import jsontext
from countersign.charsets import text_of
from countersign.errors import Refused
from countersign.messages import gettext as _

LARGEST_FILE = 20 * 2**20
LARGEST_TOTAL = 100 * 2**20  # of what is read
MOST_FILES = 20_000
ZIP = b"PK"
NAMES_ARE_UTF_8 = 0x800
LITTER = {"__MACOSX", "__pycache__", "node_modules", ".git", ".DS_Store", "Thumbs.db"}


@dataclass(frozen=True)
class Member:
    path: PurePosixPath
    read: Callable[[], bytes]  # raises Refused


class Bundle:
    def __init__(self, members: Iterable[Member]) -> None:
        wanted = (it for it in members if not _is_litter(it.path))
        self.members = sorted(islice(wanted, MOST_FILES + 1), key=lambda it: it.path)
        self._left = LARGEST_TOTAL
        if len(self.members) > MOST_FILES:
            raise Refused("too_large", _("It holds more than %d files.") % MOST_FILES)

    def text_of(self, member: Member) -> str:
        if self._left < 0:
            raise Refused("too_large", _("The files before it came to more than 100 MB."))
        content = member.read()
        self._left -= len(content)
        if len(content) > LARGEST_FILE:
            raise Refused("too_large", _("It is larger than 20 MB."))
        return text_of(content).replace("\r\n", "\n").replace("\r", "\n")


def members_at(path: Path) -> Iterator[Member]:
    """The files of a folder or a zip, or else the file itself. A SKILL.md brings its own files."""
    path = path.resolve()
    if path.is_dir():
        yield from _walk(path)
    elif path.name.lower() == "skill.md" and path.is_file():
        # It may lie among unrelated files, as in a folder of downloads.
        text = _read(path).decode(errors="replace")
        for member in _walk(path.parent, ("references", "scripts", "assets")):
            is_beside = len(member.path.parts) <= 2 and member.path.name != path.name
            if not is_beside or f"({member.path.name})" in text.replace("(./", "("):
                yield member
    else:
        yield from members_in(path.name, _read(path))


def members_in(name: str, content: bytes) -> Iterator[Member]:
    path = _path(name)
    if not (content.startswith(ZIP) and zipfile.is_zipfile(io.BytesIO(content))):
        if path.suffix.lower() == ".zip":
            raise _damaged(name, content)
        yield Member(path, lambda: content)
        return
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged(name, content) from None
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
    for entry, inner in zip(entries, _names(entries), strict=True):
        yield Member(path.with_suffix("") / _path(inner), partial(_unpack, archive, entry))


def _walk(folder: Path, only: tuple[str, ...] = ()) -> Iterator[Member]:
    for parent, folders, files in os.walk(folder):
        is_top = Path(parent) == folder
        links = [it for it in folders if Path(parent, it).is_symlink()]
        folders[:] = [
            it for it in folders if it not in LITTER and not (only and is_top and it not in only)
        ]
        for path in (Path(parent, name) for name in (*files, *links)):
            yield Member(_path(str(path.relative_to(folder.parent))), partial(_read_plain, path))


def _read_plain(path: Path) -> bytes:
    # A link could lead to any file on this machine, which agents would then be shown.
    if path.is_symlink() or not path.is_file():
        raise _link()
    return _read(path)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Refused("not_found", f"{_path(path.name)}: {error.strerror}.") from None


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise _link()
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python would unpack the others whole, however little of them is asked for.
        raise Refused("invalid_request", _("Zip it again, with ordinary (deflate) compression."))
    try:
        with archive.open(entry) as stream:
            return stream.read(LARGEST_FILE + 1)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError):
        raise Refused("invalid_request", _("It is damaged, or has a password.")) from None


def _names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """The entries' names. Unless marked as UTF-8, they are in the encoding of the zip's maker."""
    unmarked = [it for it in entries if not it.flag_bits & NAMES_ARE_UTF_8]
    raw = b"/\n".join(it.filename.encode("cp437", "replace") for it in unmarked)
    read = {}
    with suppress(Refused):  # too few to tell, so they keep the reading that zip prescribes
        read = dict(zip(unmarked, text_of(raw).split("/\n"), strict=False))
    return [read.get(it, it.filename) for it in entries]


def _path(name: str) -> PurePosixPath:
    parts = jsontext.storable(name).replace("\\", "/").split("/")
    return PurePosixPath(*[part for part in parts if part not in ("", ".", "..")] or ["file"])


def _is_litter(path: PurePosixPath) -> bool:
    return not LITTER.isdisjoint(path.parts[1:]) or path.name.startswith("._")


def _link() -> Refused:
    return Refused("invalid_request", _("It is a link, and links are not followed."))


def _damaged(name: str, content: bytes) -> Refused:
    if len(content) > LARGEST_FILE:
        return Refused("too_large", _("%s is larger than 20 MB.") % _path(name))
    return Refused("invalid_request", _("%s is not a whole zip file.") % _path(name))
