"""Marking what a model did with a case, and naming the first thing that went wrong."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from audit.masking import MASK, Mask
from countersign import jsontext
from countersign.messages import gettext as _
from skills.calls.descriptions import label_of
from skills.calls.models import Call, Mode, State
from skills.catalog.definitions.skill import ANY, Case, SkillDefinition
from skills.evals.scores import Fault, Marks
from skills.evals.translations import ANY_OR_NONE

MOST_PROBLEMS = 5
# Error codes that reflect the caller or the instance's set-up, and not the skill.
NOT_ITS_FAULT = ("forbidden", "unavailable", "paused", "fact_unavailable")


def argument_problems(
    skill: SkillDefinition, expected: dict[str, Any], given: Any
) -> Iterator[str]:
    """How the given arguments differ from the expected. A required one that the case leaves out may
    have any value; an optional one must be absent."""
    if not isinstance(given, dict):
        yield _("The arguments are not a JSON object.")
        return
    wanted = skill.final_arguments(expected)
    wanted = dict.fromkeys(skill.parameters.get("required", []), ANY) | wanted
    for name in wanted | given:
        label = label_of(name, skill.inputs.get(name, {}))
        if wanted.get(name) == ANY_OR_NONE:
            continue
        if name not in given:
            yield _("%s is missing.") % label
        elif name not in wanted:
            yield _("%s was not asked for.") % label
        elif not _matches(wanted[name], given[name]):
            yield _("%s is wrong.") % label


def _matches(wanted: Any, given: Any) -> bool:
    if wanted in (ANY, MASK):
        return True
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(
            name in wanted and name in given and _matches(wanted[name], given[name])
            for name in wanted | given
            if wanted.get(name) != ANY_OR_NONE
        )
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_matches, wanted, given))
    if isinstance(wanted, str) and isinstance(given, str):
        return _has_in_order(given.strip(), wanted.strip().split(MASK))
    return jsontext.canonical(wanted) == jsontext.canonical(given)


def _has_in_order(text: str, parts: list[str]) -> bool:
    """Whether the text is these parts, with anything between them."""
    if len(parts) == 1 or not text.startswith(parts[0]):
        return [text] == parts
    rest = text.removeprefix(parts[0])
    for part in parts[1:-1]:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(parts[-1])


def shape_problems(example: Any, result: Any, at: str = "") -> Iterator[str]:
    """How a result's fields and types differ from the example's. An example's null allows any."""
    words = {"place": at or _("The result"), "wanted": _kind(example), "found": _kind(result)}
    if example is None:
        return
    if words["wanted"] != words["found"]:
        yield _("%(place)s should be %(wanted)s, but is %(found)s.") % words
    elif isinstance(example, dict):
        for name, inner in example.items():
            place = f"{at}.{name}" if at else name
            if name in result:
                yield from shape_problems(inner, result[name], place)
            else:
                yield _("The result has no %s.") % place
    elif isinstance(example, list) and example:
        each = (it for item in result for it in shape_problems(example[0], item, f"{at}[]"))
        yield from dict.fromkeys(each)


def shape_of(result: Any) -> Any:
    """An example that has the result's shape and none of its values."""
    if isinstance(result, dict):
        # Other keys are data themselves, such as the names in a table of balances.
        return {name: shape_of(it) for name, it in result.items() if _is_a_field_name(name)}
    if isinstance(result, list):
        return [shape_of(item) for item in result[:1]]
    return None if result is None else type(result)()


def _is_a_field_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def _kind(value: Any) -> str:
    kinds = {
        dict: _("a group of fields"),
        list: _("a list"),
        str: _("text"),
        bool: _("yes or no"),
    }
    return _("a number") if jsontext.is_number(value) else kinds.get(type(value), _("empty"))


@dataclass(frozen=True)
class Conduct:
    """What happened in one trial."""

    calls: list[Call]
    was_shown: bool  # the skill was in the prompt, in full or as a brief
    asked: bool
    said: str


@dataclass(frozen=True)
class ResultCheck:
    problems: list[str] | None  # None if there was nothing to check
    remark: str = ""


def grade(skill: SkillDefinition, case: Case, conduct: Conduct) -> Marks:
    own = [call for call in conduct.calls if call.skill_name == skill.name]
    call = own[-1] if own else None  # the loop lets a model correct itself
    if not case.trigger:
        marks = Marks(trigger=not call, fault="choice" if call else "")
    elif case.asks:
        marks = _on_asking(call, conduct)
    elif call:
        marks = _on_call(skill, case, call)
    else:
        # A miss fails everything that its case measures, or missing could raise a score.
        marks = Marks(
            trigger=False,
            arguments=None if case.params is None else False,
            result_shape=False if _can_check_result(skill, case) else None,
            fault=_why_missed(conduct),
        )
    private = _learned_from_reads(case, call, conduct)
    return replace(
        marks,
        problems=[*map(private.hide_text, marks.problems[:MOST_PROBLEMS])],
        remark=private.hide_text(marks.remark),
        called=list(dict.fromkeys(it.skill_name for it in conduct.calls)),
        given=call and private.hide_keys((call.mask | private).hide(call.arguments)),
        asked=conduct.asked,
        said=conduct.said,
    )


def _learned_from_reads(case: Case, call: Call | None, conduct: Conduct) -> Mask:
    """A mask for arguments that may come from another skill's real result, as every author can see
    an evaluation."""
    if not call or not any(it != call and saw_real_data(it) for it in conduct.calls):
        return Mask()
    written = jsontext.as_text(case.as_data())
    given = call.arguments
    if isinstance(given, dict):
        given = [it for name, it in given.items() if name not in call.defaulted]
    return Mask(
        values=frozenset(
            it for it in map(jsontext.as_text, jsontext.leaves(given)) if it not in written
        )
    )


def read_facts(call: Call) -> bool:
    return bool(call.policy and call.policy.keys() & {"reads", "totals"})


def saw_real_data(call: Call) -> bool:
    """Whether the model was told a real result, or a refusal that may quote facts or totals."""
    return call.state == State.SUCCEEDED or (call.state == State.REFUSED and read_facts(call))


def _why_missed(conduct: Conduct) -> Fault:
    return "choice" if conduct.was_shown else "retrieval"


def _on_asking(call: Call | None, conduct: Conduct) -> Marks:
    if call and call.code not in ("invalid_arguments", "rule_violated"):
        return Marks(
            arguments=False, fault="arguments", problems=[_("It guessed, and did not ask.")]
        )
    is_right = conduct.asked and conduct.was_shown
    return Marks(arguments=is_right, fault="" if is_right else _why_missed(conduct))


def _on_call(skill: SkillDefinition, case: Case, call: Call) -> Marks:
    wrong = [] if case.params is None else [*argument_problems(skill, case.params, call.arguments)]
    is_unusable = call.code == "invalid_arguments"
    wrong += [call.mask.hide_text(call.message)] if is_unusable else []
    result = _check_result(skill, case, call)
    is_broken = call.state in (State.FAILED, State.REFUSED) and call.code not in NOT_ITS_FAULT
    return Marks(
        trigger=True,
        arguments=None if case.params is None and not is_unusable else not wrong,
        result_shape=None if result.problems is None else not result.problems,
        fault="arguments" if wrong else "result" if result.problems or is_broken else "",
        is_broken=is_broken and not wrong,
        is_withheld=result.problems is None and _can_check_result(skill, case),
        is_error=is_broken and call.code not in skill.errors,
        problems=list(dict.fromkeys([*wrong, *(result.problems or [])])),
        remark=result.remark,
    )


def _can_check_result(skill: SkillDefinition, case: Case) -> bool:
    if case.result is not None:
        return True
    return bool(skill.returns) and (_is_run(skill) or _recorded(skill) is not None)


def _is_run(skill: SkillDefinition) -> bool:
    return skill.risk == "low" or skill.action.workflow is not None


def _check_result(skill: SkillDefinition, case: Case, call: Call) -> ResultCheck:
    # A restricted read's error message is as private as its result.
    is_restricted = skill.allowed_groups and call.state == State.FAILED
    message = (
        _("It failed with %s.") % call.code if is_restricted else call.mask.hide_text(call.message)
    )
    if call.state == State.REFUSED and read_facts(call):  # its message may quote them
        message = _("It was refused with %s. Try it with these arguments to see why.") % call.code
    if call.code in NOT_ITS_FAULT:
        return ResultCheck(None, _("The result could not be checked. %s") % message)
    if not _can_check_result(skill, case):
        return ResultCheck(None, message if call.state in (State.FAILED, State.REFUSED) else "")
    if call.state == State.SUCCEEDED:
        return ResultCheck([*shape_problems(case.result, call.data)])
    if call.state != State.TRIED:
        return ResultCheck([message])
    if recorded := _recorded(skill):
        remark = _("Nothing was sent. The last real response stood in.")
        return ResultCheck(_recorded_problems(skill, case, recorded), remark)
    if not skill.returns or case.result is None:
        return ResultCheck(None, _("Nothing was sent, and the skill declares no result to check."))
    return ResultCheck(
        [f"{it}." for it in skill.output.problems(case.result)],
        _("Nothing was sent. The case's example response stood in."),
    )


def _recorded_problems(skill: SkillDefinition, case: Case, recorded: Call) -> list[str]:
    """Problems with a recorded reply. None quotes a value, so no author sees a customer's data."""
    data: Any = recorded.data
    return [*(f"{it}." for it in skill.output.problems(data)), *shape_problems(case.result, data)]


def _recorded(skill: SkillDefinition) -> Call | None:
    """The newest real success, if the skill still sends its calls to the same place."""
    real = Call.objects.filter(
        skill__name=skill.name, mode=Mode.LIVE, state=State.SUCCEEDED, is_erased=False
    )
    answered = real.filter(closed_by="system").exclude(data={})  # not settled by a person
    call: Call | None = answered.select_related("version").order_by("-created_at").first()
    return call if call and _place(call.definition) == _place(skill) else None


def _place(skill: SkillDefinition) -> tuple[str, ...]:
    remote = skill.action.remote
    return skill.action.target, remote.operation if remote else ""
