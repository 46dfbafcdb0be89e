"""Building a workflow step by step, and starting one from a form."""

from importlib.resources import files

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from skills.builtin.installer import install
from skills.calls.models import Call
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.contracts import FILE_ID
from tests.support.authoring import save, skill_of
from tests.support.editor import opened, row
from tests.support.forms import Form, admin_url
from tests.support.library import LIST_REFUNDS, SUPPORT, changed, define
from tests.support.rows import LINES, cells
from tests.support.workflows import LOOK, PAY, draft_step, read, work_off, workflow

FLOW = {"name": "flow"}
STOCK = read("stock", {"count": "integer", "name": "string"}, item="string", limit="integer")


def page(cast, path=""):
    return Form(cast.author, admin_url("catalog_skill_steps", skill_of(FLOW)) + path)


def steps():
    return skill_of(FLOW).data["action"]["workflow"]["steps"]


def test_every_kind_of_step_is_built_without_an_expression(cast):
    define(STOCK)
    save(cast.author, workflow())
    page(cast, "add/?skill=stock@1").submit(
        **{"with-item-from": "${args.region}", "with-limit": "５"}
    )
    page(cast, "add/?after=stock&kind=repeat").submit(max="2")
    page(cast, "add/?inside=repeat&skill=stock@1").submit(title="", on_failure="continue")
    page(cast, "edit/repeat/").submit(**{"until-subject": "has(steps.stock_2)"})
    page(cast, "add/?after=repeat&kind=agent").submit(
        text="Restock [stock.name]",
        skills=["stock@1"],
        **row("returns-n1", label="做法", type="string", choices="补货、等待", required="on"),
        **row("returns-n2", name="units", type="number", required="on"),
    )
    condition = {"if-subject": "steps.decide.units", "if-test": ">", "if-value": "0"}
    page(cast, "add/?after=decide&kind=confirm").submit(
        text="Order [decide.units]?", preview=["${steps.stock.count}"], who="requester", **condition
    )
    done = page(cast, "output/").submit(more=["steps.decide.zuo_fa"])

    assert "Every input comes from something earlier" in done.text
    first, again, decide, confirm = steps()
    assert first["with"] == {"item": "${args.region}", "limit": 5}
    assert again["repeat"] == {
        "max": 2,
        "until": "has(steps.stock_2)",
        "steps": [{"id": "stock_2", "skill": "stock@1", "on_failure": "continue"}],
    }
    assert "[A model decides: 做法]" in page(cast, "edit/confirm/").text
    assert decide["agent"]["goal"] == "Restock ${steps.stock.name}"
    assert decide["agent"]["returns"]["properties"]["zuo_fa"]["enum"] == ["补货", "等待"]
    assert confirm["if"] == "steps.decide.units > 0"
    assert confirm["confirm"] == {
        "summary": "Order ${steps.decide.units}?",
        "preview": {"stock (stock): Count": "${steps.stock.count}"},
        "by": "requester",
    }
    assert skill_of(FLOW).data["action"]["workflow"]["output"] == {
        "zuo_fa": "${steps.decide.zuo_fa}"
    }


def test_an_input_is_offered_only_earlier_values_that_fit(cast):
    define(STOCK)
    save(cast.author, workflow(*({"id": it, "skill": "stock"} for it in "abc")))
    form = page(cast, "edit/b/").response.context["form"]
    assert [value for value, _label in form.fields["with-limit-from"].choices] == [
        "",
        "${steps.a.count}",
    ]


def test_saving_a_step_untouched_changes_nothing(cast):
    install()
    documents = yamltext.load_all(files("skills.demo").joinpath("workflows.yaml").read_text())
    ticket = next(it.value for it in documents if it.value["name"] == "handle_ticket")
    odd = draft_step(
        "odd",
        " ${size(args.ticket)} [ticket]\n",
        **{"if": "args.ticket.contains('a')"},
        fallback={"skill": "gone", "with": {"a": [{"b": None}], "q": ""}},
    )
    draft = save(
        cast.author,
        changed(
            ticket,
            name="flow",
            action__workflow__steps=[*ticket["action"]["workflow"]["steps"], odd],
        ),
    )
    for path in [*(f"edit/{it.id}/" for it in draft.draft.action.workflow.every_step), "output/"]:
        assert not page(cast, path).submit().errors
        assert skill_of(FLOW).data == draft.data, path


def test_the_diagram_marks_the_step_at_fault_and_publishing_is_refused(cast):
    save(cast.author, workflow(LOOK, draft_step("tell", "${steps.look.count}")))
    moved = page(cast, "edit/tell/").submit(move="up")
    assert moved.response.context["boxes"][0].problems == [
        "text: The step look does not come earlier."
    ]
    publishing = Form(cast.author, admin_url("catalog_skill_publish", skill_of(FLOW)))
    assert "step tell, with.text" in publishing.submit(note="Go.").errors["__all__"]


def test_deleting_a_group_keeps_its_steps_and_a_stale_form_overwrites_nothing(cast):
    save(cast.author, workflow({"id": "both", "if": "true", "parallel": [LOOK, PAY]}))
    stale = page(cast, "edit/look/")
    page(cast, "edit/both/").submit(delete="")
    assert "changed after you opened it" in stale.submit(title="Mine").errors["__all__"]
    assert steps() == [it | {"if": "true"} for it in (LOOK, PAY)]
    assert cast.auditor.console.post(stale.url, {"delete": ""}).status_code == 403


def test_a_permitted_person_starts_one_from_a_form_with_no_model(cast, model):
    install()
    parameters = {
        "properties": {"file": {"type": "string", "pattern": FILE_ID}, "n": {"type": "integer"}},
        "required": ["file", "n"],
    }
    clean = {"id": "clean", "skill": "csv_cleaner", "with": {"file": "${args.file}"}}
    define(
        workflow(clean, PAY | {"if": "args.n > 1"}, parameters=parameters, output="${steps.clean}"),
        changed(SUPPORT, skills=["flow"]),
    )
    upload = {"upload-file": SimpleUploadedFile("a.csv", b"a,b\n1,2\n")}
    failed = Form(cast.requester, "/admin/workflows/flow/").submit(**upload, **{"argument-n": "x"})
    assert list(failed.errors) == ["n"]
    url = failed.submit(**{"argument-n": "1"}).url
    assert failed.submit(**{"argument-n": "1"}).url == url  # a double click
    work_off()
    shown = cast.requester.console.get(url).context
    assert [box.outcome.label for box in shown["boxes"]] == ["Done", "Skipped"]
    assert [it.name for it in shown["files"]] == ["a.csv", "a-cleaned.csv"]
    assert not model.prompts


@pytest.mark.parametrize(
    ("skill", "agent"),
    [
        ({"allowed_groups": ["finance"]}, {}),
        ({}, {"allowed_groups": ["finance"]}),
        ({}, {"model": None}),
        ({}, {"skills": [LIST_REFUNDS["name"]]}),
    ],
)
def test_anyone_else_is_not_offered_it(cast, skill, agent):
    define(workflow(LOOK, **skill), changed(SUPPORT, **{"skills": ["flow"], **agent}))
    assert not cast.requester.console.get("/admin/workflows/").context["offers"]
    assert cast.requester.console.post("/admin/workflows/flow/").status_code == 404


def test_its_requester_can_stop_it(cast, backend):
    define(workflow(PAY, LOOK), changed(SUPPORT, skills=["flow"]))
    url = Form(cast.requester, "/admin/workflows/flow/").submit().url
    work_off()
    assert cast.colleague.console.post(f"{url}stop/").status_code == 404
    cast.requester.console.post(f"{url}stop/")
    work_off()
    result = cast.requester.result({"call_id": Call.objects.get(skill_name="flow").id})
    assert result["message"] == "requester stopped it. Nothing was changed."
    assert not backend.received


def test_a_new_row_in_an_agent_steps_contract_leaves_the_others_as_they_are(cast):
    returns = {"type": "object", "properties": {"stars": {"type": "integer", "maximum": 5}}}
    save(cast.author, workflow({"id": "a", "agent": {"goal": "Rate it.", "returns": returns}}))
    form = page(cast, "edit/a/")
    form.submit(**row("returns-n1", name="reply", type="string", required="on"))
    wanted = changed(returns, properties__reply={"type": "string"}, required=["reply"])
    assert steps()[0]["agent"]["returns"] == wanted


def test_an_agent_steps_answer_holds_rows_and_a_mistake_in_one_saves_nothing(cast):
    save(cast.author, workflow({"id": "a", "agent": {"goal": "Price it."}}))
    typed = row("returns-n1", label="Lines", type="rows")
    typed |= row("returns-n1-in-n2", label="Amount", type="number", highest="1,5")

    failed = page(cast, "edit/a/").submit(**typed)
    assert 'id="id_returns-n1-in-n2-highest_error"' in failed.text
    assert "returns" not in steps()[0]["agent"]
    failed.submit(**row("returns-n1-in-n2", highest="1.5万"))

    assert steps()[0]["agent"]["returns"]["properties"]["lines"]["items"]["properties"] == {
        "amount": {"type": "number", "title": "Amount", "maximum": 15000}
    }


def test_renaming_an_answers_fields_renames_them_in_later_steps_and_the_output(cast):
    returns = {"properties": {"amount": {"type": "number"}, "lines": LINES}}
    ask = {"summary": "Pay ${steps.a.amount} for ${steps.a.lines.map(it, it.sku)}?"}
    flow = workflow(
        {"id": "a", "agent": {"goal": "Price it.", "returns": returns}},
        {"id": "b", "if": "steps.a.amount > 0", "confirm": ask},
    )
    save(cast.author, changed(flow, action__workflow__output={"amount": "${steps.a.amount}"}))

    page(cast, "edit/a/").submit(**row("returns-0", name="sum"), **row("returns-1-in-0", name="id"))

    assert steps()[1]["if"] == "steps.a.sum > 0"
    assert steps()[1]["confirm"]["summary"] == (
        "Pay ${steps.a.sum} for ${steps.a.lines.map(it, it.id)}?"
    )
    assert skill_of(FLOW).data["action"]["workflow"]["output"] == {"amount": "${steps.a.sum}"}


def test_an_answer_that_changed_meanwhile_is_not_overwritten_unseen(cast):
    save(cast.author, workflow({"id": "a", "agent": {"goal": "Price it."}}))
    stale = page(cast, "edit/a/")
    page(cast, "edit/a/").submit(**row("returns-n1", label="Amount", type="number"))

    assert "It must answer with: changed" in stale.submit(title="Price").errors["__all__"]
    assert list(steps()[0]["agent"]["returns"]["properties"]) == ["amount"]


def test_a_workflows_form_takes_a_list_of_rows_as_a_table(cast):
    flow = workflow(
        draft_step("reply", "Pack ${args.lines}"),
        parameters={"properties": {"lines": LINES}, "required": ["lines"]},
    )
    define(flow, changed(SUPPORT, skills=["flow"]))
    empty = Form(cast.requester, "/admin/workflows/flow/").submit()
    assert empty.errors == {"lines": "This is required."}

    empty.submit(**cells("argument-lines.n1", sku="A", quantity="3件"))

    assert Call.objects.get(skill_name="flow").arguments == {"lines": [{"sku": "A", "quantity": 3}]}


def test_built_in_skills_are_offered_in_the_authors_language(cast, settings):
    install()
    save(cast.author, workflow())
    cast.author.console.cookies[settings.LANGUAGE_COOKIE_NAME] = "zh-hans"

    assert "读取文档" in page(cast, "add/").text
    assert '<option value="read_document">读取文档<' in opened(cast.author, "flow").text
