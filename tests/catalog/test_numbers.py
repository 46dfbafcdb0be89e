"""A number in a definition keeps its digits, whichever way the definition comes and goes."""

import io
from decimal import Decimal

import pytest
from django.core.management import call_command

from countersign.errors import Refused
from skills.catalog.models import Skill
from skills.console.evals.sheets import read_cases, write_cases
from skills.evals import evaluations, runner
from skills.evals.models import Evaluation
from skills.runs import loop
from tests.support.forms import Form, admin_url
from tests.support.imports import draft_of, run_import
from tests.support.numbers import FINE, FORTY, apply_file, exactly
from tests.support.servers import calls, says

RATE = f"""
kind: skill
name: rate
description: Looks up a rate.
risk: low
parameters:
  properties:
    n: {{type: number, default: 19.90, maximum: {FORTY}}}
    step: {{type: number, enum: [{FINE}, 1e-7, 1e23, 1.5e-30]}}
action: {{http: {{connection: shop, method: GET, path: /refunds}}}}
samples: [{{user_input: A fine rate, params: {{n: {FINE}}}}}]
cases: [{{user_input: A large rate, params: {{n: {FORTY}}}, result: {{count: 0.5}}}}]
---
{{kind: agent, name: support, model: default, skills: [rate]}}
---
{{kind: list, name: rates, values: [{FINE}, 1.0, 1, true]}}
"""
STEPS = [Decimal(it) for it in (FINE, "1e-7", "1e23", "1.5e-30")]


@pytest.fixture
def rate(cast):
    apply_file(RATE)
    return Skill.objects.get(name="rate")


def exported():
    call_command("export", stdout=(output := io.StringIO()))
    return output.getvalue()


def editor(cast, skill, page="change"):
    return Form(cast.author, admin_url(f"catalog_skill_{page}", skill))


def test_an_export_holds_every_digit_and_applies_without_a_change(rate):
    text = exported()

    for line in (f"maximum: {FORTY}", "default: 19.90", "- 0.0000001", f"- {FINE}\n- 1.0\n- 1\n"):
        assert line in text
    assert apply_file(text) == []


def test_trailing_zeros_are_no_change_and_a_last_digit_is_one(rate):
    assert apply_file(RATE.replace("19.90", "19.9")) == []
    assert apply_file(RATE.replace("19.90", "19.90000000000000000001")) != []


def test_a_default_is_sent_and_a_limit_holds_to_the_last_digit(cast, backend, rate):
    def call(arguments):
        body = f'{{"skill": "rate", "arguments": {arguments}}}'
        return cast.agent.post("calls", body).json()["code"]

    assert call(f'{{"step": {FINE}}}') == call(f'{{"n": {FORTY}}}') == "ok"
    assert call(f'{{"step": {FINE}1}}') == call(f'{{"n": {FORTY}1}}') == "invalid_arguments"
    assert [it.query for it in backend.received] == [
        {"step": [FINE], "n": ["19.90"]},
        {"n": [FORTY]},
    ]


def test_programs_and_models_are_given_the_exact_contract(cast, model, rate):
    address = f"{model.url}/v1"
    extra = f"extra: {{temperature: {FINE}}}"
    apply_file(f"{{kind: model, name: default, base_url: '{address}', model: m, {extra}}}")
    model.will(says("Hello."))
    loop.advance(cast.requester.ask("A rate")["id"])

    prompt = exactly(model.received[0].raw)
    [tool] = [it["function"] for it in prompt["tools"] if it["function"]["name"] == "rate"]
    assert tool["parameters"]["properties"]["step"]["enum"] == STEPS
    assert prompt["temperature"] == Decimal(FINE)
    for route in ("skills/rate", "tools"):
        assert f'"maximum":{FORTY}' in cast.agent.get(route).text


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        ("{kind: list, name: a, values: [1.0e+401]}", "a.yaml", "line 1: .*quote it"),
        ('{"kind": "list", "name": "a", "values": [1e-401]}', "a.json", "beyond ±400"),
        (RATE.replace("default: 19.90", "minLength: 1.5"), "a.yaml", ": 1.5 is not of type"),
        (RATE.replace("Looks up a rate.", "3.10"), "a.yaml", "Put it in quotes"),
    ],
)
def test_a_number_that_does_not_belong_is_refused_in_plain_words(cast, text, name, said):
    with pytest.raises(Refused, match=said):
        apply_file(text, name)


def test_the_editor_changes_only_the_number_that_is_typed(cast, rate):
    page = editor(cast, rate)
    assert page.values["parameters-0-highest"] == FORTY

    assert not page.submit(**{"parameters-0-lowest": f"-{FINE}"}).errors

    rate.data["parameters"]["properties"]["n"]["minimum"] = Decimal(f"-{FINE}")
    assert Skill.objects.get(name="rate").data == rate.data


def test_try_it_sends_what_is_typed(cast, backend, rate):
    form = {"do": "arguments", "argument-n": FORTY}

    page = cast.author.console.post(admin_url("catalog_skill_try", rate), form)

    assert backend.received[0].query == {"n": [FORTY]}
    assert FORTY in page.text.partition('id="tried"')[2]


def test_a_sheet_of_cases_reads_back_exactly(rate):
    [case] = read_cases(write_cases(rate.draft), rate.draft)[0]

    assert case.params == {"n": Decimal(FORTY)}


@pytest.mark.parametrize(("given", "marks"), [(f"{FORTY}0", True), (f"{FORTY}1", False)])
def test_a_case_is_graded_by_its_last_digit(cast, model, rate, given, marks):
    apply_file(RATE.replace(f", maximum: {FORTY}", ""))

    def reply(request):
        is_answered = request.json["messages"][-1]["role"] == "tool"
        return says("Done.") if is_answered else calls(("rate", f'{{"n": {given}}}'))

    model.will(reply)
    started = evaluations.start("rate", actor=cast.author.holder.actor)
    runner.carry_out(started.id)

    trials = Evaluation.objects.get().trials.filter(side="draft")
    found = {(it.marks.arguments, it.marks.result_shape) for it in trials if it.case.result}
    assert found == {(marks, True)}


@pytest.mark.parametrize("name", ["api.json", "api.yaml"])
def test_an_import_keeps_limits_and_choices(cast, tmp_path, name):
    fields = {
        "n": f'{{"type": "number", "maximum": {FORTY}, "example": 1.0e+999}}',
        "step": f'{{"type": "number", "enum": [{FINE}, 1e-7, 1e23, "1.5e-30"]}}',
        "count": '{"type": "integer", "enum": [1.0, 2]}',
    }
    listed = ", ".join(
        f'{{"name": "{n}", "in": "query", "schema": {s}}}' for n, s in fields.items()
    )
    paths = f'{{"/rates": {{"get": {{"operationId": "rates", "parameters": [{listed}]}}}}}}'
    as_json = f'{{"openapi": "3.0.3", "paths": {paths}}}'
    (tmp_path / name).write_text(as_json if "json" in name else f"openapi: 3.0.3\npaths: {paths}")

    assert run_import(tmp_path / name, "--connection=shop")["rejected"] == []

    inputs = draft_of("rates").inputs
    assert (inputs["n"]["maximum"], inputs["step"]["enum"]) == (Decimal(FORTY), STEPS)
    assert inputs["count"] == {"type": "integer", "enum": [1, 2]}
