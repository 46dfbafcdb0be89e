"""Where the words of a model's memory may come from.

A memory is in every later prompt for its person. A model that has read a skill's result may be
steered by it, so none of the words that it then saves may be its own.
"""

import re

from countersign.errors import Refused
from skills.runs.memories import as_topic
from skills.runs.models import Memory, Step
from skills.runs.questions import confirmed
from skills.runs.transcript import Transcript

# Labels that say nothing by themselves.
TOPICS = (
    *("name", "address", "city", "phone", "email", "language", "time zone", "company", "team"),
    *("job", "region", "schedule", "diet", "allergy", "size", "budget", "preference", "note"),
    *("姓名", "地址", "城市", "电话", "邮箱", "语言", "时区", "公司", "团队"),
    *("职位", "地区", "日程", "饮食", "过敏", "尺码", "预算", "偏好", "备注"),
)
LABEL = re.compile(r"[^\W\d_]+([ _-][^\W\d_]+)?")  # one word or two
LONGEST_LABEL = 24  # bytes, so eight Chinese characters: no space shows where their words end
QUOTED = 60  # characters of each text, so that both fit in a question


def check_origin(transcript: Transcript, topic: str, text: str, *, replaces: Memory | None) -> None:
    said = transcript.said
    if not _holds(said, text):
        raise Refused("invalid_arguments", "text must be copied exactly from the user's own words.")
    if replaces:
        # Any word of the user's would do to wipe out what they had said before.
        if _has_read(transcript.steps) and not _is_confirmed(transcript, replaces.text, text):
            message = (
                "There is a memory on this topic. To replace it, first use request_confirmation, "
                "quoting both its text and the new text."
            )
            raise Refused("invalid_arguments", message)
        return
    is_label = LABEL.fullmatch(topic) and len(topic.encode()) <= LONGEST_LABEL
    is_unsteered = is_label and not _has_read(transcript.steps)
    if not (is_unsteered or topic in TOPICS or _holds(as_topic(said), topic)):
        message = "topic must be copied from the user's own words, or be one of: %s."
        raise Refused("invalid_arguments", message % ", ".join(TOPICS))


def _is_confirmed(transcript: Transcript, *texts: str) -> bool:
    asked = confirmed(transcript)
    return all(text[:QUOTED] in asked for text in texts)


def _has_read(steps: list[Step]) -> bool:
    """Whether the model was given a skill's result. It has not seen those of the open turn."""
    open_turn = max(step.number for step in steps if step.kind == Step.Kind.PLAN)
    return any(step.call_id and step.number < open_turn for step in steps)


def _holds(said: str, words: str) -> bool:
    """Whole words, where the script has them, or other ones could be spelt from their letters."""
    inside_a_word = "(?<=[A-Za-z])[A-Za-z]"
    return bool(re.search(f"(?!{inside_a_word}){re.escape(words)}(?!{inside_a_word})", said))
