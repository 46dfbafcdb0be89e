"""The texts and terms that a request and a skill are matched on, in Chinese and English."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

from audit.tokens import RUN
from skills.catalog.definitions.schemas import walk
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.tools import inputs_of_samples

HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Words that hold a sentence together, or make it polite, and say nothing of its subject.
FILLER = frozenset(
    """
    a about also am an and any are as at be been being both but by can could d did do does doing
    each for from had has have having he hello help her here hers hey hi him his how i if in into
    is it its just kindly let like ll m may me might mine must my need of on or our ours please re
    s shall she should so some such t than thank thanks that the their theirs them then there these
    they this those to too us ve very want was we were what which while whom whose will with would
    you your yours
    """.split()  # noqa: SIM905
)
# Words that fit a request for anything. They count for less, however few skills have them.
VAGUE = """
    able above after again against all already always another anything appreciate around assist
    assistance available based before below best between come currently detail different down during
    even ever every few find first get give go good great how however including information
    interested know last later least less look lot make many more most much new no nor not now off
    often once one only other out over own particular possible provide quite really regarding
    related relevant right same see several show something specific still sure take tell thing think
    through try type under until up use various way well when where whether who why within without
    wonder yet
"""
VAGUE_STEMS = frozenset(Stemmer.Stemmer("english").stemWords(VAGUE.split()))
OF_A_CHARACTER, OF_A_VAGUE_WORD, OF_A_PREFIX = 0.3, 0.6, 0.5  # as a stem or a pair weighs 1

Term = tuple[str, float]  # with its weight in a request

# Authors are asked to say what a skill does not do. Like avoid_when, that must not cause a match.
DISCLAIMER = re.compile(
    r"(?:^|(?<=[.;!。；！，\n]))\s*"
    r"(?:(?:it )?(?:does not|doesn't|do not use|don't use|not for|never)\b"
    r"|不(?:会|用于|负责|适用|支持))"
    r"[^.;!。；！，\n]*",
    re.IGNORECASE,
)


def spaced(text: str) -> str:
    """Split camel case: getOrderID becomes get Order ID."""
    return HUMP.sub(" ", unicodedata.normalize("NFKC", text))


def terms_of(text: str) -> Iterator[Term]:
    """Chinese has no spaces, so it gives characters and pairs. Other words give their stems."""
    for chinese, word in RUN.findall(spaced(text).casefold()):
        if chinese:
            yield from ((character, OF_A_CHARACTER) for character in chinese)
            yield from ((pair, 1) for pair in map(str.__add__, chinese, chinese[1:]))
        elif word not in FILLER:
            yield from _forms_of(word)


@lru_cache(maxsize=20_000)
def _forms_of(word: str) -> tuple[Term, ...]:
    stem = Stemmer.Stemmer("english", 0).stemWord(word)  # threads must not share a stemmer
    if stem in VAGUE_STEMS:
        return ((stem, OF_A_VAGUE_WORD),)
    # Prefixes join what stemming leaves apart, such as finance and financial.
    prefixes = () if word.isdecimal() else (f"{stem[:4]}*", f"{stem[:5]}**")
    return (stem, 1), *((prefix, OF_A_PREFIX) for prefix in prefixes)


def purpose_of(skill: SkillDefinition) -> list[str]:
    return [skill.title, skill.domain, DISCLAIMER.sub("", skill.description), skill.use_when]


def triggers_of(skill: SkillDefinition) -> list[str]:
    return [text for text, trigger in inputs_of_samples(skill) if trigger]


def parameter_texts(skill: SkillDefinition) -> Iterator[str]:
    for _at, schema in walk(skill.parameters):
        yield from schema.get("properties", {})
        yield from (str(schema.get(key, "")) for key in ("title", "description"))
        yield from (it for it in schema.get("enum", []) if isinstance(it, str))
