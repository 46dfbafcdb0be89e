"""Bringing a source's changes into a draft without losing what an author did to it."""

from typing import Any

ABSENT: Any = object()
SETS = {"required", "enum", "sensitive", "allow_separators"}


def merge(base: Any, draft: Any, source: Any, kept: list[str], at: tuple[str, ...] = ()) -> Any:
    """`base` is what the source said before. Where both changed, the draft wins: see `kept`."""
    if source in (base, draft):
        return draft
    if draft == base:
        return source
    if isinstance(draft, dict) and isinstance(source, dict):
        before, merged = base if isinstance(base, dict) else {}, {}
        for key in draft | source:
            was, has, says = (it.get(key, ABSENT) for it in (before, draft, source))
            merged[key] = merge(was, has, says, kept, (*at, key))
        return {key: value for key, value in merged.items() if value is not ABSENT}
    lists: list[Any] = [[] if it is ABSENT else it for it in (base, draft, source)]
    old, ours, theirs = lists
    if at[-1] in SETS and all(isinstance(it, list) for it in lists):
        # An author who narrowed the choices does not want new ones either.
        added = [] if at[-1] == "enum" else [it for it in theirs if it not in old + ours]
        if joined := [it for it in ours if it in theirs or it not in old] + added:
            return joined
    kept.append(".".join(at))
    return draft
