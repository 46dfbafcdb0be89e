"""A skill's draft: locking it, saving it and adding samples. Agents never call a draft."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts.models import Person
from approvals.lifecycle import close
from approvals.models import Approval
from audit.actors import Actor
from audit.masking import Mask
from countersign import jsontext
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import gettext as _
from countersign.messages import gettext_noop, in_english
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.problems import Invalid, Path, Problem, raise_for
from skills.catalog.definitions.skill import Sample, SkillDefinition
from skills.catalog.idle import idle_problems
from skills.catalog.models import Connection, Skill
from skills.catalog.references import connection_problems, destination_of
from skills.catalog.snapshot import Snapshot
from skills.catalog.teams import check_is_open_to, check_may_name
from skills.catalog.workflows.members import Members


@transaction.atomic
def save_draft(draft: SkillDefinition, *, actor: Actor, revision: int | None = None) -> Skill:
    """Create or update a draft. `revision` is where the edit began, or 0 for a new skill."""
    raise_for(connection_problems(draft))
    raise_for(idle_problems(draft, is_finished=False))
    author = Person.objects.get(pk=actor.id) if actor.kind == "person" else None
    if author:
        check_may_author(author, draft)
    if revision == 0 and not reserve(draft.name):
        raise Invalid([Problem(("name",), _("A skill with this name exists already."))])
    skill = (revision != 0 and locked_if_any(draft.name)) or Skill(name=draft.name)
    if author:
        check_is_open_to(author, skill)
        check_may_name(author, draft.team, skill)
    if revision is not None and revision != skill.revision:
        raise Refused("conflict", _("Someone else saved this draft while you were editing it."))
    data = draft.as_data()
    if skill.revision:
        if author:
            check_may_change(author, skill)
        if jsontext.as_key(data) == jsontext.as_key(skill.data):
            return skill
        reason = gettext_noop("The draft was changed.")
        withdraw_publication(skill, reason, actor=actor, only_of_the_draft=True)
    skill.data, skill.revision = data, skill.revision + 1
    if not skill.live_id:
        skill.team = draft.team
    skill._history_user = author  # type: ignore[attr-defined]
    skill.save()
    skill.trail.record(
        "skill.saved", actor=actor, revision=skill.revision, definition=loggable(draft)
    )
    return skill


def check_may_change(author: Person, skill: Skill) -> None:
    """Refuse an author who is outside the skill's team, or may not use the connections of the live
    or candidate version, whatever the draft says."""
    check_is_open_to(author, skill)
    check_may_author(author, skill.in_force)
    if skill.candidate:
        check_may_author(author, skill.candidate.definition)


def check_may_author(
    author: Person, skill: SkillDefinition, snapshot: Snapshot | None = None
) -> None:
    """Refuse an author to whom the connection is closed. The connections of its steps and facts
    count too, as a grant of the skill lets an agent use them."""
    members, action = Members(snapshot=snapshot), skill.action
    at: Path = ("action", "workflow") if action.workflow else ("action", action.kind, "connection")
    reached = [(at, it) for it in (skill, *members.reached_by(skill))]
    for name, fact in skill.facts.items():
        reached += [(("facts", name, "skill"), it)] if (it := members.get(fact.skill)) else []
    for at, reaching in reached:
        connection = (
            destination_of(reaching, snapshot).connection if reaching.action.remote else None
        )
        groups = connection.definition.authors if connection else ()
        if not author.is_within(groups):
            message = _("Only members of %s may write skills for this connection.")
            raise Invalid([Problem(at, message % ", ".join(groups))])


def connections_open_to(author: Person) -> list[Connection]:
    return [it for it in Connection.objects.all() if author.is_within(it.definition.authors)]


def loggable(skill: SkillDefinition) -> dict[str, Any]:
    """The definition as it is logged: samples are masked, and cases and reference files, which can
    be large, are reduced to their sizes."""
    data = skill.as_data()
    if samples := data.get("samples"):
        data["samples"] = Mask(frozenset(skill.sensitive)).learning(samples).hide(samples)
    if skill.cases:
        data["cases"] = len(skill.cases)
    if skill.references:
        data["references"] = {path: len(text) for path, text in skill.references.items()}
    return data


def locked_skill(name: str) -> Skill:
    """Fetch the skill, locking its draft and versions until the transaction ends."""
    skill = locked_if_any(name)
    assert skill, "a skill is never deleted"
    return skill


def locked_if_any(name: str) -> Skill | None:
    """Like `locked_skill`, but returns None if no skill has the name."""
    list(_locked_requests(name))  # first, in the order that deciding locks them
    lock(f"skill:{name}")
    return Skill.objects.select_for_update(no_key=True).filter(name=name).first()


def reserve(name: str) -> bool:
    """Lock the name until the transaction ends, and return whether it is free."""
    lock(f"skill:{name}")
    return not Skill.objects.filter(name=name).exists()


def pending_request(skill: Skill) -> Approval | None:
    """The approval that the skill's draft, or its rollback or promotion, is waiting for."""
    return _requests(skill.name).first()


@in_english()
def withdraw_publication(
    skill: Skill, reason: str, *, actor: Actor, only_of_the_draft: bool = False
) -> None:
    for approval in _locked_requests(skill.name):
        if not (only_of_the_draft and approval.publication.target_id):
            close(approval, Approval.State.CANCELLED, actor=actor, reason=reason)


def _requests(name: str) -> QuerySet[Approval]:
    return Approval.objects.filter(publication__skill__name=name, state=Approval.State.PENDING)


def _locked_requests(name: str) -> QuerySet[Approval]:
    return _requests(name).select_for_update(of=["self"], no_key=True)


@in_english()
def keep_sample(
    skill: Skill,
    sentence: str,
    arguments: dict[str, Any],
    mask: Mask,
    *,
    actor: Actor,
    revision: int,
) -> Sample:
    """Add a sample to the draft, replacing any with the same sentence. It is masked for models."""
    draft = skill.draft
    mask = (mask | Mask(frozenset(draft.sensitive))).learning(arguments)
    data = {"user_input": mask.hide_text(sentence), "params": _params(draft, arguments, mask)}
    sample = parse(Sample, data)
    others = [it for it in draft.samples if it.user_input != sample.user_input]
    samples = [it.as_data() for it in (*others, sample)]
    save_draft(
        parse(SkillDefinition, skill.data | {"samples": samples}), actor=actor, revision=revision
    )
    return sample


def _params(draft: SkillDefinition, arguments: dict[str, Any], mask: Mask) -> dict[str, Any] | None:
    """The masked arguments that still fit the schema, or None. A sample that does not fit would
    block publishing."""
    masked = mask.hide_keys(mask.hide(arguments))
    untouched = {name: value for name, value in arguments.items() if masked.get(name) == value}
    for params in (masked, untouched):
        if not draft.problems_with(params):
            return dict(params)
    return None
