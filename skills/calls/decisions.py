"""Deciding a call: refuse it, ask people, or send it.

`decide` is pure. It judges live calls, tries and evaluations when they are proposed, a waiting call
when it is edited or shown, and an approved one just before it is sent.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone

from accounts.roles import Role
from approvals.lifecycle import Terms
from audit.masking import Mask
from countersign import jsontext
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills import expressions
from skills.calls.access import still_acts_for
from skills.calls.actions import action_of
from skills.calls.actions.paging import check_cursor
from skills.calls.models import COMPANIONS, LOOKUPS, Call, Entrance, Mode, workflows_around
from skills.calls.origins import origins_of
from skills.calls.policies import policies_of
from skills.calls.sensitive import derived
from skills.catalog.definitions.parts import span
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.skill import ApprovalTerms, SkillDefinition
from skills.catalog.drafts import check_may_author
from skills.catalog.facts import why_not_a_fact
from skills.catalog.grants import as_held_by, in_any, may_call, may_not_act_for, scope_of
from skills.catalog.references import Destination, destination_of, only_for_its_caller
from skills.catalog.releases.safeguards import breaks_limits
from skills.catalog.snapshot import Snapshot, current_snapshot
from skills.catalog.teams import check_is_open_to
from skills.expressions.times import timestamp
from skills.policy.facts import UNAVAILABLE, Unread
from skills.policy.rulings import Cover, Grounds, Policy, Ruling, asks_people, cover_for, rule_on

# Higher layers add to this. Each may refuse a call that is switched on here.
SWITCHES: list[Callable[[Call], None]] = []


class Checklist(list[dict[str, Any]]):
    """Each check's result, for the log."""

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        self.append(entry := {"check": name, "passed": False})
        yield
        entry["passed"] = True

    def note_passed(self, name: str) -> None:
        self.append({"check": name, "passed": True})


@dataclass(frozen=True)
class Context:
    """All that a decision may read, besides the call."""

    snapshot: Snapshot
    now: datetime
    may_act_for_requester: bool = True
    switched_off: Refused | None = None  # by one of SWITCHES
    grounds: Grounds = field(default_factory=Grounds)  # which `enforcement` reads


def context_of(call: Call, snapshot: Snapshot | None = None) -> Context:
    """Do the reading that `decide` must not. For most calls, a snapshot leaves none to do."""
    snapshot = snapshot or current_snapshot()
    outermost = [call, *workflows_around(call)][-1]
    key, may_act, switched_off = call.key, True, None
    if person := call.requester:
        person.group_names  # noqa: B018  # loads them
        if call.is_live and key and key.agent_id:
            agent = snapshot.rows.get(call.agent_id or "") or call.agent
            assert agent
            may_act = still_acts_for(as_held_by(key, agent), person, outermost.id, outermost.run_id)
    try:
        for check in SWITCHES:
            check(call)
    except Refused as refusal:
        switched_off = refusal
    return Context(snapshot, timezone.now(), may_act, switched_off)


@dataclass
class Decision:
    """Refuse if it has a `refusal`, ask people if it has `terms`, and otherwise send."""

    destination: Destination
    checks: Checklist = field(default_factory=Checklist)
    mask: Mask = field(default_factory=Mask)  # the call's, and what rules' messages made of it
    refusal: Refused | None = None
    request: dict[str, Any] | None = None  # with no secret
    quorum: int = 1
    terms: Terms | None = None
    cover: Cover = field(default_factory=Cover)  # a standing approval, in place of `terms`
    shown: dict[str, Any] = field(default_factory=dict)  # the facts and totals that decided, masked

    def enforce(self, call: Call, checklist: Checklist) -> None:
        """Give the call its mask and request, add to the checklist, and raise any refusal."""
        call.hide(self.mask)
        call.request = self.request
        checklist += self.checks
        if self.refusal:
            raise self.refusal


def decide(call: Call, context: Context) -> Decision:
    """It changes nothing and reads no database, so the same inputs give the same decision."""
    return _after(call, context, _screen, _apply_policy)


def screen(call: Call, context: Context) -> Decision:
    """The first half of `decide`. No fact is read for a call that this refuses."""
    return _after(call, context, _screen)


def _after(
    call: Call, context: Context, *stages: Callable[[Call, Context, Decision], None]
) -> Decision:
    call = _as_in(context.snapshot, call)
    decision = Decision(destination_of(call.definition, context.snapshot))
    try:
        for stage in stages:
            stage(call, context, decision)
    except Refused as refusal:
        decision.refusal = refusal
    decision.mask = call.mask
    return decision


def _screen(call: Call, context: Context, decision: Decision) -> None:
    checking, destination = decision.checks.checking, decision.destination
    with checking("permission"):
        _check_permission(call, destination, context)
    with checking("switches"):
        _check_switches(call, destination, context)
    with checking("schema"):
        _check_arguments(call)
        check_cursor(call)
        decision.request = action_of(call).request(call, destination)  # which may refuse


def _apply_policy(call: Call, context: Context, decision: Decision) -> None:
    policies, checking = policies_of(call, context.snapshot), decision.checks.checking
    rulings = _rulings(call, context, policies.binding, decision)
    with checking("rules"):
        for ruling in rulings:
            if ruling.policy is policies.newer:
                _check_newer_terms(call, ruling.policy.skill)
            _check_rules(call, ruling)
    with checking("approvers"):
        decision.quorum = max(it.quorum for it in rulings)
        decision.terms = _terms_if_asked(call, decision.quorum)
    decision.checks.pop()  # the log lists that one only where people are asked
    if tier := max(rulings, key=lambda it: it.quorum).tier:
        decision.shown["tier"] = tier.as_data()
    if decision.terms and call.definition.standing and not call.approval_id:
        asked = {"quorum": decision.quorum, "requester": call.requester_id}
        decision.cover = cover_for(rulings[0], context.grounds, **asked)  # type: ignore[arg-type]
        decision.terms = None if decision.cover.name else decision.terms
        decision.shown["passed_over"] = {
            it: str(why) for it, why in decision.cover.passed_over.items()
        }
        if decision.terms:
            names = call.definition.standing
            decision.shown["unmet"] = [it for it in names if it not in decision.cover.passed_over]


def _rulings(
    call: Call, context: Context, policies: list[Policy], decision: Decision
) -> list[Ruling]:
    """Refuses a call whose facts cannot be had, unless it breaks a rule that needs none."""
    has_conditions = any(it.skill.conditions or it.skill.facts or it.totals for it in policies)
    names, rulings = names_of(call, context) if has_conditions else {}, []
    if call.mask:  # a rule's message may spell a sensitive argument in a new way
        messages = [rule.message for it in policies for rule in it.skill.rules]
        call.hide(derived(call.mask, messages, names))
    try:
        for policy in policies:
            rulings.append(ruling := rule_on(policy, names, context.grounds))
            _note_what_decided(call, ruling, context, decision)
            if ruling.refuses:
                break
        problem = None if ruling.broken else ruling.facts.problem
    except Unread:
        problem = Refused(UNAVAILABLE, _("Its facts could not be read, so nothing was sent."))
    if any(it.skill.facts for it in policies) and (problem or not ruling.facts.problem):
        with decision.checks.checking("facts"):
            if problem:
                raise problem
    return rulings


def _note_what_decided(call: Call, ruling: Ruling, context: Context, decision: Decision) -> None:
    if not (ruling.policy.skill.facts or ruling.policy.totals):
        return
    call.hide(ruling.facts.mask.following(ruling.facts.values), ruling.facts.values)
    uses = {name: context.grounds.uses.get(it.key) for name, it in ruling.policy.totals.items()}
    shown = ruling.shown(call.mask) | {
        "uncounted": {name: it.uncounted for name, it in uses.items() if it and it.uncounted},
        "incomplete": {name: True for name, it in uses.items() if it and it.is_incomplete},
    }
    for part, values in shown.items():
        earlier = decision.shown.get(part, {})
        decision.shown[part] = earlier | values if ruling.refuses else values | earlier


def _as_in(snapshot: Snapshot, call: Call) -> Call:
    """A copy to work on, whose skill, version and agent are as the snapshot has them."""
    call = copy(call)
    call.request = None
    call.skill = snapshot.rows[call.skill_id or ""]
    if call.version_id:
        call.version = snapshot.versions[call.version_id]
    if agent := snapshot.rows.get(call.agent_id or ""):
        call.agent = agent
    return call


def _terms_if_asked(call: Call, quorum: int) -> Terms | None:
    skill = call.definition
    if not asks_people(skill, quorum):
        return None
    # The operator's evaluation is for nobody, and asks nobody.
    return terms_for(call) if call.is_live else _as_terms(call, skill.approval)


def terms_for(call: Call, terms: ApprovalTerms | None = None) -> Terms:
    terms = terms or call.definition.approval
    if terms.by == "requester" and not call.requester:
        message = _("%s is confirmed by the person it is for, so name them in on_behalf_of.")
        raise Refused("forbidden", message % call.skill_name)
    return _as_terms(call, terms)


def _as_terms(call: Call, terms: ApprovalTerms) -> Terms:
    expires_after = span(terms.expires_after)
    return Terms(
        expires_after=expires_after,
        remind_after=span(terms.remind_after) if terms.remind_after else expires_after / 2,
        group=terms.reviewers or call.reviewers,
        by_requester=terms.by == "requester",
        escalation_group=terms.escalate.to if terms.escalate else "",
        escalate_after=span(terms.escalate.after) if terms.escalate else None,
    )


def _check_newer_terms(call: Call, newer: SkillDefinition) -> None:
    if not in_any(call.requester, newer.allowed_groups):
        words = {"skill": newer.name, "groups": ", ".join(newer.allowed_groups)}
        raise _forbidden(_("%(skill)s may be used only for members of %(groups)s.") % words)
    if breaks_limits(newer, call.definition, call.arguments):
        raise _forbidden(_("The live version would refuse these arguments."))


def names_of(call: Call, context: Context) -> expressions.Names:
    """What a policy can read of a call, besides its facts and totals."""
    lists, person = context.snapshot.lists, call.requester
    policies = policies_of(call, context.snapshot)
    read = [it.lists_read for it in policies.binding]
    named = lists.keys() if None in read else lists.keys() & {n for it in read for n in it or ()}
    return {
        "args": call.arguments,
        "origins": origins_of(call, call.arguments) if policies.read_origins else {},
        "lists": {name: expressions.ListValues(lists[name].definition.values) for name in named},
        "now": timestamp(context.now.isoformat()),
        "today": timezone.localdate(context.now, timezone.get_default_timezone()).isoformat(),
        "caller": {
            "agent": call.agent.name if call.agent else "",
            "user": person.username if person else "",
            "groups": sorted(person.group_names) if person else [],
        },
    }


def _check_permission(call: Call, destination: Destination, context: Context) -> None:
    skill, person = call.definition, call.requester
    words = {"skill": skill.name, "groups": ", ".join(skill.allowed_groups)}
    if call.is_live:
        _check_agent(call, destination, context)
    elif call.requester or call.mode == Mode.TRY:  # the operator's evaluation is for nobody
        _check_author(call, context.snapshot)
    if call.key and call.key.revoked_at:
        if call.key.requester_id:
            raise _forbidden(_("The client that asked for this call has been disconnected."))
        raise _forbidden(_("The key that asked for this call has been revoked."))
    if call.key and call.key.expires_at and call.key.expires_at <= context.now:
        raise _forbidden(_("The key that asked for this call has expired."))
    if person and not person.has_access:
        raise _forbidden(_("The person this call is for is no longer active."))
    is_never_sent = call.mode == Mode.EVALUATION and skill.risk != "low" and not call.is_workflow
    if not (in_any(person, skill.allowed_groups) or is_never_sent):
        raise _forbidden(_("%(skill)s may be used only for members of %(groups)s.") % words)
    group = skill.approval.reviewers or call.reviewers
    if group and skill.risk != "low" and group not in context.snapshot.groups:
        message = _("Nobody could review this: the reviewer group %s does not exist.")
        raise _forbidden(message % group)
    # A connection's reads, or a companion's risk, may have changed since this was published.
    if skill.risk == "low" and destination.is_write and not call.is_workflow:
        raise _forbidden(_("%(skill)s now counts as a write, so it cannot be low risk.") % words)
    began_as_a_read = not all(it.is_write for it in (call, *workflows_around(call)))
    if destination.is_write and began_as_a_read and (call.is_live or not _is_walked(call)):
        raise _forbidden(_("%(skill)s was accepted as a read, but now counts as a write.") % words)
    if call.entrance in LOOKUPS and (skill.risk != "low" or call.is_workflow):
        raise _forbidden(_("%(skill)s is no longer a low-risk read.") % words)
    is_from_a_client = call.key and call.key.requester_id  # whose token cannot reach `claim`
    if skill.action.caller and call.is_live and (is_from_a_client or not call.is_from_outside):
        raise _forbidden(only_for_its_caller(skill))
    if call.entrance == Entrance.FACT and (why := why_not_a_fact(skill, is_write=call.is_write)):
        raise _forbidden(why)


def _is_walked(call: Call) -> bool:
    return call.is_workflow or call.entrance == Entrance.STEP


def _check_agent(call: Call, destination: Destination, context: Context) -> None:
    agent, snapshot = call.agent, context.snapshot
    assert agent
    # Granting a workflow grants its steps, for as long as the grant stands.
    granted = [call, *workflows_around(call)][-1]
    version = snapshot.versions[granted.version_id or ""]
    words = {"agent": agent.name, "skill": granted.skill_name}
    destination = destination if granted is call else destination_of(version.definition, snapshot)
    if granted.entrance not in COMPANIONS and not may_call(agent, version, destination):
        raise _forbidden(_("The agent %(agent)s may not use %(skill)s.") % words)
    if not scope_of(call.key).covers(granted.skill_name, is_write=destination.is_write):
        raise _forbidden(_("This key's scope does not cover %(skill)s.") % words)
    if not context.may_act_for_requester:
        raise may_not_act_for(as_held_by(call.key, agent))


def _check_author(call: Call, snapshot: Snapshot) -> None:
    """A try has no agent. It reaches only what its author could write a skill for."""
    if not (call.requester and call.requester.has_role(Role.AUTHOR)):
        raise _forbidden(_("Only an author can try a draft."))
    if call.draft and call.skill:  # and not for its steps or facts, which may be another team's
        check_is_open_to(call.requester, call.skill)
    try:
        check_may_author(call.requester, call.definition, snapshot)
    except Invalid as invalid:
        raise _forbidden(invalid.problems[0].message) from None


def _check_switches(call: Call, destination: Destination, context: Context) -> None:
    assert call.skill
    rows = context.snapshot.rows
    if destination.problem:
        raise Refused("unavailable", destination.problem)
    # A skill is paused in order to mend it, so its draft can still be tried.
    if call.skill.paused and not call.draft:
        if heir := rows.get(call.skill.successor_id or ""):
            words = {"skill": call.skill.name, "heir": heir.name}
            raise Refused("paused", _("The skill %(skill)s is retired. Use %(heir)s.") % words)
        raise Refused("paused", _("The skill %s is paused.") % call.skill.name)
    for workflow in workflows_around(call):
        if not workflow.draft and rows[workflow.skill_id or ""].paused:
            raise Refused("paused", _("The skill %s is paused.") % workflow.skill_name)
    # People can still look into, and undo, what a paused agent did.
    if call.agent and call.agent.paused and call.entrance not in COMPANIONS:
        raise Refused("paused", _("The agent %s is paused.") % call.agent.name)
    if context.switched_off:
        raise context.switched_off


def _check_arguments(call: Call) -> None:
    skill, arguments = call.definition, call.arguments
    if not isinstance(arguments, dict):
        problems = [_("the arguments must be one complete JSON object")]
    elif any(jsontext.SURROGATE.search(str(leaf)) for leaf in jsontext.leaves(arguments)):
        problems = [_("the arguments hold half of a Unicode character")]
    else:
        problems = skill.input.problems(arguments)
    if problems:
        raise Refused("invalid_arguments", _("%s.") % _("; ").join(problems))


def _check_rules(call: Call, ruling: Ruling) -> None:
    """The caller reads these messages, so they are filled in from facts that are masked."""
    if not ruling.refuses:
        return
    names, said = {**ruling.names, **ruling.shown(call.mask)}, []
    hide = (ruling.facts.mask | Mask(call.mask.names).learning(ruling.facts.values)).hide_text
    for rule, error in ruling.broken:
        message = call.render(rule.message, names)
        words = {"why": hide(str(error)), "message": message}
        unchecked = _("A rule could not be checked, because %(why)s: %(message)s") % words
        said.append(unchecked if error else message)
    if ruling.problem and not said:
        raise Refused(ruling.problem.code, hide(ruling.problem.message))
    raise Refused("rule_violated", joined(*said))


def _forbidden(message: str) -> Refused:
    return Refused("forbidden", message)
