"""The gate's three layers: permission, schema and business rules.

A call meets them when it is proposed, when it is edited, and just before an approved one is sent.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Group, Role
from countersign import jsontext
from countersign.errors import Refused
from skills import expressions
from skills.calls.access import still_acts_for
from skills.calls.actions import action_of
from skills.calls.models import COMPANIONS, Call, Entrance, Mode, workflows_around
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.drafts import check_may_author
from skills.catalog.grants import in_any, may_call, may_not_act_for, overruling, scope_of
from skills.catalog.models import Skill, ValueList
from skills.catalog.references import Destination, destination_of
from skills.catalog.releases.safeguards import breaks_limits

# Higher layers add to this. Each may refuse a call that is switched on here.
SWITCHES: list[Callable[[Call], None]] = []


class Checklist(list[dict[str, Any]]):
    """Each check's result, for the log."""

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        self.append(entry := {"check": name, "passed": False})
        yield
        entry["passed"] = True


def check_layers(call: Call, destination: Destination, checklist: Checklist) -> None:
    with checklist.checking("permission"):
        _check_permission(call, destination)
    with checklist.checking("switches"):
        _check_switches(call, destination)
    with checklist.checking("schema"):
        _check_arguments(call)
        action_of(call).request(call, destination)  # refuses arguments that cannot make one
    with checklist.checking("rules"):
        _check_rules(call, call.definition)
        if newer := newer_terms(call):
            _check_newer_terms(call, newer)


def newer_terms(call: Call) -> SkillDefinition | None:
    """A call keeps its version while it waits, but must also fit what was tightened meanwhile."""
    if not (call.skill and call.version):
        return None
    return overruling(call.agent, call.skill, call.version)


def _check_newer_terms(call: Call, newer: SkillDefinition) -> None:
    if not in_any(call.requester, newer.allowed_groups):
        words = {"skill": newer.name, "groups": ", ".join(newer.allowed_groups)}
        raise _forbidden(_("%(skill)s may be used only for members of %(groups)s.") % words)
    if breaks_limits(newer, call.definition, call.arguments):
        raise _forbidden(_("The live version would refuse these arguments."))
    _check_rules(call, newer)


def rule_names(call: Call, skill: SkillDefinition | None = None) -> expressions.Names:
    """What rules, tiers and the summary can read."""
    lists, person = _lists_read_by(skill or call.definition), call.requester
    return {
        "args": call.arguments,
        "lists": {entry.name: expressions.ListValues(entry.definition.values) for entry in lists},
        "today": timezone.localdate(timezone=timezone.get_default_timezone()).isoformat(),
        "caller": {
            "agent": call.agent.name if call.agent else "",
            "user": person.username if person else "",
            "groups": sorted(person.group_names) if person else [],
        },
    }


def _lists_read_by(skill: SkillDefinition) -> list[ValueList]:
    """Those that it names, or all of them if it picks one as it goes: lists[args.team]."""
    templates = [skill.approval.summary, *(rule.message for rule in skill.rules)]
    conditions = [*(it.when for it in skill.approval.tiers), *(it.require for it in skill.rules)]
    named: set[str] = set()
    for expression in (*conditions, *expressions.inside(templates)):
        if (names := expressions.fields_read(expression, "lists")) is None:
            return list(ValueList.objects.all())
        named |= names
    return list(filter(None, map(ValueList.named, named)))


def _check_permission(call: Call, destination: Destination) -> None:
    skill, person = call.definition, call.requester
    words = {"skill": skill.name, "groups": ", ".join(skill.allowed_groups)}
    if call.is_live:
        _check_agent(call, destination)
    elif call.requester or call.mode == Mode.TRY:  # the operator's evaluation is for nobody
        _check_author(call)
    if call.key and call.key.revoked_at:
        raise _forbidden(_("The key that asked for this call has been revoked."))
    if call.key and call.key.has_expired:
        raise _forbidden(_("The key that asked for this call has expired."))
    if person and not person.has_access:
        raise _forbidden(_("The person this call is for is no longer active."))
    is_never_sent = call.mode == Mode.EVALUATION and skill.risk != "low" and not call.is_workflow
    if not (in_any(person, skill.allowed_groups) or is_never_sent):
        raise _forbidden(_("%(skill)s may be used only for members of %(groups)s.") % words)
    group = skill.approval.reviewers
    if group and skill.risk != "low" and not Group.objects.filter(name=group).exists():
        message = _("Nobody could review this: the reviewer group %s does not exist.")
        raise _forbidden(message % group)
    # A connection's reads, or a companion's risk, may have changed since this was published.
    if skill.risk == "low" and destination.is_write and not call.is_workflow:
        raise _forbidden(_("%(skill)s now counts as a write, so it cannot be low risk.") % words)
    began_as_a_read = not all(it.is_write for it in (call, *workflows_around(call)))
    if destination.is_write and began_as_a_read and (call.is_live or not _is_walked(call)):
        raise _forbidden(_("%(skill)s was accepted as a read, but now counts as a write.") % words)
    if call.entrance in (Entrance.PREVIEW, Entrance.CHECK) and (
        skill.risk != "low" or call.is_workflow
    ):
        raise _forbidden(_("%(skill)s is no longer a low-risk read.") % words)


def _is_walked(call: Call) -> bool:
    return call.is_workflow or call.entrance == Entrance.STEP


def _check_agent(call: Call, destination: Destination) -> None:
    agent, person = call.agent, call.requester
    assert agent
    # Granting a workflow grants its steps, for as long as the grant stands.
    granted = [call, *workflows_around(call)][-1]
    assert granted.version
    words = {"agent": agent.name, "skill": granted.skill_name}
    destination = destination if granted is call else destination_of(granted.definition)
    if granted.entrance not in COMPANIONS and not may_call(agent, granted.version, destination):
        raise _forbidden(_("The agent %(agent)s may not use %(skill)s.") % words)
    if not scope_of(call.key).covers(granted.skill_name, is_write=destination.is_write):
        raise _forbidden(_("This key's scope does not cover %(skill)s.") % words)
    is_named = call.key and call.key.agent_id
    if person and is_named and not still_acts_for(agent, person, granted.id, granted.run_id):
        raise may_not_act_for(agent)


def _check_author(call: Call) -> None:
    """A try has no agent. It reaches only what its author could write a skill for."""
    if not (call.requester and call.requester.has_role(Role.AUTHOR)):
        raise _forbidden(_("Only an author can try a draft."))
    try:
        check_may_author(call.requester, call.definition)
    except Invalid as invalid:
        raise _forbidden(invalid.problems[0].message) from None


def _check_switches(call: Call, destination: Destination) -> None:
    assert call.skill
    if destination.problem:
        raise Refused("unavailable", destination.problem)
    # A skill is paused in order to mend it, so its draft can still be tried.
    if call.skill.paused and not call.draft:
        if heir := call.skill.successor:
            words = {"skill": call.skill.name, "heir": heir.name}
            raise Refused("paused", _("The skill %(skill)s is retired. Use %(heir)s.") % words)
        raise Refused("paused", _("The skill %s is paused.") % call.skill.name)
    for workflow in workflows_around(call):
        if not workflow.draft and Skill.objects.filter(pk=workflow.skill_id, paused=True).exists():
            raise Refused("paused", _("The skill %s is paused.") % workflow.skill_name)
    # People can still look into, and undo, what a paused agent did.
    if call.agent and call.agent.paused and call.entrance not in COMPANIONS:
        raise Refused("paused", _("The agent %s is paused.") % call.agent.name)
    for check in SWITCHES:
        check(call)


def _check_arguments(call: Call) -> None:
    skill, arguments = call.definition, call.arguments
    if not isinstance(arguments, dict):
        problems = [_("the arguments must be one complete JSON object")]
    elif any(jsontext.SURROGATE.search(str(leaf)) for leaf in jsontext.leaves(arguments)):
        problems = [_("the arguments hold half of a Unicode character")]
    else:
        problems = skill.input.problems(arguments)
    if problems:
        raise Refused("invalid_arguments", "; ".join(problems) + ".")


def _check_rules(call: Call, skill: SkillDefinition) -> None:
    if not (rules := skill.rules):
        return
    names, broken = rule_names(call, skill), []
    for rule in rules:
        message = call.render(rule.message, names)
        try:
            if not expressions.holds(rule.require, names):
                broken.append(message)
        except expressions.ExpressionError as error:
            words = {"why": error, "message": message}
            broken.append(_("A rule could not be checked, because %(why)s: %(message)s") % words)
    if broken:
        raise Refused("rule_violated", " ".join(broken))


def _forbidden(message: str) -> Refused:
    return Refused("forbidden", message)
