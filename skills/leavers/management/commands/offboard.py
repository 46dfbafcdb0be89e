"""`countersign offboard`."""

from argparse import ArgumentParser
from typing import Any

from accounts.models import Person
from audit.actors import OPERATOR
from audit.erasure import erase_batch
from countersign.commands import PlainCommand
from countersign.errors import Refused
from skills.leavers.open_work import Item, OpenWork
from skills.leavers.withdrawals import offboard


class Command(PlainCommand):
    help = "Switches a person off, withdraws their open work, and says what must still end."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--erase",
            action="store_true",
            help="also erase their records, with their calls' amounts",
        )
        parser.add_argument("--dry-run", action="store_true", help="only list their open work")

    def handle(self, *, name: str, erase: bool, dry_run: bool, **_: Any) -> None:
        if not (person := Person.objects.filter(username=name).first()):
            raise Refused("not_found", f"There is no person named {name}.")
        work = OpenWork(person)
        self._list("To withdraw", work.to_withdraw)
        for sentence in work.consequences:
            self.stdout.write(sentence)
        if not dry_run:
            erasure = offboard(person, erases=erase, actor=OPERATOR)
            while erasure and not erasure.finished_at:
                erasure = erase_batch(erasure.id)
            self.stdout.write(f"{name} is switched off.")
            work = OpenWork(person)
            self._list("Busy, so the scheduler withdraws it", work.to_withdraw)
        self._list("Must end first", work.must_end + work.of_others)
        if work.erasure and not work.erasure.is_done:
            self.stdout.write(
                "Not fully erased yet. The scheduler finishes once the rest has ended."
            )
        elif erase and not dry_run:
            self.stdout.write("Their records are erased.")

    def _list(self, heading: str, items: list[Item]) -> None:
        lines = [f"  {it.row.pk}  {it.kind}: {it.title}. {it.note}" for it in items]
        if lines:
            self.stdout.write("\n".join([f"{heading}:", *lines]))
