"""A definition's texts for people. Those that ship with Countersign are translated."""

import re
from collections.abc import Callable, Iterator, Set
from typing import Any

# Their contexts in the catalogue.
BUILT_IN = "built-in skill"
STARTER = "starter"
DEMO = "demo"

ABOUT_IT = {"title", "description", "use_when", "avoid_when", "summary"}
# The last two are the arguments of samples, which repeat the user's words.
FOR_PEOPLE = {*ABOUT_IT, "template", "user_input", "text", "complaint"}
# The demo's samples are in both languages already, and its script knows the prompts in English.
IN_THE_DEMO = {*ABOUT_IT, "notice", "message", "usage_notes", "when_empty", "errors"}
VALUE = re.compile(r"\$\{[^}]*\}")


def as_message_id(template: str) -> str:
    """With `%(query)s` for `${args.query}`, and `%(money_amount)s` for `${money(args.amount)}`."""
    return VALUE.sub(lambda found: f"%({_name_of(found[0])})s", template)


def values_in(template: str) -> dict[str, str]:
    """Each `${…}`, by its name in the message id."""
    return {_name_of(it): it for it in VALUE.findall(template)}


def _name_of(value: str) -> str:
    return "_".join(it for it in re.findall(r"\w+", value) if it != "args")


def reworded(
    data: Any, reword: Callable[[str], str], keys: Set[str] = FOR_PEOPLE, key: str = ""
) -> Any:
    """A copy of a definition's data, with the text under each of `keys` put through `reword`."""
    if isinstance(data, list):
        return [reworded(it, reword, keys) for it in data]
    if not isinstance(data, dict):
        is_for_people = isinstance(data, str) and key in keys and not VALUE.fullmatch(data)
        return reword(data) if is_for_people else data
    if key == "confirm" and (shown := data.get("preview")):
        data = data | {"preview": {reword(label): value for label, value in shown.items()}}
    return {
        name: it
        if name == "cases"
        else reworded(it, reword, keys, key if key == "errors" else name)
        for name, it in data.items()
    }


def choices_in(data: Any) -> Iterator[list[str]]:
    """Each list of choices in a definition's data that holds codes, such as `damaged`."""
    if isinstance(data, dict) and are_codes(data.get("enum")):
        yield data["enum"]
    if isinstance(data, dict | list):
        for it in data.values() if isinstance(data, dict) else data:
            yield from choices_in(it)


def are_codes(choices: Any) -> bool:
    is_list = isinstance(choices, list) and bool(choices)
    return is_list and all(isinstance(it, str) and it.isascii() for it in choices)


def context_of_choices(choices: list[str]) -> str:
    """A code's meaning depends on the others: a `draft` may be a letter or a payment."""
    return f"one of {', '.join(choices)}"


def texts_of(data: Any, keys: Set[str] = FOR_PEOPLE) -> list[str]:
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    reworded(data, note, keys)
    return found
