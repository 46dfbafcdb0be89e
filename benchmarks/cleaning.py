"""Cleaning and adding up tables of growing size through the REST API, each in a process of its own.

python -m benchmarks.cleaning

The made-up orders have three spellings of dates, and a tenth of the rows are repeated. The cleaner
applies all four rules. Memory is the whole process's, Django included.
"""

import csv
import io
import multiprocessing
import random
import re
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.measuring import report, scratch_instance
from skills.files.tables.writer import as_workbook

HEADINGS = ["订单号", "身份证", "客户", "区域", "金额", "日期", "电话", "备注"]
RULES = ["dedupe", "fillna", "strip", "standardize"]
JOBS = [
    ("csv_cleaner", "csv", 20_000),
    ("csv_cleaner", "xlsx", 6_000),
    ("write_weekly_report", "csv", 20_000),
]


def orders(rows: int) -> Iterator[list[str]]:
    """Made up, under a title. Every tenth row repeats the one before."""
    chance = random.Random(1)
    yield from (["订单导出"], HEADINGS)
    for number in range(rows):
        if number % 10 != 9:
            day = date(2024, 1, 1) + timedelta(chance.randrange(1000))
            row = [
                f"{number:09d}",
                f"110101{chance.randrange(10**12):012d}",
                f" 客户{chance.randrange(50_000)} ",
                chance.choice(["华东", "华南", "华北"]),
                f"{chance.randrange(10**6) / 100:,.2f}",
                chance.choice(
                    [str(day), f"{day:%Y/%m/%d}", f"{day.year}年{day.month}月{day.day}日"]
                ),
                f"138{chance.randrange(10**8):08d}",
                chance.choice(["", "包装破损，客户要求退款", "Delivered late"]),
            ]
        yield row


def table(rows: int, format: str) -> bytes:
    if format == "xlsx":
        return as_workbook(orders(rows))
    csv.writer(text := io.StringIO()).writerows(orders(rows))
    return text.getvalue().encode("gbk")


def measure(key: str, skill: str, file: str, rows: int) -> tuple[float, int]:
    """The seconds that the call took, and the process's peak resident megabytes."""
    import django
    from django.test import Client

    django.setup()
    client = Client(HTTP_HOST="localhost", headers={"Authorization": f"Bearer {key}"})
    client.get("/api/v1/skills")
    rules = {"rules": RULES} if skill == "csv_cleaner" else {}
    body = {"skill": skill, "arguments": {"file": file, **rules}}
    started = time.monotonic()
    result = client.post("/api/v1/calls", body, content_type="application/json").json()
    took = time.monotonic() - started
    assert result["status"] == "success", result
    assert not rules or result["data"]["removed_duplicates"] == rows // 10, result
    peak = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return took, int(peak) // 1024


if __name__ == "__main__":
    with scratch_instance():
        from django.core.files.base import ContentFile

        from accounts.keys import issue_key
        from audit.actors import OPERATOR
        from skills.catalog.definitions.setup import AgentDefinition
        from skills.catalog.entries import save_entry
        from skills.catalog.models import Agent
        from skills.files import storage

        save_entry(AgentDefinition(name="clerk", skills=("*",)), actor=OPERATOR)
        key = issue_key(clerk := Agent.objects.get().actor, actor=OPERATOR)
        report("Skill", "Format", "Rows", "File, MB", "Seconds", "Peak resident MB")
        for skill, format, usual in JOBS:
            for rows in (usual, 10 * usual):
                file = storage.upload(ContentFile(table(rows, format), f"a.{format}"), actor=clerk)
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    seconds, megabytes = pool.apply(measure, (key, skill, file.id, rows))
                report(skill, format, f"{rows:,}", file.size / 2**20, seconds, megabytes)
