"""How well and how fast skills are found, and what offering them costs.

python -m benchmarks.routing DIR [--embeddings URL MODEL]

DIR holds a folder for each set, with tools.json (function definitions) and queries.jsonl (`query`,
and the `expected` names). A set's tools are pooled into one library, so the figures do not compare
with its source's own. The time is by words alone, with the query that checks the catalog.
"""

import argparse
import json
import random
import re
import statistics
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import p95_ms, report, scratch_instance

TYPES = {"dict": "object", "float": "number", "tuple": "array", "list": "array", "int": "integer"}
KNOWN_TYPES = {"object", "array", "string", "number", "integer", "boolean"}
SAMPLES = 3

Tool = dict[str, Any]
Query = tuple[str, set[str]]


def load(folder: Path) -> tuple[list[Tool], list[Query]]:
    """Skills as a definition file would have them, and requests with the names expected."""
    tools = json.loads((folder / "tools.json").read_bytes())
    names: dict[str, str] = {}
    for number, tool in enumerate(tools):
        name = re.sub(r"[^\w-]", "_", tool["name"], flags=re.ASCII)[:56]
        names[tool["name"]] = f"{name}_x{number}" if name in names.values() else name
    skills = [
        {
            "kind": "skill",
            "name": names[tool["name"]],
            "title": "" if tool["name"].isascii() else tool["name"],
            "description": tool["description"] or tool["name"],
            "risk": "low",
            "parameters": _schema(tool["parameters"]) | {"type": "object"},
            "action": {"instructions": "Nothing."},
        }
        for tool in tools
    ]
    lines = map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines())
    return skills, [(it["query"], {names[name] for name in it["expected"]}) for it in lines]


def _schema(schema: Any) -> dict[str, Any]:
    """The sets spell types as Python does. Nothing is required, so samples need no values."""
    if not isinstance(schema, dict):
        return {}
    kept = {key: schema[key] for key in ("description", "enum") if schema.get(key)}
    if (kind := TYPES.get(str(schema.get("type")), str(schema.get("type")))) in KNOWN_TYPES:
        kept["type"] = kind
    if "enum" in kept:
        kept.pop("type", None)  # which some of them contradict
    if "items" in schema:
        kept["items"] = _schema(schema["items"])
    if isinstance(properties := schema.get("properties"), dict):
        kept["properties"] = {name: _schema(it) for name, it in properties.items()}
    return kept


def with_samples(skills: list[Tool], queries: list[Query]) -> tuple[list[Tool], list[Query]]:
    """Up to three of a skill's requests become its samples. At least one is always left to ask."""
    by_skill = defaultdict(list)
    for query in queries:
        by_skill[min(query[1])].append(query)
    taken = {name: its[: min(SAMPLES, len(its) - 1)] for name, its in by_skill.items()}
    sampled = [
        {**it, "samples": [{"user_input": text[:2000]} for text, _ in taken.get(it["name"], [])]}
        for it in skills
    ]
    return sampled, [query for name, its in by_skill.items() for query in its[len(taken[name]) :]]


class Library:
    """Some skills, really published, and an agent that may use them all."""

    def __init__(self, skills: list[Tool], embeddings: list[str] | None) -> None:
        from audit.actors import OPERATOR
        from skills.catalog.definitions.files import read_documents
        from skills.catalog.library import apply
        from skills.catalog.models import Agent, LanguageModel
        from skills.catalog.search import index_for
        from skills.catalog.search.embeddings import Embedder

        url, name = embeddings or ("http://127.0.0.1/unused", "")
        model = {
            "kind": "model",
            "name": "m",
            "base_url": url,
            "model": "m",
            "embedding_model": name,
        }
        names = [skill["name"] for skill in skills]
        plain = {"kind": "agent", "name": "plain", "model": "m", "skills": names}
        for definitions in (
            *(skills[at : at + 200] for at in range(0, len(skills), 200)),
            [model, plain],
        ):
            documents = read_documents(
                json.dumps(definitions, ensure_ascii=False).encode(), "set.json"
            )
            apply(documents, actor=OPERATOR, publish=True)
        embedder = Embedder.of(LanguageModel.objects.get())
        while embedder and embedder.embed_some():
            pass
        self.skill_index = partial(index_for, Agent.objects.get(), None)

    def recall(self, queries: list[Query], *, by_words: bool = True) -> float:
        skill_index = self.skill_index()
        found = (
            {it.name for it in skill_index.search(text, by_words=by_words)} for text, _ in queries
        )
        shares = (len(names & it[1]) / len(it[1]) for names, it in zip(found, queries, strict=True))
        return 100 * statistics.mean(shares)


def measure_recall(folder: Path, embeddings: list[str] | None) -> None:
    skills, queries = load(folder)
    sampled, left = with_samples(skills, queries)
    library = Library(skills, embeddings)
    words, words_left = library.recall(queries), library.recall(left)
    meaning = library.recall(queries, by_words=False) if embeddings else "-"
    took = p95_ms(lambda it: library.skill_index().search(it[0], by_words=True), queries)
    samples = Library(sampled, None).recall(left)
    report(folder.name, len(skills), words, meaning, f"{words_left:.1f} → {samples:.1f}", took)


def measure_prompts(folder: Path) -> None:
    from countersign import jsontext
    from skills.catalog.tools import as_openai_tool
    from skills.llm.tokens import count_tokens
    from skills.runs.own_tools import TOOLS

    skills, queries = load(folder)
    finders = [tool.definition for tool in TOOLS if tool.needs == "is_partial"]
    for some in (random.Random(1).sample(skills, 36), skills):
        skill_index, sizes, shown = Library(some, None).skill_index(), [], []
        for text, expected in [it for it in queries if it[1] <= set(skill_index.names)]:
            offer = skill_index.offer(text)
            tools = jsontext.dumps([*map(as_openai_tool, offer.full), *finders])
            sizes.append(count_tokens(offer.text + tools))
            shown.append(all(name in offer.text + tools for name in expected))
        every = filter(None, map(skill_index.get, skill_index.names))
        whole = count_tokens(jsontext.dumps([*map(as_openai_tool, every)]))
        mean, most = round(statistics.mean(sizes)), max(sizes)
        report(len(some), whole, mean, most, 100 * most / whole, 100 * statistics.mean(shown))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--embeddings", nargs=2, metavar=("URL", "MODEL"))
    options = parser.parse_args()
    with scratch_instance():
        report("Set", "Skills", "Recall at 5", "With embeddings", "With samples", "p95 ms")
        for name in ("metatool", "bfcl", "acebench_zh"):
            measure_recall(options.folder / name, options.embeddings)
        report(
            "Skills",
            "All, in tokens",
            "Offered, mean",
            "Most",
            "Most, % of all",
            "Right one shown, %",
        )
        measure_prompts(options.folder / "bfcl")
