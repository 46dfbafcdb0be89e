"""The most memory that a greedy template takes before it is refused."""

import tracemalloc
from decimal import Decimal

from benchmarks.measuring import report, scratch_instance

ARGS = {"ids": list(range(5000)), "text": "😀" * 250_000, "number": Decimal("1." + "3" * 3900)}
GREEDY = {
    "Text": "${args.ids.map(id, args.text + 'a')}",
    "Lists": "${args.ids.map(id, args.ids + args.ids)}",
    "Nested macros": "${args.ids.map(a, args.ids.map(b, args.number))} in a text",
    "1,000 fields": {f"f{it}": "${args.text + 'a'}" for it in range(1000)},
}

with scratch_instance():
    from skills.expressions import ExpressionError, fill

    fill("${1}", {})  # loads the parser
    report("Template", "Peak, MB", "Refused because")
    for name, template in GREEDY.items():
        tracemalloc.start()
        try:
            fill(template, {"args": ARGS})
        except ExpressionError as error:
            report(name, tracemalloc.get_traced_memory()[1] / 2**20, error)
        else:
            raise AssertionError(f"{name} was not refused")
        tracemalloc.stop()
