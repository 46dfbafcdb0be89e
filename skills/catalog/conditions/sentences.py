"""A skill's policy in words. Each text is a message, so it can be stored and translated later."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

from countersign import jsontext
from countersign.messages import composed, joined, ngettext, pgettext
from countersign.messages import gettext as _
from skills import expressions
from skills.catalog.conditions.clauses import Clause, Code, Group, Range, Test, clause_of, item_of
from skills.catalog.conditions.comparisons import Takes, span_in
from skills.catalog.conditions.fields import (
    NO_VARIABLES,
    Field,
    FieldPath,
    Fields,
    Kind,
    Variables,
    spelt_out,
    told_apart,
)
from skills.catalog.definitions.parts import span
from skills.catalog.definitions.policy import Rule, StandingTerms, Total
from skills.catalog.definitions.skill import SkillDefinition, Tier
from skills.catalog.definitions.workflow import name_and_pin
from skills.catalog.own_words import of_choice
from skills.catalog.workflows.members import Members
from skills.expressions import Node

SIGNS = {"+": "+", "-": "−", "*": "×", "/": "÷"}
DEEPEST_WORDED = 30


class Sentences:
    def __init__(self, skill: SkillDefinition, members: Members | None = None) -> None:
        self.skill = skill
        self.fields = Fields(skill, members)

    @cached_property
    def totals(self) -> dict[str, Field]:
        labels = {name: self._total_label(it) for name, it in self.skill.totals.items()}
        return {
            name: Field(("totals", name), label, label, {"type": "number"}, {})
            for name, label in told_apart(labels).items()
        }

    def field(self, path: FieldPath, variables: Variables = NO_VARIABLES) -> Field | None:
        if len(path) == 2 and path[0] == "totals" and "totals" not in variables:
            return self.totals.get(str(path[1]))
        return self.fields.at(path, variables)

    def label(self, path: FieldPath) -> str:
        """Of an argument, a fact, a fact's field or a total, such as "Order's Paid"."""
        return field.label if (field := self.field(path)) else spelt_out(str(path[-1]))

    def field_label(self, path: FieldPath) -> str:
        """Without what it belongs to, such as "Paid"."""
        return field.own_label if (field := self.field(path)) else spelt_out(str(path[-1]))

    def condition(self, code: str) -> str:
        """With no full stop. A part that cannot be worded shows as its CEL."""
        return self._clause(clause_of(code, self.fields), {})

    def value(self, code: str, variables: Variables = NO_VARIABLES) -> str:
        tree = _tree_of(code)
        return self._operand(tree, variables) if tree else code

    def value_label(self, code: str) -> str:
        """Like `value`, but to stand alone, and not within a sentence."""
        match tree := expressions.tree_of(code):
            case Node("call", "money", (inner,)):
                tree = inner
        field = self.field(expressions.path_of(tree))
        return field.label if field else self.value(code)

    def text(self, template: str, variables: Variables = NO_VARIABLES) -> str:
        """A message or a summary, with a label in brackets for each ${...}."""
        pieces, at = [], 0
        for start, end in expressions.spans_in(template):
            code = template[start + 2 : end - 1]
            said = self.value(code, variables) if variables else self.value_label(code)
            pieces += [template[at:start], "[", said, "]"]
            at = end
        return composed([*pieces, template[at:]])

    def fact(self, name: str) -> str:
        fact, variables = self.skill.facts[name], {}
        source, pin = self.fields.members.get(fact.skill), name_and_pin(fact.skill)[1]
        read = _quoted(source.label if source else name_and_pin(fact.skill)[0])
        words = {"fact": _marked(self.label(("facts", name))), "read": read}
        if pin:
            words["read"] = _("%(read)s (version %(major)s)") % {"read": read, "major": pin}
        if fact.each:
            variables["item"] = item_of(_tree_of(fact.each), self.fields, {})
            words["list"] = self.value(fact.each)
            said = _("%(fact)s is read by %(read)s for each item of %(list)s") % words
        else:
            said = _("%(fact)s is read by %(read)s") % words
        inputs = Field((), "", "", source.parameters if source else {}, {})
        given = [
            _("%(parameter)s set to %(value)s")
            % {"parameter": _marked(inputs.at(key).label), "value": self._given(it, variables)}
            for key, it in fact.arguments.items()
        ]
        if not given:
            return _("%s.") % said
        return _("%(read)s, with %(arguments)s.") % {"read": said, "arguments": _listed(given)}

    def total(self, name: str) -> str:
        total = self.skill.totals[name]
        words = {"window": _figure(window(total.per)), "amount": self.value(total.sum)}
        if total.sum:
            said = _("The sum of %(amount)s over the last %(window)s, this call included") % words
        else:
            said = _("The number of calls in the last %(window)s, this one included") % words
        if not total.by:
            return _("%s.") % said
        by = _listed(self.value(it) for it in _parts_of(total.by))
        return _("%(total)s, kept apart by %(by)s.") % {"total": said, "by": by}

    def rule(self, rule: Rule) -> str:
        words = {"condition": self.condition(rule.require), "message": self.text(rule.message)}
        return _("Allowed only if %(condition)s. Otherwise: “%(message)s”") % words

    def tier(self, tier: Tier) -> str:
        return ngettext(
            "%(count)d person must approve if %(condition)s.",
            "%(count)d people must approve if %(condition)s.",
            tier.quorum,
        ) % {"count": tier.quorum, "condition": self.condition(tier.when)}

    def standing(self, terms: StandingTerms) -> str:
        words = {"condition": self.condition(terms.when), "caps": self.caps(terms)}
        said = _("Approved in advance if %(condition)s: %(caps)s, until %(day)s.")
        percent = jsontext.as_key(terms.spot_check * 100)
        return joined(
            said % (words | {"day": terms.until}),
            _("A reviewer sees %s%% of them afterwards.") % percent
            if terms.spot_check
            else _("None is spot-checked."),
        )

    def caps(self, terms: StandingTerms) -> str:
        calls = ngettext("%s call", "%s calls", terms.calls) % _number(terms.calls)
        words = {"calls": calls, "window": window(terms.per)}
        if not terms.sum:
            return _("at most %(calls)s in any %(window)s") % words
        words |= {"amount": self.value(terms.sum.of), "most": _number(terms.sum.at_most)}
        said = _(
            "at most %(calls)s in any %(window)s, with %(amount)s adding up to %(most)s at most"
        )
        return said % words

    def _total_label(self, total: Total) -> str:
        def short(code: str) -> str:
            field = self.fields.at(expressions.path_of(expressions.tree_of(code)))
            return field.own_label if field else self.value(code)

        if any(expressions.fields_read(it, "totals") for it in (total.sum, total.by)):
            return total.sum or total.by  # no valid total reads one, and its label would never end
        words = {"window": window(total.per)}
        words["what"] = _("Total %s") % short(total.sum) if total.sum else _("Number of calls")
        if not total.by:
            return _("%(what)s in %(window)s") % words
        words["by"] = _listed(map(short, _parts_of(total.by)))
        return _("%(what)s per %(by)s in %(window)s") % words

    def _given(self, template: Any, variables: Variables) -> str:
        if (code := expressions.lone_expression(template)) is not None:
            return self.value(code, variables)
        if isinstance(template, str) and "${" in template:
            return _("“%s”") % self.text(template, variables)
        return _constant(template)

    def _clause(self, clause: Clause, variables: Variables) -> str:
        match clause:
            case Test():
                return self._test(clause, variables)
            case Group():
                return self._group(clause, variables)
            case Range():
                return self._range(clause, variables)
        return _figure(clause.source)

    def _group(self, group: Group, variables: Variables) -> str:
        def part(clause: Clause) -> str:
            is_loose = isinstance(clause, Code) and not _is_tight(clause.source)
            is_compound = isinstance(clause, Group | Range) or is_loose
            said = self._clause(clause, variables)
            return _("(%s)") % said if is_compound and len(group.parts) > 1 else said

        is_all = group.joiner in ("all", "not_all")
        between = pgettext("conditions", " and ") if is_all else pgettext("conditions", " or ")
        said = joined(*map(part, group.parts), by=between)
        return said if group.joiner in ("all", "any") else _("it is not true that (%s)") % said

    def _range(self, clause: Range, variables: Variables) -> str:
        inner = {**variables, clause.variable: item_of(clause.items, self.fields, variables)}
        sentences = {
            "every": _("for every item of %(list)s, %(condition)s"),
            "some": _("for at least one item of %(list)s, %(condition)s"),
            "none": _("for no item of %(list)s, %(condition)s"),
            "one": _("for exactly one item of %(list)s, %(condition)s"),
            "at_most": _("for at most %(count)d of the items of %(list)s, %(condition)s"),
            "at_least": _("for at least %(count)d of the items of %(list)s, %(condition)s"),
        }
        return sentences[clause.quantifier] % {
            "list": self._operand(clause.items, variables),
            "condition": self._group(clause.body, inner),
            "count": clause.count,
        }

    def _test(self, test: Test, variables: Variables) -> str:
        words = {"a": self._operand(test.subject, variables), "b": self._other(test, variables)}
        said = test.comparison.words % words
        if not test.if_missing or self.fields.is_always_given(expressions.path_of(test.field)):
            return said
        return _("%s (or is not given)") % said if test.if_missing == "holds" else said

    def _other(self, test: Test, variables: Variables) -> str:
        if not (other := test.other):
            return ""
        subject = self.field(expressions.path_of(test.subject), variables)

        def operand(tree: Node) -> str:
            choice = subject and of_choice(expressions.constant_of(tree), subject.schema)
            return _("“%s”") % choice if choice else self._operand(tree, variables)

        match test.comparison.takes:
            case Takes.VALUES:
                return _listed(map(operand, other.parts))
            case Takes.NAMED_LIST:
                return _quoted(str(expressions.path_of(other)[1]))
            case Takes.SPAN | Takes.DAYS as takes:
                return _figure(length_of(span_in(other) or timedelta(), days=takes == Takes.DAYS))
        return operand(other)

    def _operand(self, tree: Node, variables: Variables) -> str:
        said = self._value(tree, variables) if tree.depth <= DEEPEST_WORDED else None
        if said is None:
            return _figure(tree.source if _is_tight(tree.source) else f"({tree.source})")
        return _figure(said) if jsontext.is_number(expressions.constant_of(tree)) else said

    def _value(self, tree: Node, variables: Variables) -> str | None:
        if (constant := expressions.constant_of(tree)) is not None or tree.kind == "null":
            return _constant(constant)
        if field := self.field(path := expressions.path_of(tree), variables):
            return field.label if path in (("now",), ("today",)) else _marked(field.label)
        match tree:
            case Node("+" | "-" | "*" | "/", _, (left, right)):
                return self._calculation(tree.kind, left, right, variables)
            case Node("call", "money" | "timestamp", (inner,)) if expressions.path_of(inner):
                return self._value(inner, variables)
            case Node("call", "size", (inner,)):
                field = self.field(expressions.path_of(inner), variables)
                is_list = inner.kind == "filter" or (field and field.kind == Kind.LIST)
                words = _("the number of items in %s") if is_list else _("the size of %s")
                return self._filled(words, inner, variables)
            case Node("call", "sum", (inner,)):
                return self._filled(_("the sum of %s"), inner, variables)
            case Node("call", "min" | "max" as name, values) if len(values) > 1:
                said = [self._value(it, variables) or "" for it in values]
                words = _("the lowest of (%s)") if name == "min" else _("the highest of (%s)")
                return words % _listed(said) if all(said) else None
            case Node("map" | "filter", _, (_, _)):
                return self._loop(tree, variables)
        return None

    def _filled(self, words: str, inner: Node, variables: Variables) -> str | None:
        said = self._value(inner, variables)
        return said and words % (_("(%s)") % said if inner.kind in SIGNS else said)

    def _loop(self, loop: Node, variables: Variables) -> str | None:
        items, body = loop.parts
        inner = {**variables, loop.value: item_of(items, self.fields, variables)}
        if loop.kind == "map":
            words, each = _("%(each)s over %(list)s"), self._value(body, inner)
        else:
            words = _("%(list)s where (%(each)s)")
            each = self._clause(clause_of(body.source, self.fields, inner), inner)
        said = self._value(items, variables)
        return said and each and words % {"list": said, "each": each}

    def _calculation(self, sign: str, left: Node, right: Node, variables: Variables) -> str | None:
        first, second = (self._value(it, variables) for it in (left, right))
        if first is None or second is None:
            return None
        if sign in "*/" and left.kind in ("+", "-"):
            first = "(" + first + ")"
        if right.kind in (SIGNS if sign in "*/" else ("+", "-")):
            second = "(" + second + ")"
        return first + f" {SIGNS[sign]} " + second


def window(per: str) -> str:
    """A definition's 24h as "24 hours"."""
    return length_of(span(per), days=per.endswith("d"))


def length_of(time: timedelta, *, days: bool = False) -> str:
    """In hours up to three days, unless `days` are asked for."""
    seconds = time // timedelta(seconds=1)
    if not time.seconds and (days or time.days > 3):
        return ngettext("%d day", "%d days", time.days) % time.days
    if not seconds % 3600:
        return ngettext("%d hour", "%d hours", seconds // 3600) % (seconds // 3600)
    if not seconds % 60:
        return ngettext("%d minute", "%d minutes", seconds // 60) % (seconds // 60)
    return ngettext("%d second", "%d seconds", seconds) % seconds


def _tree_of(code: str) -> Node | None:
    with suppress(expressions.ExpressionError):
        return expressions.parse_with_sources(code) if code else None
    return None


def _parts_of(code: str) -> list[str]:
    tree = _tree_of(code)
    return [it.source for it in tree.parts] if tree and tree.kind == "[]" else [code]


def _is_tight(code: str) -> bool:
    """Whether it reads the same with words on either side, and so needs no brackets."""
    tree = expressions.tree_of(code)
    return bool(
        tree and tree.kind not in ("?:", "&&", "||", "==", "!=", "<", "<=", ">", ">=", "in")
    )


def _constant(value: Any) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if isinstance(value, int | Decimal):
        return _number(value)
    return _quoted(value) if isinstance(value, str) else jsontext.dumps(value)


def _number(number: int | Decimal) -> str:
    return jsontext.dumps(number)


def _quoted(text: str) -> str:
    """Text that could close the quotes, and so pass for more of the sentence, is escaped."""
    shown = "".join(
        it if it.isprintable() and it not in "“”" else it.encode("unicode_escape").decode()
        for it in text
    )
    return _("“%s”") % shown


def _listed(texts: Iterable[str]) -> str:
    return joined(*texts, by=pgettext("between the items of a list", ", "))


# Chinese has no spaces or capitals to set these two apart from the words around them.


def _marked(label: str) -> str:
    return pgettext("a field in a sentence", "%s") % label


def _figure(text: str) -> str:
    return pgettext("a figure or code in a sentence", "%s") % text
