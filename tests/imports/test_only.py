"""`import_skills --only` takes part of a source."""

import io

import pytest
from django.core.management import CommandError, call_command

from skills.catalog.models import Skill
from tests.support.imports import names_in, run_import

DOCUMENT = {
    "openapi": "3.0.3",
    "paths": {
        "/pets": {"get": {"operationId": "list pets"}, "post": {"operationId": "add"}},
        "/pets/{id}": {"get": {"operationId": "getPet"}, "options": {"operationId": "askPet"}},
        "/toys": {"post": {"operationId": "add"}},
    },
}


@pytest.fixture
def only(cast, write):
    def take(*patterns, path=None):
        options = [f"--only={it}" for it in patterns]
        return run_import(path or write("a.json", DOCUMENT), "--connection=shop", *options)

    return take


@pytest.mark.parametrize(
    ("patterns", "imported", "rejected"),
    [
        (["list_*"], ["GET /pets"], []),
        (["GET /pets/{id}", "* /toys"], ["GET /pets/{id}", "POST /toys"], []),
        (["*Pet"], ["GET /pets/{id}"], ["OPTIONS /pets/{id}"]),
        (["get*", "getPet"], ["GET /pets/{id}"], []),
    ],
)
def test_it_takes_the_items_whose_name_or_source_matches(only, patterns, imported, rejected):
    before = Skill.objects.count()
    report = only(*patterns)
    assert [it["source"] for it in report["imported"]] == imported
    assert [it["source"] for it in report["rejected"]] == rejected
    assert Skill.objects.count() == before + len(imported)


def test_a_skill_is_named_as_it_would_be_among_all(only):
    [name] = names_in(only("POST /toys"))
    assert name.startswith("add_")
    assert names_in(only(name)) == [name] == names_in(only("*"))[-1:]


def test_a_pattern_that_matches_nothing_is_named(only, write):
    with pytest.raises(CommandError, match=r"nothing matches --only 'pets'.*'GET /pets'"):
        only("pets")
    errors = io.StringIO()
    options = ["--connection=shop", "--only=getPet", "--only=typo"]
    path = write("a.json", DOCUMENT)
    call_command("import_skills", path, *options, stdout=io.StringIO(), stderr=errors)
    assert errors.getvalue() == "Nothing matches --only 'typo'.\n"


def test_in_a_folder_a_file_that_cannot_be_read_is_still_reported(only, write):
    write("all/broken.json", "{,}")
    report = only("GET /pets", path=write("all/a.json", DOCUMENT).parent)
    assert names_in(report) == ["list_pets"]
    assert [it["source"] for it in report["rejected"]] == ["all/broken.json"]
