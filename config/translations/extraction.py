"""Finding every string that a page can show, with no need for GNU gettext."""

import gettext
import re
from collections.abc import Iterator
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import yaml
from babel.messages import Message
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from django.utils.translation.template import templatize

from skills.catalog.definitions import texts

LOCALE = "zh_Hans"
OURS = ["accounts", "approvals", "audit", "config", "countersign", "skills", "templates"]
DEFINITIONS = {
    "skills/builtin/library.yaml": texts.BUILT_IN,
    "skills/console/authoring/editor/templates.yaml": texts.STARTER,
    "skills/demo/invoices.yaml": texts.DEMO,
    "skills/demo/library.yaml": texts.DEMO,
    "skills/demo/workflows.yaml": texts.DEMO,
}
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
KEYWORDS = {
    **{f"{name}{kind}": it for name, it in DEFAULT_KEYWORDS.items() for kind in ("", "_lazy")},
    "gettext_noop": None,
}


def ours(root: Path) -> Iterator[Message]:
    for path in sources(root):
        name = path.relative_to(root).as_posix()
        yield from _in_definitions(path, name) if path.suffix == ".yaml" else _in_source(path, name)


def sources(root: Path) -> Iterator[Path]:
    for path in sorted(it for folder in OURS for it in (root / folder).rglob("*")):
        is_code = path.suffix in (".py", ".html", ".txt") and "migrations" not in path.parts
        if is_code or path.relative_to(root).as_posix() in DEFINITIONS:
            yield path


def borrowed() -> Iterator[Message]:
    catalogues = [
        gettext.translation("django", _folder(package) / part / "locale", [LOCALE])
        for package, parts in TRANSLATED_BY_OTHERS.items()
        for part in parts
    ]
    yield from (Message(text, locations=[("django", 1)]) for text in REWORDED)
    for package, patterns in BORROWED.items():
        for path in sorted(it for pattern in patterns for it in _folder(package).glob(pattern)):
            for found in _in_source(path, f"{package}/{path.name}"):
                if not any(_has(catalogue, found) for catalogue in catalogues):
                    yield found


def english_of(message: Message) -> list[str]:
    """With its plural, if it has one."""
    return [message.id] if isinstance(message.id, str) else list(message.id)


def _in_source(path: Path, name: str) -> Iterator[Message]:
    code = path.read_text("utf-8")
    if path.suffix != ".py":
        # Django rewrites a template as Python, but for its indentation.
        code = re.sub(r"(?m)^[ \t]+", "", templatize(code))
    elif "gettext" not in code:
        return
    for line, id, _comments, context in extract("python", BytesIO(code.encode()), KEYWORDS):
        yield Message(id, locations=[(name, line)], context=context)


def _in_definitions(path: Path, name: str) -> Iterator[Message]:
    """Built-in skills are stored as they ship. The others are translated before they are stored."""
    context, documents = DEFINITIONS[name], list(yaml.safe_load_all(path.read_text("utf-8")))
    if context == texts.BUILT_IN:
        skills = [skill | {"samples": []} for skill in documents[0]]
        found = [*map(texts.as_message_id, texts.texts_of(skills))]
    elif context == texts.STARTER:
        found = texts.texts_of([*documents[0].values()])
    else:
        found = [*map(texts.as_message_id, texts.texts_of(documents, texts.IN_THE_DEMO))]
    yield from (Message(text, locations=[(name, 1)], context=context) for text in found)
    for choices in texts.choices_in(documents):
        among = texts.context_of_choices(choices)
        yield from (Message(it, locations=[(name, 1)], context=among) for it in choices)


def _has(catalogue: gettext.NullTranslations, found: Message) -> bool:
    id = english_of(found)[0]
    return (catalogue.pgettext(found.context, id) if found.context else catalogue.gettext(id)) != id


def _folder(package: str) -> Path:
    spec = find_spec(package)
    if not (spec and spec.origin):
        raise ModuleNotFoundError(package)
    return Path(spec.origin).parent
