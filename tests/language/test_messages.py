"""A message keeps its id and parameters through storing, masking and erasing."""

import copy
import random

import pytest
from django.utils import translation

from audit.masking import Mask
from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import joined, ngettext, retold
from countersign.wording import with_wording, wording_of

PAUSED = "The skill %s is paused."


@pytest.fixture(autouse=True)
def empty_database():
    """None is needed."""


def stored(value):
    return with_wording(*jsontext.stored(jsontext.dumps([value, wording_of(value)])))


def in_chinese(text):
    with translation.override("zh-hans"):
        return retold(text)


def rejected(reason):
    return joined(_("%s rejected it, so nothing was sent.") % "lin", _("The reason: %s") % reason)


@pytest.mark.parametrize(
    "reason", ["Paid, 100% %s %(x)s", "The skill refund is paused.", "It is being carried out."]
)
def test_a_persons_words_stay_as_written_even_if_they_are_a_sentence_of_ours(reason):
    message = stored(rejected(reason))
    assert (
        message == retold(message) == f"lin rejected it, so nothing was sent. The reason: {reason}"
    )
    assert in_chinese(message) == f"lin 已驳回，因此未发送。理由：{reason}"
    assert in_chinese(reason) == reason


def test_a_parameter_may_be_a_message_or_an_error_that_holds_one():
    words = {"name": "shop", "why": ValueError(_("it did not answer in time"))}
    message = _("No answer came from %(name)s: %(why)s.") % words
    assert in_chinese(stored(copy.deepcopy(message))) == "shop 没有响应：响应超时。"


@pytest.mark.parametrize(("count", "english"), [(1, "1 cell trimmed."), (3, "3 cells trimmed.")])
def test_a_plural_is_stored(count, english):
    message = stored(ngettext("%d cell trimmed.", "%d cells trimmed.", count) % count)
    assert message == retold(message) == english
    with translation.override("zh-hans"):
        chinese = translation.ngettext("%d cell trimmed.", "%d cells trimmed.", count) % count
    assert in_chinese(message) == chinese != english


def test_an_id_that_the_catalogue_lacks_shows_its_stored_english():
    message = joined(_("A retired sentence on %d%% of %s.") % (5, "it"), _(PAUSED) % "x")
    assert in_chinese(stored(message)) == "A retired sentence on 5% of it. 技能 x 已暂停。"


def test_text_that_no_longer_fits_its_wording_shows_as_stored():
    wording = wording_of(rejected("Paid."))
    for text in ("Erased", "", "lin rejected it, so nothing was sent. The reason: Paid. And more."):
        assert in_chinese(with_wording(text, wording)) == text


def test_messages_are_found_inside_lists_and_objects():
    value = stored({"said": ["The skill x is paused.", {"why": _(PAUSED) % "x"}], "count": 2})
    assert in_chinese(value["said"][0]) == "The skill x is paused."
    assert in_chinese(value["said"][1]["why"]) == "技能 x 已暂停。"


def test_a_masked_parameter_is_masked_in_chinese_too():
    message = Mask(values=frozenset({"6222020200"})).hide(rejected("Not to 6222020200\0."))
    assert in_chinese(stored(jsontext.storable(message))).endswith("理由：Not to •••\\u0000.")


def test_whatever_is_masked_the_english_is_that_of_plain_text_and_nothing_else_holds_the_value():
    chance, message = random.Random(18), rejected("Card 6222020200 of Wang Fang")
    for _round in range(200):
        start = chance.randrange(len(message) - 8)
        value = message[start : start + chance.randint(8, 30)]
        mask = Mask(values=frozenset({value}))
        hidden = stored(mask.hide_text(message))
        assert hidden == mask.hide_text(message[:])
        assert value in hidden or value not in in_chinese(hidden) + str(wording_of([hidden]))
