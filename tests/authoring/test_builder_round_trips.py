"""A condition comes out of the builder as it went in, and means the same if it is built anew."""

import copy
from random import Random

from django.http import QueryDict

from skills import expressions
from skills.console.authoring.editor.contract import ContractRows
from skills.console.authoring.editor.policy import PolicyRows
from skills.console.authoring.editor.scope import PolicyBrackets

PARAMETERS = {
    "properties": {
        "n": {"type": "number"},
        "s": {"type": "string"},
        "ok": {"type": "boolean"},
        "any": {},
        "l": {"type": "array", "items": {"properties": {"n": {"type": "number"}}}},
    },
    "required": ["n", "ok", "any", "l"],
}
TEXTS = [
    "'a'",
    '"5"',
    r"'it\'s'",
    r'"a\nb"',
    "' a'",
    "''",
    "r'\\d'",
    "'a, b'",
    "'//'",
    "'“x”'",
    "'５'",
]
NUMBERS = ["5", "-1", "0x10", "1.50", "1e2", "args.n", "size(args.l)", "sum(args.l.map(y, y.n))"]
BY_HAND = [
    "args.ok ?  args.n > 1 : false",
    "args.n % 2==0",
    "args.l.map(z,\r\n\tz.n) == [1]",
    "args.n > // why\n 3",
    "{'a': true}['a']",
    "args.any == null",
]


def condition(random, depth=3, numbers=NUMBERS):
    pick, gap = random.choice, random.choice(["", " ", "  ", "\n"])
    number, text = pick(numbers), pick(TEXTS)
    if not depth or random.random() < 0.25:
        return pick(
            [
                f"{pick(numbers)}{gap}{pick(['<', '<=', '==', '!='])} {number}",
                f"args.n {pick('+-*')} {number} > {pick(['(1 + 2)', '1 + 2'])}{gap}* 3",
                f"args.{pick(['s', 'any', 'n'])} == {pick([text, number])}",
                f"args.{pick(['s', 'any'])} in [{text},{gap}{pick([*TEXTS, '5'])}]",
                f"({pick(['!has(args.s) ||', 'has(args.s) &&'])} args.s.startsWith({text}))",
                pick(["args.ok", "!args.ok", "has(args.s)", "args['n'] > 2"]),
                f"({pick(BY_HAND)})",
            ]
        )
    first, second = (condition(random, depth - 1, numbers) for _ in range(2))
    inner = condition(random, depth - 1, [*numbers, f"x{depth}.n", f"x{depth}.n"])
    loop = pick(["all", "exists", "exists_one"])
    return pick(
        [
            f"{first}{gap}&&{gap}{second}",
            f"{first} || {second}",
            f"({gap}{first} || {second}) && {first}",
            f"!({first})",
            f"{first} // a note\n && {second}",
            f"{pick(['', '!'])}args.l.{loop}(x{depth},{gap}{inner})",
            f"args.l.filter(x{depth}, {inner}).size() {pick(['<=', '>='])} 1",
        ]
    )


def outcomes(code):
    def outcome(arguments):
        try:
            return expressions.holds(code, {"args": arguments})
        except expressions.ExpressionError:
            return None

    calls = [
        {"n": 5, "s": "a", "ok": True, "any": "5", "l": [{"n": 5}, {"n": 0}]},
        {"n": -1, "ok": False, "any": 5, "l": []},
        {"n": 16, "s": "5", "ok": True, "any": "a, b", "l": [{"n": 1}]},
        {"n": 100, "s": "it's", "ok": False, "any": "５", "l": [{"n": 100}, {"n": 16}]},
    ]
    return [outcome(it) for it in calls]


def through_the_form(code, edit):
    """Post the rule as a browser would, after `edit` has changed the names and values."""
    base = {"parameters": PARAMETERS, "rules": [{"require": code, "message": "No."}]}
    contract = ContractRows(None, base)
    shown = PolicyRows(None, base, contract)
    boxes = (box for part in (*contract.parameter_rows, *shown.parts) for box in part)
    values = {it.html_name: str(it.value() or "").replace("\r\n", "\n") for it in boxes}
    posted = QueryDict(mutable=True)
    posted.update({name: it.replace("\n", "\r\n") for name, it in edit(values).items()})
    data, policy = copy.deepcopy(base), PolicyRows(posted, base, ContractRows(posted, base))
    policy.write(data, {})
    assert not any(part.errors for part in policy.parts)
    return data["rules"][0]["require"], next(iter(shown.rules)).condition


def test_conditions_survive_untouched_beside_a_new_part_and_when_built_anew():
    random, kinds = Random(19), set()
    added = {"rules-0-if-n1-a0": "args.ok", "rules-0-if-n1-test": "yes"}

    for _ in range(50):
        while len(code := condition(random)) > 900:
            pass
        written, shown = through_the_form(code, dict)
        assert written == code

        written, _shown = through_the_form(code, lambda values: values | added)
        assert all(part.source in written for part in shown.parts), code
        assert written.removesuffix(")").endswith("args.ok == true")

        rows = [*shown.rows()]
        kinds |= {row.KIND for row in rows}
        for row in rows:
            assert outcomes_inside(row.built(), row) == outcomes_inside(row.source, row), row.source
    assert kinds == {"test", "group", "range", "code"}


def outcomes_inside(code, row):
    """With the variables of the ranges around the row standing for the list's items."""
    for variable in row.setting.scope.variables:
        code = f"args.l.all({variable}, {code}\n)"
    return outcomes(code)


def test_a_message_survives_being_shown_with_brackets():
    pieces = [
        "${facts.a.b}",
        "${args.n - facts.a.金}",
        '${facts.a["金"] * 2}',
        "${money(totals.t)}",
    ]
    pieces += ["${args.n-1}", "${1 + 2}", "[facts.a]", "[n - 1]", "[1-2]", "[n]", *"[]\\ -"]
    random, brackets = Random(19), PolicyBrackets({"n": "n"})
    for _ in range(500):
        stored = "".join(random.choices(pieces, k=5))
        assert brackets.read(brackets.show(stored)) == stored
