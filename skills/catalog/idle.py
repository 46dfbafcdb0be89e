"""Finding settings that could never take effect, and so promise a safeguard that is not there.

These checks run on saving and publishing, not on parsing, so stored definitions always open.
"""

from collections import Counter
from collections.abc import Iterator

from countersign.messages import gettext as _
from skills.catalog.definitions.actions import FORM, JSON, MULTIPART, HttpAction
from skills.catalog.definitions.contracts import Schema
from skills.catalog.definitions.formats import CHECKS
from skills.catalog.definitions.parts import span
from skills.catalog.definitions.problems import Path, Problem, suggesting
from skills.catalog.definitions.schemas import types_of, walk
from skills.catalog.definitions.setup import AgentDefinition, ConnectionDefinition
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.workflow import placed
from skills.catalog.references import destination_of
from skills.catalog.unsent import idle_marks

# OpenAPI's formats, which only describe how a value is stored.
DESCRIBING_FORMATS = {"int32", "int64", "float", "double", "byte", "binary", "password"}
OF_A_VOTE = ("quorum", "may_lower")
# These apply to a confirm step too.
OF_ANY_QUESTION = ("by", "expires_after", "remind_after", "escalate", "console_only")


def idle_problems(skill: SkillDefinition, *, is_finished: bool) -> Iterator[Problem]:
    """Settings with no effect. An unfinished workflow may keep those that a new step could use."""
    yield from _approval_problems(skill, is_finished)
    yield from _confirm_problems(skill)
    yield from _repeat_problems(skill)
    yield from _outcome_problems(skill)
    yield from _schema_problems(skill)
    yield from idle_marks(skill)
    if skill.action.http:
        yield from _request_problems(skill, skill.action.http)
        yield from _overruled_problems(skill, skill.action.http)


def _approval_problems(skill: SkillDefinition, is_finished: bool) -> Iterator[Problem]:
    terms, given = skill.approval, skill.approval.as_data()
    never_waits = _("Only a high-risk skill waits for approval. Remove this, or raise the risk.")
    if skill.risk != "high":
        may_confirm = skill.confirm_steps or (skill.action.workflow and not is_finished)
        for key in OF_A_VOTE if may_confirm else (*OF_A_VOTE, *OF_ANY_QUESTION):
            if key in given:
                yield Problem(("approval", key), never_waits)
        if skill.preview:
            yield Problem(("preview",), never_waits)
    elif terms.by == "requester" and terms.may_lower:
        message = _("The requester decides alone, and may edit anything. Leave this out.")
        yield Problem(("approval", "may_lower"), message)
    if terms.standing and skill.risk != "high":
        yield Problem(("approval", "standing"), never_waits)
    elif terms.standing and terms.by == "requester":
        message = _("Nobody can confirm in advance for the requester. Leave this out.")
        yield Problem(("approval", "standing"), message)
    for index, tier in enumerate(terms.tiers):
        if skill.risk != "high":
            yield Problem(("approval", "tiers", index), never_waits)
        elif tier.quorum < max(terms.quorum, 2):
            message = _("Every call needs %d already, so this adds no approver.")
            yield Problem(("approval", "tiers", index, "quorum"), message % terms.quorum)


def _confirm_problems(skill: SkillDefinition) -> Iterator[Problem]:
    terms, steps = skill.approval, skill.action.workflow.steps if skill.action.workflow else ()
    asked = []
    for at, step in placed(steps, ("action", "workflow", "steps")):
        if not (own := step.confirm):
            continue
        is_own_request = (own.by or terms.by) == "requester"
        asked.append((is_own_request, span(own.expires_after or terms.expires_after)))
        if is_own_request and own.reviewers:
            field = ("confirm", "reviewers")
            message = _("The requester confirms this, so no reviewer is asked.")
            yield Problem((*at, *field), message, step.id, field)
    if skill.risk == "high" or not asked:
        return
    message = _("No confirm step waits this long for such an answer.")
    if terms.remind_after and all(lasts <= span(terms.remind_after) for _own, lasts in asked):
        yield Problem(("approval", "remind_after"), message)
    if terms.escalate and all(own or lasts <= span(terms.escalate.after) for own, lasts in asked):
        yield Problem(("approval", "escalate"), message)


def _repeat_problems(skill: SkillDefinition) -> Iterator[Problem]:
    steps = skill.action.workflow.steps if skill.action.workflow else ()
    for at, step in placed(steps, ("action", "workflow", "steps")):
        if step.repeat and step.repeat.wait and step.repeat.max == 1:
            field = ("repeat", "wait")
            yield Problem((*at, *field), _("With one round, it never waits."), step.id, field)


def _outcome_problems(skill: SkillDefinition) -> Iterator[Problem]:
    has_backend = bool(skill.action.remote or skill.action.python or skill.action.caller)
    is_write = has_backend and destination_of(skill).is_write
    if skill.check and not is_write:
        message = _("Only a write to a backend can have an unknown outcome to check.")
        yield Problem(("check",), message)
    if skill.next_page and is_write:
        yield Problem(("action", skill.action.kind, "next_page"), _("Only a read has pages."))
    if (http := skill.action.http) and http.follow:
        if not is_write:
            yield Problem(("action", "http", "follow"), _("Only a write has a job to follow."))
        elif http.reply == "text":
            yield Problem(("action", "http", "follow"), _("A job's replies are read as JSON."))
    if skill.errors and not has_backend:
        yield Problem(("errors",), _("Only a backend or a plug-in answers with an error code."))
    if skill.when_empty and (is_write or not has_backend):
        message = _("Only a read from a backend or a plug-in can find nothing.")
        yield Problem(("when_empty",), message)


def _schema_problems(skill: SkillDefinition) -> Iterator[Problem]:
    nodes = [*walk(skill.parameters, ("parameters",)), *walk(skill.returns, ("returns",))]
    for at, node in nodes:
        if has_idle_format(node):
            message = _("This format checks nothing here. Use a pattern, or leave it out.")
            others = CHECKS.keys() - {node["format"]}
            yield Problem((*at, "format"), suggesting(message, node["format"], others))
    for at, _node in unfilled_defaults(skill.parameters):
        message = _("This default is never filled in. Put it on the field, under properties.")
        yield Problem(("parameters", *at, "default"), message)


def has_idle_format(node: Schema) -> bool:
    if "format" not in node or node["format"] in DESCRIBING_FORMATS:
        return False
    return node["format"] not in CHECKS or "string" not in (types_of(node) or {"string"})


def unfilled_defaults(parameters: Schema) -> list[tuple[Path, Schema]]:
    nodes = ((at, node) for at, node in walk(parameters) if "default" in node)
    return [(at, node) for at, node in nodes if not _is_a_plain_field(at)]


def _is_a_plain_field(at: Path) -> bool:
    if at[:1] == ("items",):
        return _is_a_plain_field(at[1:])
    return at[:1] == ("properties",) and (len(at) == 2 or _is_a_plain_field(at[2:]))


def _request_problems(skill: SkillDefinition, http: HttpAction) -> Iterator[Problem]:
    places = {"query": [*(http.query or ())], "body": [*(http.body or ())]}
    is_automatic = http.query is None and http.body is None
    if is_automatic:
        places[http.usual_place] = http.unplaced(skill.inputs)
    has_body = http.body is not None or (is_automatic and http.usual_place == "body")
    if http.content_type != JSON and not (has_body or http.body_from):
        yield Problem(("action", "http", "content_type"), _("This request has no body."))
    is_form = http.content_type in (FORM, MULTIPART)
    if is_form and http.body_from:
        return  # its fields may have any name
    spelt = {
        *http.placeholders,
        *http.headers,
        *places["query"],
        *(places["body"] if is_form else ()),
    }
    for name in (it for it in http.styles if it not in spelt):
        message = _("Nothing is sent as %s in the path, the query, a header or a form.")
        yield Problem(("action", "http", "styles", name), message % name)


def _overruled_problems(skill: SkillDefinition, http: HttpAction) -> Iterator[Problem]:
    connection = destination_of(skill).connection
    assert connection
    terms, message = connection.definition, _("The connection sets %s itself.")
    for name, value in http.headers.items():
        if terms.fixed_header(name) not in (None, value):
            yield Problem(("action", "http", "headers", name), message % name)
    if (key := terms.key_in_query) and key in http.in_query(skill.inputs):
        yield Problem(("action", "http", "query"), message % key)


def idle_problems_of_connection(connection: ConnectionDefinition) -> Iterator[Problem]:
    auth, tls = connection.auth, connection.tls
    if auth and connection.fixed_header(auth.header):
        yield Problem(("headers",), _("The secret is sent as %s.") % auth.header)
    addresses = connection.base_url, (auth and auth.token_url) or ""
    if not any(it.lower().startswith("https:") for it in addresses):
        for key in tls.as_data().keys() - {"key_env"}:
            yield Problem(("tls", key), _("Only an https address uses a certificate."))
    if tls.key_env and not tls.certificate:
        yield Problem(("tls", "certificate"), _("A private key needs its certificate."))


def idle_problems_of_agent(agent: AgentDefinition) -> Iterator[Problem]:
    if agent.suggestions and not agent.model:
        message = _("Only an agent with a model uses this. Remove it, or choose a model.")
        yield Problem(("suggestions",), message)
    grants = Counter(name for name, _pin in set(agent.named_skills))
    for name, pin in agent.named_skills:
        if not pin and grants[name] > 1:
            message = _("%s is also granted without a pin, so its pin limits nothing.")
            yield Problem(("skills",), message % name)
