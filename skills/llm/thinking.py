"""Telling a model's answer from the thinking that its server left in the same text."""

import re

from countersign import jsontext

TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
OPENING_THOUGHTS = re.compile(r"\A\s*<(think(?:ing)?)>.*?</\1>", re.IGNORECASE | re.DOTALL)
QUOTES = {"``", '""', "''", "“”", "「」"}


def without_thinking(text: str) -> str:
    """A block may lack its end, if the reply was cut, or its start, if the prompt supplied that.

    A tag in quotes, or in an answer that is JSON, is only being talked about.
    """
    if not TAG.search(text):
        return text
    text = OPENING_THOUGHTS.sub("", text)
    if _is_json(text):
        return text
    said: list[str] = []
    start, is_thinking = 0, False
    for tag in TAG.finditer(text):
        around = text[tag.start() - 1 : tag.start()] + text[tag.end() : tag.end() + 1]
        if around in QUOTES:
            continue
        if tag[1]:
            said = said if is_thinking else []
            start, is_thinking = tag.end(), False
        elif not is_thinking:
            said.append(text[start : tag.start()])
            is_thinking = True
    return "".join(said if is_thinking else [*said, text[start:]])


def _is_json(text: str) -> bool:
    try:
        jsontext.loads(text.strip().strip("`").removeprefix("json"))
    except ValueError:
        return False
    return True
