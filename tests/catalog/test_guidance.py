"""A skill's description fits Azure's 1,024 characters, and keeps what a model needs most."""

import pytest

from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tools import fitted_guidance_of, guidance_of
from skills.runs import loop
from tests.support.library import ISSUE_REFUND, changed, define
from tests.support.servers import says

LONG = "It pays the money back to the card. " * 60


def refund(**changes):
    data = changed(ISSUE_REFUND, **changes)
    del data["kind"]
    return parse(SkillDefinition, data)


def test_a_description_that_fits_exactly_is_whole():
    rest = {"use_when": "Asked.", "avoid_when": "Not.", "samples": [{"user_input": "Refund it"}]}
    spare = 1024 - len(guidance_of(refund(description="x", **rest)))
    skill = refund(description="x" * (1 + spare), **rest)
    assert fitted_guidance_of(skill) == guidance_of(skill)

    longer = refund(description="x" * (2 + spare), **rest)
    assert fitted_guidance_of(longer) == guidance_of(longer).replace("\nExample: Refund it", "")


def test_a_long_description_ends_at_a_sentence_and_pushes_nothing_else_out():
    fitted = fitted_guidance_of(refund(description=LONG, use_when="Asked.", avoid_when="Unpaid."))

    assert 980 < len(fitted) <= 1024
    assert fitted.endswith(
        "card.…\nUse when: Asked.\nDo not use when: Unpaid.\nWaits for approval."
    )


@pytest.mark.parametrize("text", [LONG, "退回订单的款项。" * 300, "word " * 900, "x" * 5000])
def test_long_lines_share_the_room(text):
    fitted = fitted_guidance_of(refund(description=text, use_when=text, avoid_when=text))

    *lines, warning = fitted.split("\n")
    assert len(fitted) <= 1024
    assert [len(it) > 280 and it.endswith("…") for it in lines] == [True] * 3
    assert warning == "Waits for approval."


def test_runs_and_the_openai_form_get_it_fitted_and_other_forms_whole(cast, model):
    define(changed(ISSUE_REFUND, description=LONG))
    model.will(says("Hello."))
    loop.advance(cast.requester.ask("Hello")["id"])

    def longest(tools):
        return max(len(it.get("function", it)["description"]) for it in tools)

    def exported(form):
        return cast.agent.get(f"tools?format={form}").json()["results"]

    assert 980 < longest(model.prompts[0]["tools"]) == longest(exported("openai")) <= 1024
    assert longest(exported("anthropic")) > len(LONG)
