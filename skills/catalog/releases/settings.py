"""A skill's settings in words, each with its numbers. Its policy is in `policy_changes`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from audit.masking import MASK
from countersign import jsontext
from countersign.messages import gettext as _
from countersign.messages import joined, pgettext
from skills import expressions
from skills.catalog.conditions.fields import spelt_out
from skills.catalog.conditions.sentences import Sentences, window
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.parts import Part
from skills.catalog.definitions.schemas import REVIEWER_ONLY, WORDING, walk
from skills.catalog.definitions.skill import Companion, SkillDefinition, fields_of, items_of
from skills.catalog.definitions.workflow import Step
from skills.catalog.references import destination_of
from skills.catalog.workflows.members import Members
from skills.expressions import Node

AS_IN_THE_EDITOR = str.maketrans("{}", "[]")
INNER = ("properties", "items", "$defs", "definitions")
SHAPE = {"type", "required", *INNER}  # which the contract's own sentences cover


@dataclass(frozen=True)
class Setting:
    label: str
    value: str  # empty if it is not set
    data: Any  # what counts as a change: the value also follows titles, and may hide some things
    is_safeguard: bool = True

    def saying(self, value: str) -> str:
        return self.label + pgettext("colon", ": ") + value


def settings_of(skill: SkillDefinition, members: Members) -> dict[object, Setting]:
    """By a key that is the same in two versions of the skill."""
    words = Sentences(skill, members)
    plain = (*_identity(skill), *_approval(skill, words), *_guards(skill, words), *_action(skill))
    found: dict[object, Setting] = {it.label: it for it in plain}
    for root, schema in {"args": skill.parameters, "result": skill.returns or {}}.items():
        found |= dict(_limits(skill, schema, (root,), "", is_required=False))
    for step in skill.action.workflow.every_step if skill.action.workflow else ():
        for setting in _of_step(skill, step, words):
            found["step", step.id] = setting
    return found


def _quoted(label: str, value: str, *, is_safeguard: bool = True) -> Setting:
    return Setting(label, value, str.__str__(value), is_safeguard)


def _lasting(label: str, duration: str) -> Setting:
    return Setting(label, duration and window(duration), duration)


def _identity(skill: SkillDefinition) -> Iterator[Setting]:
    risks = {"low": _("low"), "medium": _("medium"), "high": _("high")}
    action, http = skill.action, skill.action.http
    yield _quoted(_("Title"), skill.title, is_safeguard=False)
    yield _quoted(_("Domain"), skill.domain, is_safeguard=False)
    yield _quoted(_("Team"), skill.team)
    yield _quoted(_("Risk"), risks[skill.risk])
    yield _quoted(_("Reaches"), destination_of(skill).name)
    request = f"{http.method} {http.path.translate(AS_IN_THE_EDITOR)}" if http else ""
    yield _quoted(_("Request"), request)
    yield _quoted(_("Tool"), action.mcp.tool if action.mcp else "")
    caller = action.caller
    yield _lasting(_("The agent reports within"), caller.report_within if caller else "")
    yield _quoted(_("Only for"), ", ".join(skill.allowed_groups))


def _approval(skill: SkillDefinition, words: Sentences) -> Iterator[Setting]:
    terms, asks = skill.approval, skill.may_ask_people
    reviewers = skill.reviewers or (_("any reviewer") if asks else "")
    is_own = terms.by == "requester"
    yield _quoted(_("Approved by"), _("the requester") if is_own else reviewers)
    yield _quoted(_("Reviewers"), skill.reviewers if is_own else "")
    tiers = (
        _("%(count)d if %(condition)s")
        % {"count": it.quorum, "condition": words.condition(it.when)}
        for it in terms.tiers
    )
    is_voted_on = skill.risk == "high" or terms.quorum > 1 or bool(terms.tiers)
    needed = str(terms.quorum) if is_voted_on else ""
    if terms.tiers:
        needed = joined(needed, _("(%s)") % joined(*tiers, by=_("; ")))
    yield Setting(_("Approvers needed"), needed, [is_voted_on, terms.quorum, _data(terms.tiers)])
    yield _naming(_("Reviewers may lower"), terms.may_lower, words)
    yield _quoted(_("Decided only in"), _("the console") if terms.console_only else "")
    yield _lasting(_("Approval expires after"), terms.expires_after if asks else "")
    yield _lasting(_("Reminder after"), terms.remind_after or "")
    up = terms.escalate
    to = _("%(to)s, after %(after)s") % {"to": up.to, "after": window(up.after)} if up else ""
    yield Setting(_("Escalates to"), to, _data(up))
    yield Setting(_("Reviewers read"), words.text(terms.summary), terms.summary)
    objects = skill.object_names if skill.risk != "low" else ()
    yield _naming(_("Earlier calls are found by"), objects, words)


def _naming(label: str, names: tuple[str, ...], words: Sentences) -> Setting:
    return Setting(label, ", ".join(words.label(("args", it)) for it in names), list(names))


def _guards(skill: SkillDefinition, words: Sentences) -> Iterator[Setting]:
    def calling(companion: Companion | None) -> str:
        if not companion:
            return ""
        given = (f"{name} = " + _template(it, words) for name, it in companion.arguments.items())
        inputs = joined(*given, by=", ")
        return companion.skill + " (" + inputs + ")" if inputs else companion.skill

    limit, check = skill.rate_limit, skill.check
    rate = limit and {"calls": limit.calls, "time": window(limit.per)}
    said = _("at most %(calls)d in %(time)s") % rate if rate else ""
    yield Setting(_("Rate limit"), said, _data(limit))
    hidden = sorted(skill.sensitive)
    yield Setting(_("Sensitive fields"), ", ".join(_titled(it, skill) for it in hidden), hidden)
    yield Setting(_("Previewed by"), calling(skill.preview), _data(skill.preview))
    yield Setting(_("Undone by"), calling(skill.undo), _data(skill.undo))
    done = _("done if %s") % _on_a_reply(check.done_when) if check and check.done_when else ""
    yield Setting(_("Checked by"), joined(calling(check), done, by=", "), _data(check))
    yield _quoted(_("Declared errors"), ", ".join(sorted(skill.errors)))


def _titled(name: str, skill: SkillDefinition) -> str:
    """A sensitive name, after the title of the first field that has it."""
    nodes = (node for it in (skill.parameters, skill.returns) for _path, node in walk(it))
    title = next(filter(None, (fields_of(it).get(name, {}).get("title") for it in nodes)), "")
    return f"{title} ({name})" if title else name


def _on_a_reply(condition: str) -> str:
    """In words, if it is a field and its value, as the form writes it."""
    match expressions.tree_of(condition):
        case Node("==", _value, (left, right)):
            root, _dot, field = expressions.dotted(left).partition(".")
            if root == "result" and field and (value := expressions.constant_of(right)) is not None:
                words = {"field": field, "value": jsontext.dumps(value)}
                return _("the reply's %(field)s is %(value)s") % words
    return condition


def _template(template: Any, words: Sentences) -> str:
    if template == "${call.id}":
        return "[" + _("Call ID") + "]"
    return words.text(template) if isinstance(template, str) else jsontext.as_text(template)


def _action(skill: SkillDefinition) -> Iterator[Setting]:
    remote, http = skill.action.remote, skill.action.http
    success = remote.success_when if remote else ""
    yield Setting(_("Counts as success if"), _on_a_reply(success), success)
    yield _quoted(_("May hold slashes"), ", ".join(http.allow_separators) if http else "")
    said = ""
    if follow := http and http.follow:
        said = joined(
            _("every %(every)s, for up to %(within)s")
            % {"every": window(follow.every), "within": window(follow.within)},
            _("done if %s") % _on_a_reply(follow.done_when),
            follow.failed_when and _("failed if %s") % _on_a_reply(follow.failed_when),
            follow.address,
            by=", ",
        )
    yield Setting(_("Its job is followed"), said, _data(follow))


def _of_step(skill: SkillDefinition, step: Step, words: Sentences) -> Iterator[Setting]:
    terms = skill.approval
    if own := step.confirm:
        reviewers = own.reviewers or skill.reviewers
        is_own = (own.by or terms.by) == "requester"
        who = _("the requester") if is_own else reviewers or _("any reviewer")
        time = own.expires_after or terms.expires_after
        said = joined(
            _("by %(who)s, within %(time)s") % {"who": who, "time": window(time)},
            step.condition and _("only if %s") % words.condition(step.condition),
            _("even a refusal lets it go on") if step.on_failure == "continue" else "",
            by=", ",
        )
        data = [who, time, step.condition, step.on_failure]
        yield Setting(_("“%s” is confirmed") % step.label, said, data)
    elif step.repeat:
        yield _quoted(_("Most rounds of “%s”") % step.label, str(step.repeat.max))
    elif step.agent:
        yield _quoted(_("The agent in “%s” may use") % step.label, ", ".join(step.agent.skills))


def _limits(
    skill: SkillDefinition, schema: Schema, at: tuple[str, ...], name: str, *, is_required: bool
) -> Iterator[tuple[object, Setting]]:
    """Those of this schema, and of each one inside it."""
    limits = {
        keyword: limit
        for keyword, limit in schema.items()
        if keyword not in WORDING | SHAPE and (keyword == REVIEWER_ONLY or keyword[:2] != "x-")
    }
    is_secret = not set(at).isdisjoint(skill.sensitive)
    said = [_("required")] if is_required else []
    said += [_limit(keyword, limit, is_secret=is_secret) for keyword, limit in limits.items()]
    label = _("Limits on %s") % (name or _("the input"))
    if at[0] == "result":
        label = _("Checked in the reply, %s") % name if name else _("Checked in the reply")
    data = [is_required, jsontext.canonical(limits)] if said else None
    yield at, Setting(label, joined(*said, by=", "), data)
    shared = {key: it for part in INNER[2:] for key, it in schema.get(part, {}).items()}
    for key, inner in (shared | fields_of(schema)).items():
        if isinstance(inner, dict):
            own = joined(name, str(inner.get("title") or spelt_out(key)), by=" › ")
            needed = key in schema.get("required", [])
            yield from _limits(skill, inner, (*at, key), own, is_required=needed)
    if items := items_of(schema):
        each = name if fields_of(items) else _("each item of %s") % name
        yield from _limits(skill, items, (*at, "[]"), each, is_required=False)


def _limit(keyword: str, limit: Any, *, is_secret: bool) -> str:
    flags = {
        REVIEWER_ONLY: _("only for the reviewer, not sent"),
        "uniqueItems": _("no item twice"),
    }
    if keyword in flags:
        return flags[keyword] if limit else ""
    if keyword in ("additionalProperties", "unevaluatedProperties") and isinstance(limit, bool):
        return _("other fields allowed") if limit else _("no other fields")
    phrases = {
        "enum": _("one of (%s)"),
        "const": _("exactly %s"),
        "default": _("by default %s"),
        "minimum": _("at least %s"),
        "maximum": _("at most %s"),
        "exclusiveMinimum": _("more than %s"),
        "exclusiveMaximum": _("less than %s"),
        "multipleOf": _("a multiple of %s"),
        "minLength": _("at least %s characters"),
        "maxLength": _("at most %s characters"),
        "minItems": _("at least %s items"),
        "maxItems": _("at most %s items"),
        "pattern": _("matching %s"),
        "format": _("a valid %s"),
    }
    text = ", ".join(map(jsontext.as_text, limit if keyword == "enum" else [limit]))
    if is_secret and keyword in ("enum", "const", "default"):
        text = MASK
    return phrases[keyword] % text if keyword in phrases else f"{keyword} {text}"


def _data(value: Any) -> Any:
    if isinstance(value, tuple):
        return [*map(_data, value)]
    return value.as_data() if isinstance(value, Part) else value
