"""A definition's texts for people. Those that ship with Countersign are translated."""

import re
from collections.abc import Callable, Set
from typing import Any

# Their contexts in the catalogue.
BUILT_IN = "built-in skill"
STARTER = "starter"
DEMO = "demo"

ABOUT_IT = {"title", "description", "use_when", "avoid_when", "summary"}
# The last two are the arguments of samples, which repeat the user's words.
FOR_PEOPLE = {*ABOUT_IT, "template", "user_input", "text", "complaint"}
# The demo's samples are in both languages already, and its script knows the prompts in English.
IN_THE_DEMO = {*ABOUT_IT, "notice", "message", "usage_notes", "errors"}
ONLY_A_VALUE = re.compile(r"\$\{[^}]*\}")
ARGUMENT = re.compile(r"\$\{args\.(\w+)\}")


def as_message_id(summary: str) -> str:
    """With `%(query)s` for `${args.query}`."""
    return ARGUMENT.sub(r"%(\1)s", summary)


def reworded(
    data: Any, reword: Callable[[str], str], keys: Set[str] = FOR_PEOPLE, key: str = ""
) -> Any:
    """A copy of a definition's data, with the text under each of `keys` put through `reword`."""
    if isinstance(data, list):
        return [reworded(it, reword, keys) for it in data]
    if not isinstance(data, dict):
        is_for_people = isinstance(data, str) and key in keys and not ONLY_A_VALUE.fullmatch(data)
        return reword(data) if is_for_people else data
    if key == "confirm" and (shown := data.get("preview")):
        data = data | {"preview": {reword(label): value for label, value in shown.items()}}
    return {
        name: it
        if name == "cases"
        else reworded(it, reword, keys, key if key == "errors" else name)
        for name, it in data.items()
    }


def texts_of(data: Any, keys: Set[str] = FOR_PEOPLE) -> list[str]:
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    reworded(data, note, keys)
    return found
