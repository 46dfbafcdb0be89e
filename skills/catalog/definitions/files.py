"""Reading a definition file into documents that remember their lines."""

import json
import pathlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.addresses import with_stand_ins
from skills.catalog.definitions.labels import KEYS_OF_KIND, Labels
from skills.catalog.definitions.parser import Definition, parse, parse_document
from skills.catalog.definitions.problems import Invalid, Path, Problem

LARGEST_FILE = 5 * 1024 * 1024

TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{},\n]|[^\s\[\]{},"]+')


@dataclass(frozen=True)
class Place:
    """A document's source: its file name and, where known, the line of each key."""

    source: str
    lines: dict[Path, int] = field(default_factory=dict)

    def locate(self, problems: Iterable[Problem]) -> Iterator[str]:
        for problem in problems:
            # A missing key has no line, so its nearest parent stands in.
            parents = (problem.path[:length] for length in range(len(problem.path), -1, -1))
            line = next((self.lines[path] for path in parents if path in self.lines), None)
            yield f"{self.source}, line {line}: {problem}" if line else f"{self.source}: {problem}"


@dataclass(frozen=True)
class Document:
    definition: Definition
    place: Place
    labels: Labels = field(default_factory=Labels)


def read_files(files: Iterable[pathlib.Path]) -> list[Document]:
    """Their definitions, or one refusal for all of them."""
    documents, complaints = [], []
    for file in files:
        try:
            with file.open("rb") as stream:
                documents += read_documents(stream.read(LARGEST_FILE + 1), str(file))
        except OSError as error:
            complaints.append(f"{file}: {error.strerror}.")
        except Refused as refusal:
            complaints.append(refusal.message)
    if complaints:
        raise _refusal(complaints)
    return documents


def read_documents(data: bytes, source: str) -> list[Document]:
    """Every definition in a YAML or JSON file, or a refusal that names each line at fault."""
    if len(data) > LARGEST_FILE:
        raise _refusal([_("%s is larger than 5 MB.") % source])
    documents: list[Document] = []
    complaints: list[str] = []
    for loaded in _load(data, source):
        place = Place(source, loaded.lines)
        try:
            documents.append(_document(loaded.value, place))
        except Invalid as invalid:
            complaints += place.locate(invalid.problems)
    if complaints or not documents:
        raise _refusal(complaints or [_("%s holds no definitions.") % source])
    return documents


def _document(data: Any, place: Place) -> Document:
    if not (isinstance(data, dict) and isinstance(kind := data.get("kind"), str)):
        return Document(parse_document(data), place)
    keys = KEYS_OF_KIND.get(kind, ())
    own = with_stand_ins(kind, {key: it for key, it in data.items() if key not in keys})
    labels = {key: it for key, it in data.items() if key in keys}
    return Document(parse_document(own), place, parse(Labels, labels))


def _load(data: bytes, source: str) -> list[yamltext.Loaded]:
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8 or UTF-16, by the first bytes
        if source.lower().endswith(".json"):
            documents = [yamltext.Loaded(jsontext.loads(text), lines_of(text))]
        else:
            documents = yamltext.load_all(text)
    except (yamltext.YamlError, RepeatedKey) as error:
        raise _refusal([f"{source}, line {error.line}: {error.message}"]) from None
    except json.JSONDecodeError as error:
        message = _("This is not valid JSON (%s).") % error.msg
        raise _refusal([f"{source}, line {error.lineno}: {message}"]) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = _("This is not UTF-8 text. Save the file as UTF-8.")
        raise _refusal([f"{source}, line {line}: {message}"]) from None
    except ValueError as error:
        raise _refusal([f"{source}: {error}."]) from None
    return [each for document in documents for each in _split_list(document)]


def _split_list(document: yamltext.Loaded) -> list[yamltext.Loaded]:
    """Split a top-level list into one document for each item."""
    if not isinstance(document.value, list):
        return [] if document.value is None else [document]
    lines: list[dict[Path, int]] = [{} for _item in document.value]
    for path, line in document.lines.items():
        if path:
            lines[int(path[0])][path[1:]] = line
    return [yamltext.Loaded(*pair) for pair in zip(document.value, lines, strict=True)]


def _refusal(complaints: list[str]) -> Refused:
    return Refused("invalid_definition", jsontext.storable("\n".join(complaints)))


class RepeatedKey(Exception):
    """A JSON object has the same key twice. Python's parser would silently keep the last value."""

    def __init__(self, line: int, key: str) -> None:
        self.line = line
        self.message = _("%s is given twice.") % key


def lines_of(valid_json: str) -> dict[Path, int]:
    lines: dict[Path, int] = {}
    path: list[str | int] = []
    line = 1
    for token in TOKEN.finditer(valid_json):
        if token[2]:
            path[-1] = key = json.loads(token[1])
            if tuple(path) in lines:
                raise RepeatedKey(line, key)
        if token[0] in ("]", "}"):
            path.pop()
        elif token[0] == "," and isinstance(path[-1], int):
            path[-1] += 1
        elif token[0] not in (",", "\n"):
            lines.setdefault(tuple(path), line)
        if token[0] in ("[", "{"):
            path.append(0 if token[0] == "[" else "")
        line += token[0].count("\n")
    return lines
