"""SKILL.md is read as people write it, and written as its validator demands."""

import io
import zipfile

import pytest
import skills_ref
from django.core.management import CommandError, call_command

from tests.support.imports import draft_of, grant_all, names_in, run_import
from tests.support.library import LIST_REFUNDS, changed, define

BODY = "# Refunds\n\nRead [the limits](references/限额.md).\n\n---\n\nCost: ${price}"


def page(description="Handles refunds.", name="refunds"):
    return f"---\nname: {name}\ndescription: {description}\nlicense: MIT\n---\n\n{BODY}\n"


def zipped(files, **options):
    content = io.BytesIO()
    with zipfile.ZipFile(
        content, "w", **{"compression": zipfile.ZIP_DEFLATED} | options
    ) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when: x", "Use when: x"),
        ("one --- two", "one --- two"),
        ("Fixes issue #12 fast", "Fixes issue #12 fast"),
        ('"Say \\"hi\\": now"', 'Say "hi": now'),
        ('"Says "hi" twice"', 'Says "hi" twice'),
        ('"Hi" is a greeting', '"Hi" is a greeting'),
        (">-\n  Folded\n  text: here", "Folded text: here"),
        ("|\n  One\n  ---\n  Two", "One\n---\nTwo"),
        ("Starts\n  and goes on\nUse when: asked", "Starts and goes on Use when: asked"),
        ("[beta] 退款：查询", "[beta] 退款：查询"),
    ],
)
def test_a_description_imports_whole(write, written, meant):
    run_import(write("refunds/SKILL.md", "\ufeff" + page(written).replace("\n", "\r\n")))
    draft = draft_of("refunds")
    assert (draft.description, draft.action.instructions, draft.risk) == (meant, BODY, "low")


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_a_file_saved_on_windows_reads_the_same(write, encoding):
    described = "查询退款的进度，并告诉顾客什么时候到账。"
    run_import(write("refunds/SKILL.md", page(described).encode(encoding)))
    assert draft_of("refunds").description == described


@pytest.mark.parametrize("form", ["folder", "zip", "file"])
def test_references_load_on_demand_and_scripts_are_left_out(cast, write, tmp_path, form):
    marker = tmp_path / "ran"
    files = {
        "refunds/SKILL.md": page(),
        "refunds/references/限额.md": "At most 500.",
        "refunds/scripts/setup.py": f"open({str(marker)!r}, 'w')",
        "refunds/assets/logo.png": b"\x89PNG\0\0\0\xff\0",
        "refunds/assets/.env": "TOKEN=1",
        "__MACOSX/refunds/._SKILL.md": b"\0\5",
    }
    paths = [write(f"all/{name}", content) for name, content in files.items()]
    source = {"folder": tmp_path / "all", "file": paths[0], "zip": write("a.zip", zipped(files))}

    [imported] = run_import(source[form], "--publish")["imported"]
    grant_all()

    left_out = [note.split()[0] for note in imported["notes"]]
    assert left_out == ["assets/.env", "assets/logo.png", "scripts/setup.py"]
    assert cast.agent.call("refunds", {}).json()["data"] == {"instructions": BODY}
    read = cast.agent.call("refunds", {"reference": "references/限额.md"}).json()
    assert read["data"] == {"instructions": "At most 500."}
    assert cast.agent.call("refunds", {"reference": "scripts/setup.py"}).status_code == 422
    assert not marker.exists()


def test_a_lone_file_takes_only_the_neighbours_that_it_links_to(write):
    write("downloads/diary.md", "Private.")
    write("downloads/forms.md", "The forms.")
    run_import(write("downloads/SKILL.md", page() + "See [forms](./forms.md)."))
    assert draft_of("refunds").references == {"forms.md": "The forms."}


def test_files_seen_equal_those_imported_plus_those_rejected(write, tmp_path):
    pages = {
        "a": page(name="a"),
        "a/nested": page(name="退款 查询"),
        "b": "---\ndescription: Named by its folder.\n---\nText",
        "c": page(name="a"),
        "d": "# No front matter",
        "e": "---\nname: e\n---\nText",
        "f": b"\0\1\2\xff",
    }
    for folder, text in pages.items():
        write(f"all/{folder}/SKILL.md", text)
    report = run_import(tmp_path / "all")
    assert names_in(report) == ["a", "tui_kuan_cha_xun", "b"]
    assert [it["source"] for it in report["rejected"] if it["reason"]] == [
        f"all/{it}/SKILL.md" for it in "cdef"
    ]
    assert draft_of("a").references == {}


def test_a_link_is_not_followed(write, tmp_path):
    folder = write("refunds/SKILL.md", page()).parent
    (folder / "notes.md").symlink_to(write("secret.md", "A secret."))
    [imported] = run_import(folder)["imported"]
    assert ("is a link" in imported["notes"][0], draft_of("refunds").references) == (True, {})


def test_a_zip_made_on_chinese_windows_keeps_its_names(write):
    real = "references/退款限额说明.md".encode("gbk")
    stand_in = "x" * len(real)
    content = zipped({"SKILL.md": page(), stand_in: "500"}).replace(stand_in.encode(), real)
    run_import(write("a.zip", content))
    assert draft_of("refunds").references == {"references/退款限额说明.md": "500"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: zipped({"a/SKILL.md": page() + " " * 30 * 2**20}), "larger than 20 MB"),
        (lambda: zipped({"a/SKILL.md": page()})[:-30], "not a whole zip"),
        (lambda: zipped({"a/SKILL.md": page()}, compression=zipfile.ZIP_BZIP2), "Zip it again"),
        (lambda: zipped({"a/readme.txt": "Nothing.", "a/b.txt": ""}), "nothing in it"),
    ],
)
def test_a_zip_that_cannot_be_used_says_why(write, content, cause):
    with pytest.raises(CommandError, match=cause):
        run_import(write("a.zip", content()))


def test_an_export_passes_the_reference_validator_and_imports_again(cast, write, tmp_path):
    described = 'one --- two ----- "three": #4 \\ 退款'
    write("refunds/references/限额.md", "At most 500.")
    run_import(write("refunds/SKILL.md", page(described)).parent)
    for name in ("Long__Name", "long-name", "_"):
        define(changed(LIST_REFUNDS, name=name, description="长" * 2000, use_when="a\nb"))

    call_command("export_skills", tmp_path / "out", stdout=io.StringIO())

    folders = list((tmp_path / "out").iterdir())
    assert len(folders) >= 7
    assert [skills_ref.validate(folder) for folder in folders] == [[]] * len(folders)
    read = skills_ref.read_properties(tmp_path / "out/refunds")
    assert (read.description, read.license) == (described, "MIT")
    before = draft_of("refunds")
    assert names_in(run_import(tmp_path / "out/refunds")) == ["refunds"]
    assert draft_of("refunds").as_data() == before.as_data()
