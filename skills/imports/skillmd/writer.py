"""Drafts as SKILL.md folders that the format's own validator accepts."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator

import yaml
from django.conf import settings

from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill
from skills.imports import items
from skills.imports.models import Origin

LONGEST = {"description": 1024, "compatibility": 500, "license": 1024}
HOW_TO_CALL = """\
# {title}

{description}

## Calling it

Call the tool `{name}` on the MCP server at {url}/mcp. Or send this to `POST {url}/api/v1/calls`,
with the header `Authorization: Bearer KEY`:

```json
{{"skill": "{name}", "arguments": {{}}}}
```

`arguments` must fit this schema:

```json
{schema}
```

The result's `status` says how it ended. `needs_confirmation` means that a person must approve it
first: tell the user, and read `GET {url}/api/v1/calls/CALL_ID` later. Never repeat a call whose
status is `unknown`.
"""


def files_of(names: Collection[str] = ()) -> Iterator[tuple[str, str]]:
    """Each path and its text, for the skills with these names or for all."""
    names = [jsontext.storable(name) for name in names]
    skills = list(Skill.objects.filter(name__in=names) if names else Skill.objects.all())
    if unknown := set(names) - {skill.name for skill in skills}:
        raise Refused("not_found", _("Nothing is named %s.") % ", ".join(sorted(unknown)))
    extras = dict(Origin.objects.filter(skill__in=skills).values_list("skill", "extras"))
    uses = Counter(_hyphenated(skill.name) for skill in skills)
    for skill in skills:
        folder = _hyphenated(skill.name)
        if not folder or (uses[folder] > 1 and folder != skill.name):
            folder = items.marked(folder, skill.name, "-")
        yield f"{folder}/SKILL.md", _page(skill.draft, folder, extras.get(skill.id, {}))
        yield from ((f"{folder}/{at}", f"{text}\n") for at, text in skill.draft.references.items())


def _hyphenated(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower()
    return "-".join(re.findall(r"[a-z0-9]+", words))[:64].rstrip("-")


def _page(skill: SkillDefinition, name: str, extras: dict[str, str]) -> str:
    triggers = {"Use when": skill.use_when, "Do not use when": skill.avoid_when}
    told = [skill.description, *(f"{label}: {text}" for label, text in triggers.items() if text)]
    values = {**extras, "description": "\n".join(told)}
    lines = [
        f"{key}: {_quoted(values[key], most)}" for key, most in LONGEST.items() if key in values
    ]
    body = skill.action.instructions or HOW_TO_CALL.format(
        title=skill.label,
        description="\n\n".join(told),
        name=skill.name,
        url=settings.PUBLIC_URL,
        schema=jsontext.dumps(skill.input.schema, indent=2),
    )
    if skill.action.instructions and len(values["description"]) > LONGEST["description"]:
        body = f"{values['description']}\n\n{body}"
    return "\n".join(["---", f'name: "{name}"', *lines, "---", "", body.strip(), ""])


def _quoted(text: str, longest: int) -> str:
    """Quote text on one line. A --- is escaped, as the validator would end the front matter
    there."""
    short = text if len(text) <= longest else text[: longest - 1] + "…"
    quoted = yaml.safe_dump(short, default_style='"', allow_unicode=True, width=math.inf)
    return re.sub(r"-(?=--)", r"\\x2d", quoted.strip())
