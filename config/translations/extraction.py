"""Finding every string that a page can show, with no need for GNU gettext."""

import ast
import gettext
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import yaml
from babel.messages.extract import extract
from django.utils.translation.template import templatize

from countersign import messages

LOCALE = "zh_Hans"
OURS = ["accounts", "approvals", "audit", "config", "countersign", "skills", "templates"]
DEFINITIONS = ["skills/builtin/library.yaml", "skills/console/authoring/editor/templates.yaml"]
DEMO = ["skills/demo/library.yaml", "skills/demo/workflows.yaml"]
# The parts of other packages that reach a page. We translate what their makers have not.
BORROWED = {
    "unfold": ["*.py", "templatetags/*.py", "templates/**/*.html"],
    "allauth": [
        *(f"{app}/{name}.py" for app in ("account", "mfa") for name in ("adapter", "forms")),
        *("account/fields.py", "mfa/base/forms.py", "mfa/totp/forms.py"),
        "socialaccount/adapter.py",
    ],
    "django": ["forms/*.py", "core/validators.py", "contrib/auth/password_validation.py"],
}
# Django translates these, but not in the glossary's words.
REWORDED = [
    *("Add %(name)s", "Add %s", "Change %s", "View %s", "Select %s to change", "Select %s to view"),
    *("Password change", "Old password", "New password confirmation", " By %(filter_title)s "),
    'Are you sure you want to delete the %(object_name)s "%(escaped_object)s"? '
    "All of the following related items will be deleted:",
    "Please enter your old password, for security’s sake, and then enter your new password twice "
    "so we can verify you typed it in correctly.",
]
TRANSLATED_BY_OTHERS = {"django": ["conf", "contrib/admin", "contrib/auth"], "allauth": ["."]}
# What these say goes straight to a page. What the rest says may be stored, in English.
ONLY_SHOWN = re.compile(
    r"^(templates|skills/console|approvals/pages)/|^accounts/(?!encryption)|notifications/texts"
    r"|/(admin|models|types|exceptions|forms|apps|cards)(/|\.py)"
)
TEXTS_OF_CALL = {
    "_": 1,
    "gettext": 1,
    "gettext_noop": 1,
    "ngettext": 2,
    "pgettext": 2,
    "npgettext": 3,
}

Marked = tuple[int, str | tuple[str, ...], str | None]  # the line, the string and its context


@dataclass(frozen=True)
class Found:
    id: str | tuple[str, ...]  # with its plural, if it has one
    context: str | None
    place: str
    may_be_stored: bool = False

    @property
    def singular(self) -> str:
        return self.id if isinstance(self.id, str) else self.id[0]


def ours(root: Path) -> Iterator[Found]:
    for folder in OURS:
        for path in sorted((root / folder).rglob("*")):
            name = path.relative_to(root).as_posix()
            if name in DEFINITIONS:
                yield from _in_definitions(path, name)
            elif name in DEMO:
                documents = list(yaml.safe_load_all(path.read_text("utf-8")))
                texts = messages.texts(documents, messages.IN_THE_DEMO)
                yield from (Found(text, messages.DEMO, name) for text in texts)
            elif path.suffix in (".py", ".html", ".txt") and "migrations" not in path.parts:
                yield from _in_source(path, name, may_be_stored=not ONLY_SHOWN.search(name))


def borrowed() -> Iterator[Found]:
    catalogues = [
        gettext.translation("django", _folder(package) / part / "locale", [LOCALE])
        for package, parts in TRANSLATED_BY_OTHERS.items()
        for part in parts
    ]
    yield from (Found(text, None, "django") for text in REWORDED)
    for package, patterns in BORROWED.items():
        for path in sorted(it for pattern in patterns for it in _folder(package).glob(pattern)):
            for found in _in_source(path, f"{package}/{path.name}", may_be_stored=False):
                if not any(_has(catalogue, found) for catalogue in catalogues):
                    yield found


def _in_source(path: Path, name: str, *, may_be_stored: bool) -> Iterator[Found]:
    text = path.read_text("utf-8")
    marked = _in_python(text) if path.suffix == ".py" else _in_template(text)
    for line, message, context in sorted(marked, key=lambda it: it[0]):
        yield Found(message, context, f"{name}:{line}", may_be_stored)


def _in_python(text: str) -> Iterator[Marked]:
    """Babel would not look inside an f-string before Python 3.12."""
    if "gettext" not in text:
        return
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
            if count := TEXTS_OF_CALL.get(name.removesuffix("_lazy")):
                texts = [it.value if isinstance(it, ast.Constant) else None for it in node.args]
                said = [it for it in texts[:count] if isinstance(it, str) and it]
                if len(said) == count:
                    context = said.pop(0) if "pgettext" in name else None
                    yield node.lineno, said[0] if len(said) == 1 else tuple(said), context


def _in_template(text: str) -> Iterator[Marked]:
    # Django rewrites a template as Python, but for its indentation.
    python = re.sub(r"(?m)^[ \t]+", "", templatize(text))
    for line, message, _comments, context in extract("python", BytesIO(python.encode())):
        yield line, message, context


def _in_definitions(path: Path, name: str) -> Iterator[Found]:
    """Built-in skills are stored as they ship. A starter is translated before it is stored."""
    data = yaml.safe_load(path.read_text("utf-8"))
    if isinstance(data, list):
        texts = (text for skill in data for text in messages.texts(skill | {"samples": []}))
        return (Found(text, messages.BUILT_IN, name) for text in texts)
    return (
        Found(text, messages.STARTER, name) for it in data.values() for text in messages.texts(it)
    )


def _has(catalogue: gettext.NullTranslations, found: Found) -> bool:
    key = f"{found.context}\x04{found.singular}" if found.context else found.singular
    return catalogue.gettext(key) != key


def _folder(package: str) -> Path:
    spec = find_spec(package)
    if not (spec and spec.origin):
        raise ModuleNotFoundError(package)
    return Path(spec.origin).parent
