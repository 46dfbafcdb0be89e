"""Text as the form shows it, with [order_id] for ${args.order_id} or a path's {order_id}.

Only a bracket that names something is converted, so [urgent] and real expressions stay as they
are. A backslash keeps one that does name something as plain text.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from skills.expressions import STRING

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
RESULT = rf"result(?:\.{NAME})+"
BRACKET = r"\[(?P<word>[^\[\]{}\\$]+)\]"
EXPRESSION = rf"\$\{{(?P<code>(?:{STRING}|[^{{}}]|\{{[^{{}}]*\}})*+)\}}"
IN_TEXT = re.compile(rf"(?P<slashes>\\*+)(?:{EXPRESSION}|{BRACKET})")
IN_PATH = re.compile(rf"(?P<slashes>\\*+)(?:\{{(?P<code>[^{{}}]*)\}}|{BRACKET})")
MONEY = " as money"


@dataclass(frozen=True)
class Brackets:
    """The brackets of a summary, a message or a prompt."""

    names: Mapping[str, str]  # each word that may stand in brackets, and the name that it means
    with_result: bool = False

    pattern = IN_TEXT

    def show(self, stored: str) -> str:
        def convert(found: re.Match[str]) -> str:
            doubled = found["slashes"] * 2
            if self._meaning(found):
                return f"{doubled}\\[{found['word']}]"
            word = found["code"] and self._word(found["code"])
            return f"{doubled}[{word}]" if word else found[0]

        return self.pattern.sub(convert, stored)

    def read(self, typed: str) -> str:
        def convert(found: re.Match[str]) -> str:
            if not (meaning := self._meaning(found)):
                return found[0]
            slashes, escaped = divmod(len(found["slashes"]), 2)
            return "\\" * slashes + (f"[{found['word']}]" if escaped else meaning)

        return self.pattern.sub(convert, typed)

    def strays(self, typed: str) -> list[str]:
        """Brackets that look like a parameter, and name none."""
        unread = (it for it in self.pattern.finditer(typed) if not self._meaning(it))
        return [it[0] for it in unread if re.fullmatch(r"\[[^\W\d][\w-]+\]", it[0])]

    def _meaning(self, found: re.Match[str]) -> str | None:
        code = found["word"] and self._code(found["word"])
        return f"${{{code}}}" if code else None

    def _code(self, word: str) -> str | None:
        bare = word.removesuffix(MONEY)
        if self.with_result and re.fullmatch(RESULT, bare):
            code = self.names.get(bare, bare)
        elif re.fullmatch(NAME, self.names.get(bare, "")):
            code = f"args.{self.names[bare]}"
        else:
            return None
        return code if bare == word else f"money({code})"

    def _word(self, code: str) -> str | None:
        money = re.fullmatch(r"money\((.*)\)", code)
        word = money[1].removeprefix("args.") + MONEY if money else code.removeprefix("args.")
        return word if self._code(word) == code else None


class PathBrackets(Brackets):
    pattern = IN_PATH

    def _meaning(self, found: re.Match[str]) -> str | None:
        # After / or = even an unknown word is meant as a parameter, so the parser reports it.
        word, before = found["word"], found.string[: found.start()]
        if word and (word in self.names or before.endswith(("/", "="))):
            return f"{{{self.names.get(word, word)}}}"
        return None

    def _word(self, code: str) -> str | None:
        return code if code in self.names and re.fullmatch(BRACKET, f"[{code}]") else None
