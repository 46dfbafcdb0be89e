"""Text as the form shows it, with [order_id] for ${args.order_id} or a path's {order_id}.

Only a bracket that names something is converted, so [urgent] and real expressions stay as they
are. A backslash keeps one that does name something as plain text.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from skills import expressions

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
RESULT = rf"result(?:\.{NAME})+"
BRACKET = re.compile(r"\[([^\[\]{}\\$]+)\]")
IN_BRACES = re.compile(r"\{[^{}]*\}")
MONEY = " as money"


@dataclass(frozen=True)
class Mark:
    """A word in brackets, or what is stored for one."""

    before: str  # the text since the last mark, without the backslashes at its end
    slashes: int
    text: str

    @property
    def word(self) -> str | None:
        return self.text[1:-1] if self.text.startswith("[") else None


@dataclass(frozen=True)
class Brackets:
    """The brackets of a summary, a message or a prompt."""

    names: Mapping[str, str]  # each word that may stand in brackets, and the name that it means
    with_result: bool = False

    def show(self, stored: str) -> str:
        def convert(mark: Mark) -> str | None:
            doubled = "\\" * mark.slashes * 2
            if self._meaning(mark):
                return f"{doubled}\\{mark.text}"
            word = not mark.word and self._word(mark.text.removeprefix("$")[1:-1])
            return f"{doubled}[{word}]" if word else None

        return self._converted(stored, convert)

    def read(self, typed: str) -> str:
        def convert(mark: Mark) -> str | None:
            slashes, escaped = divmod(mark.slashes, 2)
            meaning = self._meaning(mark)
            return meaning and "\\" * slashes + (mark.text if escaped else meaning)

        return self._converted(typed, convert)

    def strays(self, typed: str) -> list[str]:
        """Brackets that look like a parameter, and name none."""
        unread = (it for it in self._marks(typed) if not (it.slashes or self._meaning(it)))
        return [it.text for it in unread if re.fullmatch(r"[^\W\d][\w-]+", it.word or "")]

    def _converted(self, text: str, convert: Callable[[Mark], str | None]) -> str:
        pieces, length = [], 0
        for mark in self._marks(text):
            pieces += [mark.before, convert(mark) or "\\" * mark.slashes + mark.text]
            length += len(mark.before) + mark.slashes + len(mark.text)
        return "".join(pieces) + text[length:]

    def _marks(self, text: str) -> Iterator[Mark]:
        spans, at = [], 0
        for start, end in self._stored_spans(text):
            spans += [*(it.span() for it in BRACKET.finditer(text, at, start)), (start, end)]
            at = end
        spans += [it.span() for it in BRACKET.finditer(text, at)]
        at = 0
        for start, end in spans:
            before = text[at:start].rstrip("\\")
            yield Mark(before, start - at - len(before), text[start:end])
            at = end

    def _stored_spans(self, text: str) -> Iterable[tuple[int, int]]:
        return expressions.spans_in(text)

    def _meaning(self, mark: Mark) -> str | None:
        code = mark.word and self._code(mark.word)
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
        tree, suffix = expressions.tree_of(code), ""
        if tree and (tree.kind, tree.value, len(tree.parts)) == ("call", "money", 1):
            tree, suffix = tree.parts[0], MONEY
        word = expressions.dotted(tree).removeprefix("args.") + suffix
        return word if self._code(word) == code else None


class PathBrackets(Brackets):
    def _stored_spans(self, text: str) -> Iterable[tuple[int, int]]:
        return (it.span() for it in IN_BRACES.finditer(text))

    def _meaning(self, mark: Mark) -> str | None:
        # After / or = even an unknown word is meant as a parameter, so the parser reports it.
        if (word := mark.word) and (word in self.names or mark.before.endswith(("/", "="))):
            return f"{{{self.names.get(word, word)}}}"
        return None

    def _word(self, code: str) -> str | None:
        return code if code in self.names and BRACKET.fullmatch(f"[{code}]") else None
