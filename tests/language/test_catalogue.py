"""The check that `make lint` runs, on the real source and on a small one made to fail it."""

import subprocess
import sys
from pathlib import Path

import pytest

from config.translations import catalogue, extraction, unmarked

ROOT = Path(__file__).parents[2]
SOURCE = 'from django.utils.translation import gettext as _\n_("Paid %(amount)s.")\n'


@pytest.fixture(autouse=True)
def empty_database():
    """None is needed."""


class Project:
    def __init__(self, root):
        self.root = root
        self.write("skills/paying.py", SOURCE)
        self.write(catalogue.PO, 'msgid "Paid %(amount)s."\nmsgstr "已付 %(amount)s。"\n')
        self.compile()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, "utf-8")

    def edit(self, old, new):
        self.write(catalogue.PO, (self.root / catalogue.PO).read_text("utf-8").replace(old, new))

    def compile(self):
        merged = catalogue.merged(catalogue.read(self.root), extraction.ours(self.root))
        for path, content in catalogue.files_of(merged).items():
            (self.root / path).write_bytes(content)

    @property
    def problems(self):
        found = list(extraction.ours(self.root))
        return [*catalogue.problems(self.root, found), *unmarked.problems(self.root)]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    assert project.problems == []
    return project


def check(root):
    command = [sys.executable, "-m", "config.translations", "--check"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)


def test_every_string_is_translated():
    result = check(ROOT)
    assert (result.stderr, result.returncode) == ("", 0)


def test_the_command_fails_on_what_unfold_leaves_untranslated_and_writes_nothing(project):
    before = (project.root / catalogue.PO).read_bytes()
    result = check(project.root)
    assert result.returncode == 1
    assert "untranslated: 'Type to search'" in result.stderr
    assert (project.root / catalogue.PO).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("skills/more.py", "import gettext\nsaid = _('Sent') + '!'"),
        ("skills/more.py", "import gettext\nngettext_lazy('Sent', 'All sent', 'count')"),
        ("templates/more.html", '\n{% translate "Sent" context "a letter" %}'),
        ("templates/more.html", "\n  {% blocktranslate %}Sent{% endblocktranslate %}"),
    ],
)
def test_a_new_string_is_untranslated(project, name, text):
    project.write(name, text)
    project.compile()
    assert project.problems == [f"{name}:2: untranslated: 'Sent'"]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('msgid "Paid', '#, fuzzy\nmsgid "Paid', "fuzzy"),
        ("已付 %(amount)s", "已付", "wrong placeholders"),
        ("已付 %(amount)s", "已付 %(total)s", "wrong placeholders"),
        ("已付 %(amount)s", "已付 %(amount)d", "wrong placeholders"),
        ("已付 %(amount)s", "已付 %(amount)s 的 5%", "wrong placeholders"),
    ],
)
def test_a_faulty_translation_is_named(project, old, new, fault):
    project.edit(old, new)
    project.compile()
    assert project.problems == [f"skills/paying.py:2: {fault}: 'Paid %(amount)s.'"]


def test_a_translation_that_was_not_compiled_is_stale(project):
    project.edit("已付", "已支付")
    assert project.problems == [f"{catalogue.MO}: stale. Run: make messages"]


def test_a_string_that_left_the_source_is_obsolete(project):
    project.write("skills/paying.py", "")
    assert f"{catalogue.PO}: obsolete: 'Paid %(amount)s.'" in project.problems


def test_english_that_a_template_never_marks_is_found(project):
    lines = [
        "{% comment %}For us.{% endcomment %}<code>make lint</code> {{ call.state }} JSON",
        '{% if rare %}<input placeholder="Order number">{% endif %}',
        "<p>Nothing here</p>",
    ]
    project.write("templates/more.html", "\n".join(lines))
    assert project.problems == [
        "templates/more.html:2: not marked: 'Order number'",
        "templates/more.html:3: not marked: 'Nothing here'",
    ]


def test_a_string_that_is_marked_inside_an_f_string_is_found(project):
    project.write("skills/more.py", "import gettext\nsaid = f\"{_('Paid %(amount)s.')}!\"")
    assert project.problems == ["skills/more.py:2: marked inside an f-string"]
