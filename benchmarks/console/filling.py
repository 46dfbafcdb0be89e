"""Filling an instance with a year of work, half of it in the last 30 days."""

import multiprocessing
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib import import_module
from typing import NamedTuple, TypeVar

from django.db import connection
from django.db.models import Max
from django.utils import timezone

from audit.index import index_backlog
from audit.models import Event, SearchEntry
from audit.proof.seals import seal
from benchmarks.console import stories
from benchmarks.console.company import Company, found
from benchmarks.console.copying import REASONS, Batch, Original, particulars, stored_keys
from benchmarks.console.stories import SMALL_TALK, STORIES, Scene, Story
from countersign.time_limits import long_job
from skills.evals import overlaps
from skills.ledger import entries as ledger

Item = TypeVar("Item")

BATCH = 500  # stories
LONGEST_WAIT = timedelta(hours=12)


@dataclass(frozen=True)
class Size:
    events: int = 1_000_000
    calls: int = 100_000  # a tenth of them wait for approval
    skills: int = 2000
    people: int = 400


class Copy(NamedTuple):
    start: datetime
    original: Original
    first_event: int = 0


@long_job()
def fill(size: Size) -> None:
    with stories.outside() as address:
        company = found(skills=size.skills, people=size.people, address=address)
        originals = {story: tell(story, company) for story in (*STORIES, *SMALL_TALK)}
    plan = Plan(company, _retellings(originals, size))
    [index] = [it for it in SearchEntry._meta.indexes if it.name == "search_tokens"]
    with connection.schema_editor() as editor:
        editor.remove_index(SearchEntry, index)
    connection.close()  # each writer needs one of its own
    writers = [
        multiprocessing.get_context("fork").Process(target=plan.write, args=[number, 2])
        for number in range(2)
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
        assert writer.exitcode == 0
    with connection.schema_editor() as editor:
        editor.execute("SET LOCAL maintenance_work_mem = '1GB'")
        editor.add_index(SearchEntry, index)
    plan.finish()
    with connection.cursor() as cursor:
        # The copies' tokens are counted as an upgrade counts those of the past.
        cursor.execute("TRUNCATE catalog_tokenuse, catalog_tokentotal")
        cursor.execute(import_module("skills.runs.migrations.0010_past_tokens").COUNT)
        cursor.execute("VACUUM ANALYZE")  # as autovacuum would have, over a year


def tell(story: Story, company: Company) -> Original:
    before, last = stored_keys(), _last_event()
    scene = Scene(company.desks[0], company.requesters[0], company.reviewers[:2], _order(last))
    story.tell(scene)
    assert not stories.Outside.answers, "the story did not go as planned"
    index_backlog()
    added = {table: keys - before[table] for table, keys in stored_keys().items()}
    events = Event.objects.filter(number__gt=last).select_related("payload", "searchentry")
    return Original(scene, added, list(events.order_by("number")))


def _retellings(originals: dict[Story, Original], size: Size) -> list[tuple[Story, Original]]:
    chosen = [
        story
        for story in STORIES
        for _ in range(round(size.calls * story.share / 100 / originals[story].calls) - 1)
    ]
    missing = size.events - Event.objects.count() - sum(originals[it].events for it in chosen)
    chance = random.Random(1)
    while missing > 0:
        chosen.append(chance.choice([it for it in SMALL_TALK if originals[it].events <= missing]))
        missing -= originals[chosen[-1]].events
    return [(story, originals[story]) for story in chosen]


class Plan:
    """When each story is to happen again."""

    def __init__(self, company: Company, retellings: Iterable[tuple[Story, Original]]) -> None:
        self._company, self._chance, self._now = company, random.Random(1), timezone.now()
        copies = [Copy(self._moment(story.is_open), original) for story, original in retellings]
        self._copies, number = [], _last_event() + 1
        for copy in sorted(copies, key=lambda it: it.start):
            self._copies.append(copy._replace(first_event=number))
            number += copy.original.events

    def write(self, writer: int = 0, writers: int = 1) -> None:
        """Store this writer's share of the copies."""
        for first in range(writer * BATCH, len(self._copies), writers * BATCH):
            copies = self._copies[first : first + BATCH]
            batch, chance = Batch(copies[0].first_event), random.Random(copies[0].first_event)
            for start, original, number in copies:
                wait = min(timedelta(seconds=chance.lognormvariate(6, 2)), LONGEST_WAIT)
                wait = min(wait, (self._now - start) / 2)
                original.copy(batch, _chosen(self._company, number, chance), start, wait, chance)
            batch.store()

    def finish(self) -> None:
        """Do what the scheduler would have done by now."""
        with connection.cursor() as cursor:
            sequence = "pg_get_serial_sequence('audit_event', 'number')"
            cursor.execute(f"SELECT setval({sequence}, %s)", [_last_event()])
            queue = "INSERT INTO audit_unsealed SELECT number FROM audit_event WHERE number >= %s"
            cursor.execute(queue, [self._copies[0].first_event])
            cursor.execute("INSERT INTO ledger_stale (subject) SELECT id FROM calls_call")
            cursor.execute("ANALYZE audit_unsealed, audit_event, calls_call")
        seal()
        while not ledger.sweep():
            pass
        overlaps.refresh()

    def _moment(self, is_open: bool) -> datetime:
        least, most = (0, 14) if is_open else (0, 30) if self._chance.random() < 0.45 else (30, 365)
        return self._now - timedelta(days=self._chance.uniform(least, most), seconds=10)


def _chosen(company: Company, number: int, chance: random.Random) -> list[str]:
    def favouring_the_first(items: Sequence[Item]) -> Item:
        return items[int(len(items) * chance.random() ** 2)]

    desk, reviewer = favouring_the_first(company.desks), favouring_the_first(company.reviewers)
    second = chance.choice([it for it in company.reviewers if it is not reviewer])
    scene = Scene(desk, favouring_the_first(company.requesters), [reviewer, second], _order(number))
    picks = {risk: favouring_the_first(range(len(its))) for risk, its in desk.skills.items()}
    amount = (chance.randrange(10, 4999) * 10 + chance.randrange(1, 10)) / 100
    return particulars(scene, picks, amount, chance.choice(REASONS))


def _order(number: int) -> str:
    return str(10**9 + number * 7919 % 10**9)


def _last_event() -> int:
    return int(Event.objects.aggregate(last=Max("number"))["last"] or 0)
