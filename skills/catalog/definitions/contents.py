"""Whether what a skill sends or hands over can travel: its headers, body and reference files."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext as _

from skills.catalog.definitions.actions import FORM, MULTIPART, HttpAction, is_json
from skills.catalog.definitions.problems import Problem
from skills.catalog.definitions.schemas import types_of
from skills.catalog.definitions.skill import REFERENCE, SkillDefinition

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# These sign in, frame the request, or could turn it into another one, such as a read into a write.
OWN_HEADERS = re.compile(
    r"authorization|cookie|host|connection|te|trailer|upgrade|expect|idempotency-key|forwarded"
    r"|(accept|content|transfer)-encoding|content-(length|type)|proxy-.*|x-forwarded-.*"
    r"|x-(http-)?method(-override)?|x-(original|rewrite)-ur[li]"
)
LARGEST_REFERENCES = 1_000_000


def is_own_header(name: str) -> bool:
    return OWN_HEADERS.fullmatch(name.lower().replace("_", "-")) is not None


def is_reference_path(path: str) -> bool:
    """Whether an export can write it inside the skill's folder, on any system."""
    parts = path.split("/")
    is_plain = path.isprintable() and not re.search(r'[\\:*?"<>|]', path) and len(path) <= 200
    return is_plain and all(part.strip(". ") for part in parts) and parts[0].lower() != "skill.md"


def header_problems(action: HttpAction) -> Iterator[Problem]:
    for name in action.headers:
        at = ("action", "http", "headers", name)
        if not HEADER_NAME.fullmatch(name):
            yield Problem(at, _("This cannot be the name of a header."))
        elif is_own_header(name):
            yield Problem(at, _("A skill cannot set this header."))


def body_problems(skill: SkillDefinition, action: HttpAction) -> Iterator[Problem]:
    at = ("action", "http", "body_from" if action.body_from else "body")
    has_fields = action.content_type in (FORM, MULTIPART)
    if (action.body is not None or action.body_from) and action.method in ("GET", "HEAD"):
        yield Problem(at, _("%s sends no body. Use the query.") % action.method)
    elif action.body is not None and action.body_from:
        yield Problem(at, _("Give either body or body_from."))
    elif action.body_from and has_fields and types_of(skill.inputs[action.body_from]) != {"object"}:
        yield Problem(at, _("A form has fields, so %s must be an object.") % action.body_from)
    elif not (action.body_from or has_fields or is_json(action.content_type)):
        message = _("With this content type, body_from must name the text or file to send.")
        yield Problem(("action", "http", "content_type"), message)


def reference_problems(skill: SkillDefinition) -> Iterator[Problem]:
    if not skill.references:
        return
    offered = skill.inputs.get(REFERENCE, {}).get("enum", [])
    if not skill.action.instructions:
        yield Problem(("references",), _("Only instructions have reference files."))
    elif sorted(map(str, offered)) != sorted(skill.references):
        message = _("Add a parameter named reference, whose choices are exactly these paths.")
        yield Problem(("references",), message)
    if sum(map(len, skill.references.values())) > LARGEST_REFERENCES:
        message = _("Together they may have at most %d characters.") % LARGEST_REFERENCES
        yield Problem(("references",), message)
    for path in skill.references:
        if not is_reference_path(path):
            yield Problem(("references", path), _("Write a path such as references/refunds.md."))
