"""`countersign audit follow`: the audit feed as JSON Lines. It needs no database or settings."""

import os
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from pydantic import BaseModel, NonNegativeInt, ValidationError

from config.operations import file_locks
from countersign import instance, jsontext
from countersign.errors import CannotStart

HELP = "Print each event as a line of JSON, from COUNTERSIGN_URL with an auditor's COUNTERSIGN_KEY."
PAGE = 200
PAUSE, LONGEST_PAUSE, TIMEOUT = 1, 30, 60  # seconds
HELD_UP_AFTER = 60  # seconds; sealing takes about one
# These three end a line for some readers, though JSON allows them inside a string.
BREAKS = {ord(it): f"\\u{ord(it):04x}" for it in "\x85\u2028\u2029"}


class State(BaseModel):
    next_from: NonNegativeInt
    cursor: str = ""
    appending: tuple[int, int] | None = None  # the output's inode and size before the present page


class Page(BaseModel):
    results: list[dict[str, Any]]
    next_from: int
    cursor: str
    lost: dict[str, Any] | None
    unsealed_seconds: int


class Unavailable(CannotStart):
    """Asking again may help."""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--state", type=Path, required=True, metavar="FILE", help="Where it keeps its place.")
    add("--output", type=Path, metavar="FILE", help="Append here. Not even a kill repeats a line.")
    add("--from", type=_position, default=0, dest="start", help="If it has no place yet.")
    add("--once", action="store_true", help="Stop at the end of the log, or at a failure.")


def main(arguments: list[str]) -> None:
    add_arguments(parser := ArgumentParser("countersign audit follow", description=HELP))
    follow(**vars(parser.parse_args(arguments)))


def follow(*, state: Path, output: Path | None, start: int, once: bool, **_: Any) -> None:
    if output and output.resolve() == state.resolve():
        raise CannotStart("--state and --output must be two files.")
    with _client() as client, _alone_with(state):
        place, was_held_up = _load(state) or State(next_from=start), False
        if output:
            _drop_unfinished_page(output, place)
        _save(state, place := State(next_from=place.next_from, cursor=place.cursor))
        while True:
            page = _fetch(client, place) if once else _fetch_when_up(client, place)
            if page.lost:
                _say(page.lost["message"])
            if lines := _lines(page):
                _write(lines, output, state, place)
            # Only now, so that a kill misses nothing.
            if (reached := State(next_from=page.next_from, cursor=page.cursor)) != place:
                _save(state, place := reached)
            if (is_held_up := page.unsealed_seconds >= HELD_UP_AFTER) and not was_held_up:
                _say(f"Sealing is held up: events have waited for {page.unsealed_seconds} s.")
            was_held_up = is_held_up
            if not page.lost and len(page.results) < PAGE:
                if once:
                    return
                time.sleep(PAUSE)


def _position(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("it must be a whole number, from 0 up")
    return int(text)


def _client() -> httpx2.Client:
    url, key = (os.environ.get(f"COUNTERSIGN_{name}", "").strip() for name in ("URL", "KEY"))
    if not (key and key.isascii() and key.isprintable()):
        raise CannotStart("Set COUNTERSIGN_KEY to an auditor's key.")
    try:
        address = httpx2.URL(url.rstrip("/").removesuffix("/api/v1") + "/api/v1/")
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise CannotStart("Set COUNTERSIGN_URL, as in https://countersign.example.")
    headers = {"Authorization": f"Bearer {key}"}
    return httpx2.Client(base_url=address, headers=headers, timeout=TIMEOUT)


@contextmanager
def _alone_with(state: Path) -> Iterator[None]:
    with file_locks.opened(state.with_name(f"{state.name}.lock")) as lock:
        if not lock.try_to_take():
            raise CannotStart(f"Another follower is using {state}.")
        yield


def _load(state: Path) -> State | None:
    try:
        return State.model_validate_json(state.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise CannotStart(f"{state} is not a follower's state file.") from None


def _save(state: Path, place: State) -> None:
    instance.replace(state, place.model_dump_json(exclude_none=True))


def _fetch_when_up(client: httpx2.Client, place: State) -> Page:
    pause, said = PAUSE, ""
    while True:
        try:
            page = _fetch(client, place)
        except Unavailable as problem:
            if str(problem) != said:
                _say(f"{(said := str(problem))} Trying again.")
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)
        else:
            if said:
                _say("The server answers again.")
            return page


def _fetch(client: httpx2.Client, place: State) -> Page:
    query = {"from": str(place.next_from), "limit": str(PAGE), "cursor": place.cursor}
    try:
        response = client.get("audit/feed", params=query)
    except httpx2.RequestError as error:
        raise Unavailable(f"The server does not answer ({error!r}).") from None
    if response.is_redirect:
        raise CannotStart(f"COUNTERSIGN_URL redirects to {response.headers.get('Location')!r}.")
    try:
        body = jsontext.stored(response.text)
        if response.is_success:
            return Page.model_validate(body)
        code, message = body["code"], body["message"]
    except (ValueError, LookupError, TypeError):
        # A proxy may answer anything while the server behind it is down.
        raise Unavailable(f"The answer, a {response.status_code}, is not the feed's.") from None
    if response.is_server_error or response.status_code in (408, 429):
        raise Unavailable(f"The server answers {response.status_code}: {message}")
    advice = " To go on, use a new --state, and --from." if code == "conflict" else ""
    raise CannotStart(f"The server refuses: {message}{advice}")


def _lines(page: Page) -> bytes:
    records = [{"type": "feed.restored", "lost": page.lost}] if page.lost else page.results
    return "".join(jsontext.dumps(it).translate(BREAKS) + "\n" for it in records).encode()


def _write(lines: bytes, output: Path | None, state: Path, place: State) -> None:
    if not output:
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()
        return
    # Opened for each page, so that the file can be rotated by renaming it.
    with open(output, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        before = os.fstat(file.fileno())
        _save(state, place.model_copy(update={"appending": (before.st_ino, before.st_size)}))
        file.write(lines)
        file.flush()
        os.fsync(file.fileno())
    if not before.st_size:
        instance.flush(output.parent)


def _drop_unfinished_page(output: Path, place: State) -> None:
    if place.appending and output.exists():
        (inode, size), now = place.appending, output.stat()
        if now.st_ino == inode and now.st_size > size:
            os.truncate(output, size)
            instance.flush(output)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
