"""How a call really ended, by the one definition that every figure uses."""

from itertools import combinations, product

from django.utils import timezone

from skills.calls import endings
from skills.calls.endings import ENDING, Ending, ended, ending_of
from skills.calls.models import Call, State
from tests.support.calls import look
from tests.support.endings import one_of_each
from tests.support.workflows import PAY, go_on, start, waiting, workflow


def test_each_real_call_ends_as_its_story_says(cast, backend):
    made = one_of_each(cast, backend)

    assert set(made) == set(endings.LIVE_ENDINGS)
    assert {it: ending_of(Call.objects.get(pk=id)) for it, id in made.items()} == {
        it: it for it in made
    }


def test_a_workflow_whose_step_was_rejected_has_not_failed(cast, backend):
    call = start(cast, workflow(PAY))
    cast.reviewer.decide(waiting(), "reject", comment="No.")
    go_on(cast, call)

    assert [ending_of(it) for it in Call.objects.all()] == [Ending.REJECTED] * 2


def test_a_row_and_a_query_always_agree(cast, backend):
    model = Call.objects.values().get(pk=look(cast).json()["call_id"])
    del model["id"]
    codes = ("rejected", "expired", "cancelled", "paused", "busy", "upstream_error")
    columns = {
        "state": [it for it in State if it != State.WAITING],
        "code": codes,
        "review": ("", "undone"),
        "lease": (0, 1),
        "lease_until": (None, timezone.now()),
        "http_status": (None, 400),
    }
    assert tuple(columns) == endings.COLUMNS
    Call.objects.bulk_create(
        Call(**model | {"is_write": True} | dict(zip(columns, row, strict=True)))
        for row in product(*columns.values())
    )

    by_row = {it.id: ending_of(it) for it in Call.objects.only(*columns)}
    assert set(by_row.values()) == set(Ending)
    assert dict(Call.objects.values_list("pk", ENDING)) == by_row
    for some in (*combinations(Ending, 1), *combinations(Ending, 2)):
        found = Call.objects.filter(ended(*some)).values_list("pk", flat=True)
        assert set(found) == {id for id, it in by_row.items() if it in some}, some
