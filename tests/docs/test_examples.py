"""What the manual shows exists: its commands and their options, routes and definitions."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from babel.messages.pofile import read_po
from django.conf import settings
from django.core.management import get_commands, load_command_class
from django.urls import Resolver404, resolve

from skills.catalog.definitions.files import read_documents
from skills.catalog.definitions.setup import AgentDefinition
from skills.catalog.definitions.skill import SkillDefinition

ROOT = settings.BASE_DIR
PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
SPANS = re.findall(r"`([^`\n]+)`", BLOCK.sub("", TEXT))


def blocks(language, text=TEXT):
    return [code for kind, code in BLOCK.findall(text) if kind == language]


def commands():
    lines = [*SPANS, *"\n".join(blocks("sh")).replace("\\\n", " ").splitlines()]
    found = (re.search(r"(?:^|[ (/])countersign ([a-z][^)&>#]*)", line) for line in lines)
    return sorted({it[1].strip() for it in found if it} - {"help"})


@pytest.mark.parametrize("command", commands())
def test_a_command_takes_the_options_that_it_is_shown_with(command):
    name, *words = shlex.split(command.replace("keys replace NAME", "keys replace audit"))
    parser = load_command_class(get_commands()[name], name).create_parser("countersign", name)

    assert vars(parser.parse_args(words))


def test_each_route_exists():
    shown = (re.fullmatch(r"(?:GET|POST) ([a-z][\w/]*)(\?.*)?", it) for it in SPANS)
    routes = {f"/api/v1/{it[1]}" for it in shown if it} | {
        *re.findall(r"/api/v1/[a-z][\w/.]*\w", TEXT)
    }

    def exists(route):
        try:
            return bool(resolve(route).url_name or resolve(route).func.cls)
        except (Resolver404, AttributeError):
            return False

    assert len(routes) > 30
    assert [it for it in routes if not exists(it)] == []


def test_each_make_target_exists():
    targets = set(re.findall(r"(?:^|`| )make ([a-z]+)(?=`| ARGS|$|  )", TEXT, re.MULTILINE))

    assert (
        {"demo", "test"}
        <= targets
        <= {*re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M)}
    )


def test_each_definition_is_valid_and_each_fragment_has_real_keys():
    known = {*SkillDefinition.model_fields, *AgentDefinition.model_fields, "next_page", "follow"}
    whole = [it for it in blocks("yaml") if it.startswith("kind:")]
    fragments = [yaml.safe_load(it) for it in blocks("yaml") if it not in whole]

    assert all(read_documents(it.encode(), "the manual") for it in whole)
    assert {key for it in fragments for key in it} <= known


def test_the_chinese_tutorial_runs_the_same_commands():
    english, chinese = (ROOT / "docs" / it / "tutorial.md" for it in ("", "zh"))

    assert BLOCK.findall(chinese.read_text()) == BLOCK.findall(english.read_text())


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/zh/*.md")), ids=lambda it: it.stem)
def test_a_chinese_page_names_buttons_as_the_console_does(page):
    with Path(ROOT, "config/locale/zh_Hans/LC_MESSAGES/django.po").open("rb") as file:
        said = {it.string for it in read_po(file)}

    assert set(re.findall(r"\*\*(.+?)\*\*", page.read_text())) <= said
