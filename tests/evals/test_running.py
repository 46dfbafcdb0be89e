"""Cases go through the real loop and the real gate, and nothing is changed by them."""

import json
from decimal import Decimal
from itertools import cycle

import pytest
from django.utils import timezone

from approvals.models import Approval
from audit.actors import OPERATOR
from countersign.errors import Refused
from skills.calls.models import Call
from skills.catalog.models import UnmetRequest
from skills.catalog.search import embeddings
from skills.evals import evaluations, runner
from skills.evals.models import Evaluation
from skills.evals.scores import Score
from skills.runs import memories, recovery
from skills.runs.models import Memory, Run
from tests.support.authoring import save
from tests.support.calls import PAY, pay, whole_log
from tests.support.cast import events
from tests.support.evals import (
    EAST,
    LISTING,
    SOUTH,
    TRACKING,
    evaluate,
    marks_of,
    page_of,
    post_to,
    reader,
)
from tests.support.instance import wait_for
from tests.support.library import ISSUE_REFUND, REFUND, changed, connection, define
from tests.support.servers import Answer, calls, says

PAYING = changed(ISSUE_REFUND, cases=[{"user_input": "money back A-1001 ¥100", "params": REFUND}])
FILLERS = [
    {
        "kind": "skill",
        "name": f"filler_{it}",
        "description": f"Filler {it}.",
        "risk": "low",
        "action": {"instructions": "Nothing."},
    }
    for it in range(25)
]


def only(*cases, **changes):
    """Published too, so that each case runs once."""
    define(definition := changed(LISTING, samples=[], cases=list(cases), **changes))
    return definition


def test_each_case_is_marked_and_the_first_fault_named(tested, backend):
    evaluation = evaluate(
        tested,
        only(
            {"user_input": "pending 华东", "params": EAST},
            {"user_input": "pending 华南", "params": EAST},
            {"user_input": "pending 华北", "result": {"total": 1}},
            {"user_input": "backlog 华东", "params": EAST},
            {"user_input": "pending, not the parcel 华东", "trigger": False},
            {"user_input": "pending refunds", "asks": True},
            {"user_input": "pending 华东 or 华南", "asks": True},
            {
                "user_input": "华南",
                "history": ["pending 华东", {"role": "assistant", "content": "One."}],
                "params": SOUTH,
            },
        ),
    )
    assert {said: marks.fault for said, marks in marks_of(evaluation).items()} == {
        **dict.fromkeys(["pending 华东", "pending refunds", "华南"], ""),
        **dict.fromkeys(["pending 华南", "pending 华东 or 华南"], "arguments"),
        **dict.fromkeys(["backlog 华东", "pending, not the parcel 华东"], "choice"),
        "pending 华北": "result",
    }
    assert evaluation.score == Score(
        66.2, trigger=66.7, arguments=50, result_shape=60, multi_turn=100
    )
    assert {it.mode for it in Call.objects.all()} == {"evaluation"}
    page = page_of(tested.auditor, LISTING, "evaluation").text
    for words in ("Region is wrong.", "The result has no total.", "I cannot help with that."):
        assert words in page
    assert events("evaluation.finished")[0]["score"]["score"] == Decimal("66.2")


def test_cases_are_never_shown_and_a_sample_is_not_shown_to_its_own_test(tested, model):
    samples = [{"user_input": "zebra 华东"}, {"user_input": "walrus 华南"}]
    define(changed(LISTING, samples=samples))
    evaluation = evaluate(tested, changed(LISTING, samples=samples, title="New"))
    for prompt in model.prompts:
        said, shown = prompt["messages"][1]["content"], json.dumps(prompt["tools"])
        assert "backlog" not in shown
        assert all((it in shown) != (it in said) for it in ("zebra", "walrus"))
    assert marks_of(evaluation)["zebra 华东"].fault == "choice"
    assert marks_of(evaluation, "live")["zebra 华东"].fault == "choice"


def test_in_a_large_library_neither_is_in_the_index_and_the_fault_is_retrieval(tested):
    define(*FILLERS)
    marks = marks_of(
        evaluate(
            tested,
            changed(
                LISTING,
                samples=[{"user_input": "zebra"}],
                cases=[{"user_input": "walrus"}, {"user_input": "pending 华东"}],
            ),
        )
    )
    assert [it.fault for it in marks.values()] == ["retrieval", "retrieval", ""]


def test_a_draft_gets_a_vector_too_and_no_vector_is_an_error(tested, model):
    def vectors(request):
        near = [
            [1, 0] if "walrus" in it or "pending" in it else [0, 1] for it in request.json["input"]
        ]
        return {"data": [{"embedding": it} for it in near]}

    model.on("POST /v1/embeddings", vectors)
    settings = {"base_url": f"{model.url}/v1", "model": "m", "embedding_model": "e"}
    define(*FILLERS, {"kind": "model", "name": "default", **settings})
    embeddings.sweep()
    draft = changed(only({"user_input": "walrus"}), title="New")
    assert marks_of(evaluate(tested, draft))["walrus"].fault == "choice"
    model.on("POST /v1/embeddings", Answer({}, 400))
    assert evaluate(tested, draft).state == "failed"


def test_a_write_is_never_sent_and_nobody_is_asked(tested, backend):
    marks = marks_of(evaluate(tested, PAYING))["money back A-1001 ¥100"]
    assert (marks.trigger, marks.arguments, marks.result_shape) == (True, True, None)
    assert not backend.got(PAY)
    assert not Approval.objects.exists()


@pytest.mark.parametrize(("example", "fits"), [({"state": "paid"}, True), ({"state": 1}, False)])
def test_a_writes_shape_is_checked_against_its_example(tested, example, fits):
    draft = changed(PAYING, cases=[PAYING["cases"][0] | {"result": example}])
    assert evaluate(tested, draft).score.result_shape == 100 * fits


def test_a_writes_shape_is_checked_against_the_last_real_response(tested, backend):
    backend.on(PAY, {"state": "paid", "payee": "王芳"})
    pay(tested)
    assert evaluate(tested, PAYING).score.result_shape == 100
    evaluation = evaluate(tested, changed(PAYING, returns__required=["state", "receipt"]))
    assert (evaluation.live_score.result_shape, evaluation.score.result_shape) == (100, 0)
    assert "王芳" not in page_of(tested.author, PAYING, "evaluation").text
    assert evaluate(tested, changed(PAYING, action__http__path="/v2")).score.result_shape is None
    assert len(backend.got(PAY)) == 1


def test_another_skills_write_or_risky_read_stays_unsent_and_the_model_goes_on(
    tested, backend, model
):
    define(changed(TRACKING, risk="high", cases=[]))
    others = [
        ("issue_refund", REFUND),
        ("draft_reply", {"text": "a"}),
        ("track_parcel", {"order_id": "1"}),
    ]
    model.will(calls(*others), calls(("list_pending_refunds", EAST)))
    assert evaluate(tested, only({"user_input": "all of it"})).score.score == 100
    assert [it["status"] for it in model.results] == ["success"] * 3
    assert [it.operation for it in backend.received] == ["GET /refunds"]


def test_an_author_reads_nothing_that_they_could_not_try(tested, backend, model):
    other = changed(TRACKING, action__http__connection="hr", cases=[])
    define(connection(backend, name="hr", author_groups=["hr"]), other)
    model.will(calls(("track_parcel", {"order_id": "1"})), says("No."))
    evaluate(tested, only({"user_input": "salaries"}))
    assert model.results[0]["code"] == "forbidden"
    assert not backend.received
    with pytest.raises(Refused, match="Only members of hr"):
        evaluations.start("track_parcel", actor=tested.author.holder.actor)


def test_it_leaves_no_trace_among_real_work(tested, model):
    author = tested.author.holder
    memories.save(
        author,
        actor=author.actor,
        topic="home",
        text="湖滨路 8 号",
        priority=Memory.Priority.HIGH,
        expires_at=None,
        run=None,
    )
    model.will(
        calls(("remember", {"topic": "a", "text": "walrus"})), says(""), calls(("nothing", {}))
    )
    evaluate(tested, only({"user_input": "walrus"}))
    assert "湖滨路" not in json.dumps(model.prompts, ensure_ascii=False)
    assert (Memory.objects.count(), UnmetRequest.objects.count()) == (1, 0)
    assert {it.state for it in Run.objects.all()} == {"succeeded"}
    for caller in (tested.author, tested.admin, tested.auditor):
        for page in ("runs", "calls"):
            assert not caller.console.get(f"/admin/{page}/").context["shown"]
    assert tested.auditor.console.get(f"/admin/timeline/{Run.objects.get().id}/").status_code == 200


def test_a_sensitive_argument_is_in_no_event_and_no_result(tested, model):
    card = {"card": "6222020200112233"}
    model.will(calls(("issue_refund", REFUND | card)))
    evaluate(
        tested,
        changed(PAYING, cases=[{"user_input": "pay 6222020200112233", "params": REFUND | card}]),
    )
    given = Evaluation.objects.get().trials.first().marks.given
    assert given["card"] == "•••"
    assert card["card"] not in whole_log()


def test_repeats_show_a_flaky_case(tested, model):
    replies = cycle([calls(("list_pending_refunds", EAST)), says("No.")])
    model.will(lambda request: next(replies))
    assert evaluate(tested, only({"user_input": "hmm"}), repeats=4).score.trigger == 50
    assert "Flaky: 2 of 4" in page_of(tested.author, LISTING, "evaluation").text


@pytest.mark.parametrize("answer", [Answer({}, 401), Answer(b"<html>"), says("It", "abort")])
def test_an_outage_is_an_error_and_no_score_even_with_a_fallback(tested, backend, model, answer):
    backend.on("POST /v1/chat/completions", reader)
    define(
        {"kind": "model", "name": "spare", "base_url": f"{backend.url}/v1", "model": "m"},
        {
            "kind": "model",
            "name": "default",
            "base_url": f"{model.url}/v1",
            "model": "m",
            "fallback": "spare",
        },
    )
    model.will(reader, answer)
    evaluation = evaluate(tested, changed(LISTING, title="New"))
    assert (evaluation.state, evaluation.score) == ("failed", Score())
    page = page_of(tested.author, LISTING, "publish").text
    assert "could not finish" in page
    assert "The model default" in page
    assert "Cannot be published" in page


def test_a_new_evaluation_replaces_one_under_way_and_a_cancelled_one_asks_no_model(tested, model):
    first, second = (evaluations.start(LISTING["name"], actor=OPERATOR) for _ in range(2))
    assert "0 of 4 trials" in page_of(tested.author, LISTING, "evaluation").text
    post_to(tested.author, LISTING, "evaluate", do="cancel")
    runner.carry_out(first.id), runner.carry_out(second.id)
    assert [it.state for it in Evaluation.objects.all()] == ["cancelled"] * 2
    assert not model.prompts


def test_another_worker_finishes_what_a_killed_one_began(tested, model, spawn):
    stuck = model.hang(model.CHAT, says("Late."))
    model.will(reader, Answer(says("Late."), after=stuck))
    worker = spawn("worker")
    save(tested.author, only(*({"user_input": f"pending {it}"} for it in ("华东", "华南", "华北"))))
    post_to(tested.author, LISTING, "evaluate", do="start")
    evaluation = Evaluation.objects.get()
    wait_for(lambda: len(model.prompts) == 3 and evaluation.trials.filter(outcome__isnull=False))
    worker.kill()

    model.will(reader)
    for table in (Evaluation, Run):
        table.objects.update(lease_until=timezone.now())
    runner.sweep(), recovery.sweep()
    runner.carry_out(evaluation.id)
    assert Evaluation.objects.get().score.score == 100
    assert len(model.prompts) == 5
    assert sorted(it.state for it in Run.objects.all()) == ["cancelled"] * 2 + ["succeeded"] * 3


def test_what_the_model_learned_from_a_read_is_not_in_the_result(tested, model):
    define(
        draft := changed(
            PAYING, cases=[{"user_input": "refund A-1001", "params": {"order_id": "A-1001"}}]
        )
    )
    model.will(
        calls(("list_pending_refunds", EAST)),
        calls(("issue_refund", {"order_id": "A-1001", "amount": 4321})),
    )
    given = marks_of(evaluate(tested, draft))["refund A-1001"].given
    assert given == {"order_id": "A-1001", "amount": "•••", "reason": "other"}


def test_a_backends_outage_is_an_error_too(tested, backend):
    backend.on("GET /refunds", Answer({}, 503))
    assert evaluate(tested, LISTING).state == "failed"
