"""Reading Word and PDF, and writing PDF, at growing sizes, each in a process of its own.

python -m benchmarks.documents

A made-up contract goes through `POST calls`. CPU includes the process that reads a PDF. Memory is
the largest process's, Django included.
"""

import io
import multiprocessing
import os
import random
import resource
from typing import Any

import docx

from benchmarks.measuring import report, scratch_instance

FEES = [["项目", "Buyer", "Seller"], ["运费", "", "500"], ["关税", "300", ""]]


def clauses(characters: int) -> list[str]:
    """Made-up clauses of 100 characters, drawn from 3,000 different Chinese ones."""
    chance, chinese = random.Random(1), [chr(0x4E00 + it) for it in range(3000)]
    return [
        "".join(chance.choices(chinese, k=60)) + "。The buyer pays within 60 days of this."
        for _ in range(characters // 110)
    ]


def as_word(characters: int) -> bytes:
    document = docx.Document()
    for number, clause in enumerate(clauses(characters)):
        paragraph = document.add_paragraph(clause, "List Number")
        paragraph.add_run("30").font.strike = True
        if number % 10 == 0:
            for row, texts in zip(document.add_table(3, 3).rows, FEES, strict=True):
                for cell, text in zip(row.cells, texts, strict=True):
                    cell.text = text
    document.save(file := io.BytesIO())
    return file.getvalue()


def as_markdown(characters: int) -> bytes:
    table = "\n".join("|".join(["", *row, ""]) for row in [FEES[0], ["-"] * 3, *FEES[1:]])
    blocks = (f"{it}\n\n{table * (at % 10 == 0)}" for at, it in enumerate(clauses(characters)))
    return "\n\n".join(blocks).encode()


def call(key: str, skill: str, file: str) -> tuple[dict[str, Any], float, int]:
    """The result, the seconds of CPU, and the peak megabytes of this process or a PDF's reader."""
    import django
    from django.test import Client

    django.setup()
    client = Client(HTTP_HOST="localhost", headers={"Authorization": f"Bearer {key}"})
    for it in ("file_example0contract0000", file):  # the first call imports
        before = sum(os.times()[:4])
        body = {"skill": skill, "arguments": {"file": it}}
        result = client.post("/api/v1/calls", body, content_type="application/json").json()
    assert result["status"] == "success", result
    peak = max(
        resource.getrusage(it).ru_maxrss for it in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return result["data"], sum(os.times()[:4]) - before, peak // 1024


if __name__ == "__main__":
    with scratch_instance():
        from django.core.files.base import ContentFile

        from accounts.keys import issue_key
        from audit.actors import OPERATOR
        from skills.catalog.definitions.setup import AgentDefinition
        from skills.catalog.entries import save_entry
        from skills.catalog.models import Agent
        from skills.files import storage

        skills = ("read_document", "markdown_to_pdf")
        save_entry(AgentDefinition(name="reader", skills=skills), actor=OPERATOR)
        key = issue_key(reader := Agent.objects.get().actor, actor=OPERATOR)

        def measure(job: str, characters: int, skill: str, file: str) -> dict[str, Any]:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                data, seconds, megabytes = pool.apply(call, (key, skill, file))
            report(job, f"{characters:,}", f"{seconds:.2f}", megabytes)
            return data

        def uploaded(data: bytes) -> str:
            return storage.upload(ContentFile(data, "contract"), actor=reader).id

        report("Job", "Characters", "CPU seconds", "Peak resident MB")
        for size in (18_000, 180_000):
            measure("Read Word", size, "read_document", uploaded(as_word(size)))
        for size in (9_000, 90_000):
            made = measure("Write PDF", size, "markdown_to_pdf", uploaded(as_markdown(size)))
            measure("Read PDF", size, "read_document", made["file"])
