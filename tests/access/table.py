"""Reading table.md."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template
from urllib.parse import urlsplit

import yaml
from django.urls import URLResolver, get_resolver, resolve

from config.server import MCP_PATHS

PEOPLE = ("requester", "colleague", "reviewer", "outsider", "author", "admin", "auditor")
AGENTS = ("agent", "rival")
CALLERS = ("nobody", "former", *PEOPLE, *AGENTS)
IN_TEAMS = ("owner", "stranger")
GROUPS = {"people": PEOPLE, "agents": AGENTS, "anyone": CALLERS}
GROUPS |= {it: [it] for it in (*CALLERS, *IN_TEAMS)}
TEXT = Path(__file__).with_name("table.md").read_text()


@dataclass(frozen=True)
class Row:
    method: str
    address: str
    admitted: frozenset[str]
    sends: str = ""

    def __str__(self):
        return f"{self.method} {self.address}"

    @cached_property
    def route(self):
        path = urlsplit(self.url(defaultdict(lambda: "id"))).path
        return path if path in MCP_PATHS else resolve(path).route

    @property
    def callers(self):
        """Elsewhere, the authors who are in a team would only repeat what `author` does."""
        return (*CALLERS, *IN_TEAMS) if "team_" in self.address + self.sends else CALLERS

    @property
    def fills_in_a_form(self):
        return self.sends.startswith("+")

    @property
    def is_for_programs(self):
        return not self.address.startswith("/admin/")

    def url(self, things):
        return Template(self.address).substitute(things)

    def data(self, things):
        typed = yaml.safe_load(f"{{{self.sends.removeprefix('+')}}}")
        return {
            name: Template(it).substitute(things) if isinstance(it, str) else it
            for name, it in typed.items()
        }


def callers_in(text):
    named, _but, spared = text.removeprefix("no one").partition(" but ")
    return frozenset(it for name in named.split() for it in GROUPS[name]) - set(spared.split())


def routes(patterns=None, prefix=""):
    """Every route of Django's, written as `resolve` writes it."""
    for it in patterns or get_resolver().url_patterns:
        route = prefix + str(it.pattern).removeprefix("^") if prefix else str(it.pattern)
        yield from routes(it.url_patterns, route) if isinstance(it, URLResolver) else [route]


ROWS = [
    Row(method, address, callers_in(who), sends.strip())
    for method, address, who, sends in re.findall(r"\| ([A-Z]+) (/\S*) \| (.+?) \|(.*)\|", TEXT)
]
PRIVATE_WORDS = {
    words: callers_in(who) for words, who in re.findall(r"\| ([A-Z]+-[A-Z]+) \| (.+?) \|", TEXT)
}
