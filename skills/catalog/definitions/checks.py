"""Whether the parts of one skill's definition make sense together."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from countersign import jsontext
from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.definitions.actions import (
    FORM,
    IN_NEXT_PAGE,
    IN_SUCCESS_WHEN,
    MULTIPART,
    NEXT_PAGE,
    Follow,
    HttpAction,
    is_json,
)
from skills.catalog.definitions.headers import HEADER_NAME, is_own_header
from skills.catalog.definitions.origins import origin_problems
from skills.catalog.definitions.parts import span
from skills.catalog.definitions.problems import Path, Problem, suggesting
from skills.catalog.definitions.schemas import (
    WORDING,
    parameter_problems,
    schema_problems,
    types_of,
    walk,
)
from skills.catalog.definitions.skill import (
    LARGEST_SET,
    PLACEHOLDER,
    REFERENCE,
    PromptAction,
    SkillDefinition,
    fields_of,
)
from skills.catalog.definitions.workflow import MOST_STEPS, Step, Workflow, placed

BEFORE_SENDING = ("args", "origins", "facts", "totals", "lists", "now", "today", "caller")
IN_A_FACT_OR_TOTAL = ("args", "facts", "today", "caller")
AFTER_SENDING = ("args", "result")
IN_A_CHECK = ("args", "call", "reply", "result")
IN_A_STEP = ("args", "steps", "sent", "errors", "previous", "today")

PATH = r"/(?!/)[^\s#\\{}]*"
LARGEST_REFERENCES = 1_000_000


def skill_problems(skill: SkillDefinition) -> Iterator[Problem]:
    broken = schema_problems(skill.parameters, ("parameters",))
    broken += schema_problems(skill.returns or {}, ("returns",))
    yield from broken
    yield from _expression_problems(skill)
    yield from _policy_problems(skill)
    yield from _approval_problems(skill)
    yield from _case_problems(skill)
    if not broken:
        yield from parameter_problems(skill.parameters, ("parameters",))
        yield from _action_problems(skill)
        yield from _paging_problems(skill)
        yield from reference_problems(skill)
        yield from _naming_problems(skill)
        yield from _misspelt_parameters(skill)
        yield from origin_problems(skill)


def _expression_problems(skill: SkillDefinition) -> Iterator[Problem]:
    terms = skill.approval
    for index, rule in enumerate(skill.rules):
        yield from _condition(("rules", index, "require"), rule.require, BEFORE_SENDING)
        yield from _template(("rules", index, "message"), rule.message, BEFORE_SENDING)
    for index, tier in enumerate(terms.tiers):
        yield from _condition(("approval", "tiers", index, "when"), tier.when, BEFORE_SENDING)
    yield from _template(("approval", "summary"), terms.summary, BEFORE_SENDING)
    yield from _template(("usage_notes",), skill.usage_notes, AFTER_SENDING)
    yield from _template(("when_empty",), skill.when_empty, AFTER_SENDING)
    for role, companion in skill.companions.items():
        known = {"undo": AFTER_SENDING, "check": ("args", "call", "reply")}.get(role, ("args",))
        yield from _template((role, "with"), companion.arguments, known)
    if skill.check:
        yield from _condition(("check", "done_when"), skill.check.done_when, IN_A_CHECK)
        yield from _template(("check", "result"), skill.check.result, IN_A_CHECK)


def _policy_problems(skill: SkillDefinition) -> Iterator[Problem]:
    for name, fact in skill.facts.items():
        known = (*IN_A_FACT_OR_TOTAL, "item") if fact.each else IN_A_FACT_OR_TOTAL
        yield from _condition(("facts", name, "each"), fact.each, IN_A_FACT_OR_TOTAL)
        yield from _template(("facts", name, "with"), fact.arguments, known)
    for name, total in skill.totals.items():
        yield from _condition(("totals", name, "sum"), total.sum, IN_A_FACT_OR_TOTAL)
        yield from _condition(("totals", name, "by"), total.by, IN_A_FACT_OR_TOTAL)
    for index, terms in enumerate(skill.approval.standing):
        at = ("approval", "standing", index)
        yield from _condition((*at, "when"), terms.when, BEFORE_SENDING)
        if terms.sum:
            yield from _condition((*at, "sum", "of"), terms.sum.of, IN_A_FACT_OR_TOTAL)
        if skill.standing[terms.name] is not terms:
            yield Problem((*at, "name"), _("Another standing approval has this name."))
    with suppress(expressions.ExpressionError):  # an unclosed ${ is reported where it stands
        for where, code in skill.policy_expressions:
            yield from dict.fromkeys(_unknown_facts_and_totals(skill, where, code))


def _unknown_facts_and_totals(skill: SkillDefinition, at: Path, code: str) -> Iterator[Problem]:
    facts = [*skill.facts]
    earlier = facts[: facts.index(str(at[1]))] if at[0] == "facts" else facts
    for read in expressions.references_in(expressions.tree_of(code)):
        if read.root not in ("facts", "totals"):
            continue
        if not read.path:
            yield Problem(at, _("Name the one to read, as in %s.NAME.") % read.root)
        elif read.root == "totals" and (name := read.path[0]) not in skill.totals:
            message = _("There is no total named %s.") % name
            yield Problem(at, suggesting(message, name, skill.totals))
        elif read.root == "facts" and (name := read.path[0]) not in facts:
            yield Problem(at, suggesting(_("There is no fact named %s.") % name, name, facts))
        elif read.root == "facts" and read.path[0] not in earlier:
            yield Problem(at, _("The fact %s does not come before this one.") % read.path[0])


def _condition(at: Path, expression: str, known: tuple[str, ...]) -> Iterator[Problem]:
    return _syntax_problems(at, [expression] if expression else [], known)


def _template(at: Path, template: Any, known: tuple[str, ...]) -> Iterator[Problem]:
    return _syntax_problems(at, expressions.inside(template), known)


def _syntax_problems(at: Path, sources: Iterable[str], known: tuple[str, ...]) -> Iterator[Problem]:
    try:
        for expression in sources:
            expressions.check(expression, known)
    except expressions.ExpressionError as error:
        yield Problem(at, _("The expression cannot be used: %s.") % error)


def _approval_problems(skill: SkillDefinition) -> Iterator[Problem]:
    terms = skill.approval
    if terms.by == "requester" and (terms.quorum > 1 or terms.tiers or terms.escalate):
        message = _("The requester decides alone, so leave out quorum, tiers and escalate.")
        yield Problem(("approval", "by"), message)
    waits = {
        "remind_after": terms.remind_after,
        "escalate": terms.escalate and terms.escalate.after,
    }
    for key, wait in waits.items():
        if wait and span(wait) >= span(terms.expires_after):
            message = _("This must come before the approval expires, after %s.")
            yield Problem(("approval", key), message % terms.expires_after)
    if skill.risk == "medium" and not skill.undo:
        message = _("Medium risk is for changes that can be undone. Add an undo, or choose high.")
        yield Problem(("risk",), message)


def _case_problems(skill: SkillDefinition) -> Iterator[Problem]:
    if len(jsontext.dumps([case.as_data() for case in skill.cases])) > LARGEST_SET:
        yield Problem(("cases",), _("Together they may have at most %d characters.") % LARGEST_SET)
    first_of: dict[str, int] = {}
    shown = {sample.key: sample.trigger for sample in skill.samples}
    for index, case in enumerate(skill.cases):
        if shown.get(case.key, case.trigger) != case.trigger:
            message = _("A sample says the same, “%s”, and expects the opposite.")
            yield Problem(("cases", index, "trigger"), message % case.user_input[:50])
        if first_of.setdefault(case.key, index) != index:
            yield Problem(("cases", index, "user_input"), _("An earlier case says the same."))


def _action_problems(skill: SkillDefinition) -> Iterator[Problem]:
    action = skill.action
    if action.http:
        yield from _http_problems(skill, action.http)
    elif action.mcp:
        at = ("action", "mcp", "success_when")
        yield from _condition(at, action.mcp.success_when, IN_SUCCESS_WHEN)
    elif action.prompt:
        yield from _prompt_problems(skill, action.prompt)
    elif action.workflow:
        yield from _workflow_problems(action.workflow)
    elif action.instructions and skill.output.problems({"instructions": action.instructions}):
        yield Problem(("returns",), _("Instructions return one text field, named instructions."))


def _workflow_problems(workflow: Workflow) -> Iterator[Problem]:
    """Only the problems that make a workflow unreadable. A draft may be incomplete, so the other
    checks wait for publishing."""
    steps, seen = list(placed(workflow.steps, ("action", "workflow", "steps"))), set()
    if len(steps) > MOST_STEPS:
        yield Problem(("action", "workflow"), _("It may have at most %d steps.") % MOST_STEPS)
        return
    for at, step in steps:
        problems = list(_step_problems(step))
        problems += [Problem(("id",), _("Another step has this id."))] if step.id in seen else []
        yield from (Problem((*at, *it.path), it.message, step.id, it.path) for it in problems)
        seen.add(step.id)
    yield from _template(("action", "workflow", "output"), workflow.output, IN_A_STEP)


def _step_problems(step: Step) -> Iterator[Problem]:
    yield from _condition(("if",), step.condition, IN_A_STEP)
    templates: dict[Path, Any] = {("with", name): it for name, it in step.arguments.items()}
    if step.repeat:
        yield from _condition(("repeat", "until"), step.repeat.until, IN_A_STEP)
        templates["repeat", "gather"] = step.repeat.gather
    if step.agent:
        templates["agent", "goal"] = step.agent.goal
        yield from schema_problems(step.agent.returns or {}, ("agent", "returns"))
    if step.confirm:
        templates["confirm", "summary"] = step.confirm.summary
        templates["confirm", "preview"] = step.confirm.preview
    if step.fallback:
        templates["fallback", "with"] = step.fallback.arguments
    for at, template in templates.items():
        yield from _template(at, template, IN_A_STEP)


def _http_problems(skill: SkillDefinition, action: HttpAction) -> Iterator[Problem]:
    at = ("action", "http")
    yield from _path_problems(skill, action)
    yield from _condition((*at, "success_when"), action.success_when, IN_SUCCESS_WHEN)
    for part, mapping in {
        "query": action.query,
        "body": action.body,
        "headers": action.headers,
    }.items():
        for name, value in (mapping or {}).items():
            yield from _argument_template_problems(skill, (*at, part, name), value)
    if action.body_from and action.body_from not in skill.inputs:
        yield _no_such_parameter((*at, "body_from"), action.body_from, skill.inputs)
    else:
        yield from body_problems(skill, action)
    yield from header_problems(action)
    if action.follow:
        yield from _follow_problems((*at, "follow"), action.follow)


def _follow_problems(at: Path, terms: Follow) -> Iterator[Problem]:
    yield from _condition((*at, "done_when"), terms.done_when, IN_SUCCESS_WHEN)
    yield from _condition((*at, "failed_when"), terms.failed_when, IN_SUCCESS_WHEN)
    if unreadable := list(_template((*at, "address"), terms.address, AFTER_SENDING)):
        yield from unreadable
    elif terms.address and expressions.lone_expression(terms.address) is None:
        path = expressions.rewritten(terms.address, lambda it: "x")
        if not re.fullmatch(PATH, path):
            message = _("Write ${result.url} for a link, or a path such as /jobs/${result.id}.")
            yield Problem((*at, "address"), message)
    if span(terms.every) > span(terms.within):
        yield Problem((*at, "every"), _("It must be at most %s.") % terms.within)


def _paging_problems(skill: SkillDefinition) -> Iterator[Problem]:
    if not (terms := skill.next_page):
        return
    at, name = ("action", skill.action.kind, NEXT_PAGE), terms.parameter
    source = (*at, "address" if terms.address else "value")
    if unreadable := list(_condition(source, terms.expression, IN_NEXT_PAGE)):
        yield from unreadable
    elif terms.expression:
        for read in expressions.references_in(expressions.tree_of(terms.expression)):
            if read.root == "args" and read.path and read.path[0] not in skill.inputs:
                yield _no_such_parameter(source, str(read.path[0]), skill.inputs)
    if name not in skill.inputs:
        yield _no_such_parameter((*at, "parameter"), name, skill.inputs)
    elif why := _why_it_cannot_page(skill, name):
        yield Problem((*at, "parameter"), why % name)
    if NEXT_PAGE in fields_of(skill.returns):
        yield Problem(("returns",), _("Countersign sets %s itself.") % NEXT_PAGE)
    if skill.returns and "object" not in (types_of(skill.returns) or {"object"}):
        yield Problem(("returns",), _("A page is an object. A list comes as its field items."))


def _why_it_cannot_page(skill: SkillDefinition, name: str) -> str:
    schema, http, terms = skill.inputs[name], skill.action.http, skill.next_page
    assert terms
    if schema.get("type") not in ("string", "integer"):
        return _("%s must be text or a whole number.")
    if name in skill.needed:
        return _("%s must not be required, as the first page is asked for without it.")
    if http and not _is_sent(http, name):
        return _("%s is not sent to the backend.")
    if http and terms.address and not http.sent_in_query_as(name, skill.inputs):
        return _("%s is taken from an address's query, so it must be sent in the query.")
    has_limits = bool(schema.keys() - {"type", *WORDING})
    if skill.cursor and (has_limits or name in skill.sensitive or _policy_reads(skill, name)):
        return _(
            "Callers get %s with a signature, so it cannot have limits or a default, be "
            "sensitive, or be read by the policy."
        )
    return ""


def _is_sent(http: HttpAction, name: str) -> bool:
    is_automatic = http.query is None and http.body is None
    with suppress(expressions.ExpressionError):  # which is reported where it stands
        mapped = expressions.arguments_in([http.query, http.body, http.headers])
        return is_automatic or name in (*mapped, *http.placeholders)
    return True


def _policy_reads(skill: SkillDefinition, name: str) -> bool:
    with suppress(expressions.ExpressionError):
        return any(
            read.root == "args" and read.path[:1] == (name,) and not read.is_test
            for _at, code in skill.policy_expressions
            for read in expressions.references_in(expressions.tree_of(code))
        )
    return False


def _prompt_problems(skill: SkillDefinition, action: PromptAction) -> Iterator[Problem]:
    yield from _argument_template_problems(skill, ("action", "prompt", "template"), action.template)
    yield from _condition(("action", "prompt", "post"), action.post, AFTER_SENDING)


def _argument_template_problems(
    skill: SkillDefinition, at: Path, template: Any
) -> Iterator[Problem]:
    """Check that a template reads only declared parameters. An absent argument is left out of a
    request, so a misspelt name would otherwise go unnoticed."""
    if unreadable := list(_template(at, template, ("args",))):
        yield from unreadable
        return
    for name in expressions.arguments_in(template):
        if name not in skill.inputs:
            yield _no_such_parameter(at, name, skill.inputs)


def _path_problems(skill: SkillDefinition, action: HttpAction) -> Iterator[Problem]:
    at = ("action", "http", "path")
    if not re.fullmatch(PATH, PLACEHOLDER.sub("x", action.path)):
        yield Problem(at, _("Write a path on the connection, such as /orders/{order_id}."))
    elif "${" in action.path:
        yield Problem(at, _("In a path, write {name} instead of ${args.name}."))
        return
    elif {".", ".."} & set(action.path.lower().replace("%2e", ".").split("/")):
        yield Problem(at, _("The path must not hold . or .. as a segment."))
    for name in action.placeholders:
        if name not in skill.inputs:
            yield _no_such_parameter(at, name, skill.inputs)
        elif skill.may_lack(name):
            message = _("%s is in the path, so it must be required or have a default.")
            yield Problem(at, message % name)
    for name in action.allow_separators:
        if name not in action.placeholders:
            yield Problem(
                ("action", "http", "allow_separators"), _("%s is not in the path.") % name
            )


def _naming_problems(skill: SkillDefinition) -> Iterator[Problem]:
    nodes = [*walk(skill.parameters), *walk(skill.returns)]
    declared = {name for _path, node in nodes for name in node.get("properties", {})}
    for name in skill.sensitive:
        # A reply may hold fields that `returns` leaves out, so only a likely typo is refused.
        if name not in declared and difflib.get_close_matches(name.lower(), declared, cutoff=0.7):
            message = _("%s is neither a parameter nor a returned field.") % name
            yield Problem(("sensitive",), suggesting(message, name, declared))
    for index, case in enumerate(skill.cases):
        for name in (case.params or {}).keys() - skill.inputs.keys():
            yield _no_such_parameter(("cases", index, "params"), name, skill.inputs)
    for name in skill.approval.objects or ():
        if name not in skill.inputs:
            yield _no_such_parameter(("approval", "objects"), name, skill.inputs)
    for name in skill.approval.may_lower:
        if name not in skill.inputs:
            yield _no_such_parameter(("approval", "may_lower"), name, skill.inputs)
        elif skill.inputs[name].get("type") not in ("number", "integer"):
            yield Problem(("approval", "may_lower"), _("%s is not a number.") % name)


def _misspelt_parameters(skill: SkillDefinition) -> Iterator[Problem]:
    """Typos that would go unnoticed. In a rule or a tier, one outside has() refuses every call."""
    with suppress(expressions.ExpressionError):
        for at, code in skill.policy_expressions:
            is_always_checked = at[0] in ("facts", "totals") or "standing" in at
            for read in expressions.references_in(expressions.tree_of(code)):
                is_checked = is_always_checked or (read.is_test and at in skill.conditions)
                is_argument = read.root == "args" and read.path
                if is_checked and is_argument and read.path[0] not in skill.inputs:
                    yield _no_such_parameter(at, str(read.path[0]), skill.inputs)


def _no_such_parameter(at: Path, name: str, known: Iterable[str]) -> Problem:
    return Problem(at, suggesting(_("There is no parameter named %s.") % name, name, known))


def is_reference_path(path: str) -> bool:
    """Whether an export can write this path inside the skill's folder, on any system."""
    parts = path.split("/")
    is_plain = path.isprintable() and not re.search(r'[\\:*?"<>|]', path) and len(path) <= 200
    return is_plain and all(part.strip(". ") for part in parts) and parts[0].lower() != "skill.md"


def header_problems(action: HttpAction) -> Iterator[Problem]:
    for name in action.headers:
        at = ("action", "http", "headers", name)
        if not HEADER_NAME.fullmatch(name):
            yield Problem(at, _("This cannot be the name of a header."))
        elif is_own_header(name):
            yield Problem(at, _("A skill cannot set this header."))


def body_problems(skill: SkillDefinition, action: HttpAction) -> Iterator[Problem]:
    at = ("action", "http", "body_from" if action.body_from else "body")
    has_fields = action.content_type in (FORM, MULTIPART)
    if (action.body is not None or action.body_from) and action.method in ("GET", "HEAD"):
        yield Problem(at, _("%s sends no body. Use the query.") % action.method)
    elif action.body is not None and action.body_from:
        yield Problem(at, _("Give either body or body_from."))
    elif action.body_from and has_fields and types_of(skill.inputs[action.body_from]) != {"object"}:
        yield Problem(at, _("A form has fields, so %s must be an object.") % action.body_from)
    elif not (action.body_from or has_fields or is_json(action.content_type)):
        message = _("With this content type, body_from must name the text or file to send.")
        yield Problem(("action", "http", "content_type"), message)


def reference_problems(skill: SkillDefinition) -> Iterator[Problem]:
    if not skill.references:
        return
    offered = skill.inputs.get(REFERENCE, {}).get("enum", [])
    if not skill.action.instructions:
        yield Problem(("references",), _("Only instructions have reference files."))
    elif sorted(map(str, offered)) != sorted(skill.references):
        message = _("Add a parameter named reference, whose choices are exactly these paths.")
        yield Problem(("references",), message)
    if sum(map(len, skill.references.values())) > LARGEST_REFERENCES:
        message = _("Together they may have at most %d characters.") % LARGEST_REFERENCES
        yield Problem(("references",), message)
    for path in skill.references:
        if not is_reference_path(path):
            yield Problem(("references", path), _("Write a path such as references/refunds.md."))
