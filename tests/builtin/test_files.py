"""Files are private, and the built-in skills are in every instance."""

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from skills.builtin import installer
from skills.catalog.models import File, Skill
from skills.catalog.releases.publication import publish_problems
from skills.files import storage
from skills.runs import loop
from skills.runs.models import Run
from tests.support.cast import events, with_key
from tests.support.library import LIST_REFUNDS, SUPPORT, changed, define
from tests.support.log import erase
from tests.support.servers import calls, says

TABLE = b"a,b\n1,2\n1,2\n"


def test_only_its_owner_gets_a_file_and_always_as_a_download(office, cast):
    id = office.upload(b"<script>", "../页面.html", cast.requester).json()["id"]
    got = cast.requester.get(f"files/{id}")
    assert (got.getvalue(), got["Content-Type"]) == (b"<script>", "application/octet-stream")
    assert got["Content-Disposition"] == "attachment; filename*=utf-8''%E9%A1%B5%E9%9D%A2.html"
    for other in (cast.colleague, cast.admin, cast.auditor):
        assert (
            other.get(f"files/{id}").status_code
            == other.console.get(f"/admin/files/{id}/").status_code
            == 404
        )
    assert cast.agent.get(f"files/{id}").status_code == 404
    assert events("file.stored")[0]["bytes"] == 8


def test_a_call_opens_only_its_requesters_files_and_its_keys(office, cast):
    id = office.upload(TABLE, caller=cast.requester).json()["id"]
    codes = [
        office.call("csv_cleaner", file=id, person=it)["code"]
        for it in ("", "colleague", "requester")
    ]
    assert codes == ["file_not_found", "file_not_found", "ok"]
    assert office.call("csv_cleaner", file="/etc/passwd")["code"] == "invalid_arguments"


def test_a_persons_run_cannot_open_what_the_agents_key_uploaded(office, cast, model):
    model.will(calls(("csv_cleaner", {"file": office.upload(TABLE).json()["id"]})), says("No."))
    loop.advance(cast.requester.ask("Clean it")["id"])
    assert model.results[0]["code"] == "file_not_found"


def test_a_file_attached_to_a_message_is_worked_on_and_the_result_offered(office, cast, model):
    def cleaning(request):
        return calls(
            (
                "csv_cleaner",
                {"file": storage.MENTION.search(request.json["messages"][1]["content"])[0]},
            )
        )

    model.will(cleaning, says("Done."))
    sent = {"input": "去重", "files": SimpleUploadedFile("表.csv", TABLE)}
    cast.requester.console.post("/admin/ask/?agent=support", sent)
    loop.advance((run := Run.objects.get()).id)
    offered = cast.requester.console.get(run.get_absolute_url()).context["files"]
    assert [it.name for it in offered] == ["表.csv", "表-cleaned.csv"]
    assert cast.agent.get(f"files/{offered[1].id}").status_code == 404
    assert cast.auditor.console.get(run.get_absolute_url()).context["files"] == []

    erase(person_id=cast.requester.holder.id)
    assert not File.objects.exists()
    assert not any(default_storage.exists(it.stored_as) for it in offered)


@pytest.mark.parametrize(("size", "status"), [(0, 400), (100, 201), (101, 413), (100_000, 413)])
def test_an_upload_has_limits(office, monkeypatch, size, status):
    monkeypatch.setattr(storage, "LARGEST", 100)
    assert office.upload(b"x" * size).status_code == status


def test_each_has_a_contract_samples_and_cases(office):
    for skill in installer.library():
        assert skill.returns
        assert len(skill.all_cases) >= 5
        assert not list(publish_problems(skill))
        assert Skill.objects.get(name=skill.name).live.number == "1.0.0"


def test_an_upgrade_republishes_only_what_nobody_has_touched(cast, monkeypatch):
    define(changed(LIST_REFUNDS, name="csv_cleaner"))
    installer.install(), installer.install()
    edited = {"kind": "skill", **Skill.objects.get(name="write_minutes").data, "title": "Ours"}
    define(edited, publish=False)
    newer = [it.model_copy(update={"title": "Newer"}) for it in installer.library()]
    monkeypatch.setattr(installer, "library", lambda: newer)
    installer.install()
    titles = {it.name: it.draft.title for it in Skill.objects.all()}
    assert [titles[it] for it in ("csv_cleaner", "write_minutes", "read_document")] == [
        "",
        "Ours",
        "Newer",
    ]
    assert not any(
        it["forced"] for it in events("skill.published") if it["actor"]["name"] == "system"
    )


def test_a_limited_key_uploads_only_if_one_of_its_skills_takes_a_file(office):
    def status(scope):
        return office.upload(b"a\n1", caller=with_key(office.agent, scope)).status_code

    assert (status("--reads-only"), status("--skill=search_knowledge")) == (201, 403)
    define(SUPPORT)
    assert status("--reads-only") == 403


def test_a_limited_key_gets_no_file_that_a_skill_outside_its_scope_made(office):
    limited = with_key(office.agent, "--skill=convert_table")
    cleaned = office.call("csv_cleaner", b"a\n1")["data"]["file"]
    converted = office.call("convert_table", b"a\n1", to="csv")["data"]["file"]

    for file, status, code in ((cleaned, 404, "file_not_found"), (converted, 200, "ok")):
        assert limited.get(f"files/{file}").status_code == status
        assert limited.call("convert_table", {"file": file, "to": "json"}).json()["code"] == code
