"""The things that happen in a working day, each carried out once by the product itself."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.models import Person
from approvals.lifecycle import pass_deadlines
from approvals.models import Approval
from approvals.votes import Ballot, decide, view
from benchmarks.console.company import Desk
from skills.calls import companions, gate
from skills.calls.dispatch import send_queued
from skills.calls.models import Call, Entrance
from skills.calls.proposals import Proposal
from skills.runs import loop, requests
from skills.runs.models import Run

SMALL_AMOUNT, LARGE_AMOUNT = 417.53, 2861.47
REASON = "包装破损，客户要求退款"
PAID, DECLINED = (200, {"state": "paid"}), (200, {"state": "declined"})
LOST: tuple[int, dict[str, str]] = 503, {}

Answer = tuple[int, dict[str, Any]]


class Outside(BaseHTTPRequestHandler):
    """The backend and the model, which give the answers that a story has lined up."""

    answers: list[Answer] = []

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body = self.answers.pop(0)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_arguments: Any) -> None:
        pass


@contextmanager
def outside() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), Outside) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@dataclass
class Scene:
    """Who takes part in one story, and what it is about."""

    desk: Desk
    requester: Person
    reviewers: list[Person]
    order: str  # its digits
    pause: datetime | None = field(default=None, init=False)  # when it began to wait for people

    def call(self, risk: str, *answers: Answer, amount: float = SMALL_AMOUNT) -> Call:
        Outside.answers += answers
        desk, (skill, arguments) = self.desk, self._request(risk, amount)
        return gate.submit(
            Proposal(
                skill=skill,
                arguments=arguments,
                actor=desk.agent.actor,
                agent=desk.agent,
                key=desk.key,
                entrance=Entrance.REST,
                on_behalf_of=self.requester.username,
            )
        )

    def run(self, *risks: str, amount: float = SMALL_AMOUNT) -> Run:
        """A model turn for each call. It stops at a high-risk one, and else gives its answer."""
        for number, risk in enumerate(risks):
            name, arguments = self._request(risk, amount)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"id": f"turn{number}", "type": "function", "function": function}
            Outside.answers += [_turn(tool_calls=[call]), *([] if risk == "high" else [PAID])]
        if "high" not in risks:
            Outside.answers.append(_turn(content=f"Order SO-{self.order} is paid for."))
        text = f"订单 SO-{self.order} {REASON}"
        run = requests.start(self.desk.agent.name, text, actor=self.requester.actor)
        loop.advance(run.id)
        return run

    def vote(self, decision: str = "approve", *, by: int = 0) -> None:
        approval, person = self._approval(), self.reviewers[by]
        self.pause = self.pause or timezone.now()
        view(approval, person=person)
        comment = "The parcel was signed for." if decision == "reject" else ""
        decide(approval.id, Ballot(decision, approval.digest, "card", comment), person=person)

    def send(self, answer: Answer) -> None:
        Outside.answers.append(answer)
        send_queued(self._approval().call.id)

    def finish(self, run: Run) -> None:
        Outside.answers.append(_turn(content=f"That is all for order SO-{self.order}."))
        loop.advance(run.id)

    def expire(self) -> None:
        approval = self._approval()
        self.pause = approval.expires_at = timezone.now()
        approval.save()
        pass_deadlines(approval.id)

    def _approval(self) -> Approval:
        return Approval.objects.get(summary__contains=self.order)

    def _request(self, risk: str, amount: float) -> tuple[str, dict[str, Any]]:
        more = {} if risk == "low" else {"amount": amount, "reason": REASON}
        return self.desk.skills[risk][0].name, {"order_id": f"SO-{self.order}", **more}


def _turn(**message: Any) -> Answer:
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
    return 200, {"choices": [choice], "usage": {"total_tokens": 1480}}


def _kept(scene: Scene) -> None:
    companions.keep(scene.call("medium", PAID), person=scene.requester)


def _refunded(scene: Scene) -> None:
    run = scene.run("low", "high")
    scene.vote()
    scene.send(PAID)
    scene.finish(run)


def _refunded_by_two(scene: Scene) -> None:
    run = scene.run("high", amount=LARGE_AMOUNT)
    scene.vote()
    scene.vote(by=1)
    scene.send(PAID)
    scene.finish(run)


def _rejected(scene: Scene) -> None:
    run = scene.run("high")
    scene.vote("reject")
    scene.finish(run)


def _expired(scene: Scene) -> None:
    scene.call("high")
    scene.expire()


def _lost(scene: Scene) -> None:
    run = scene.run("high")
    scene.vote()
    scene.send(LOST)
    loop.advance(run.id)


def _half_approved(scene: Scene) -> None:
    scene.call("high", amount=LARGE_AMOUNT)
    scene.vote()


@transaction.atomic
def sign_in(scene: Scene) -> None:
    person = scene.requester
    person.trail.record("person.signed_in", actor=person.actor, methods=["password"])


@dataclass(frozen=True)
class Story:
    tell: Callable[[Scene], object]
    share: float  # of the calls, in percent
    is_open: bool = False  # it still waits for someone, so it is recent


STORIES = [
    Story(lambda scene: scene.call("low", PAID), 12),
    Story(lambda scene: scene.call("low", DECLINED), 2),
    Story(lambda scene: scene.call("high", amount=9000), 2),
    Story(lambda scene: scene.run("low"), 14),
    Story(_kept, 4),
    Story(_refunded, 36),
    Story(_refunded_by_two, 14),
    Story(_rejected, 4),
    Story(_expired, 0.8),
    Story(_lost, 0.2, is_open=True),
    Story(lambda scene: scene.call("medium", PAID), 1, is_open=True),
    Story(lambda scene: scene.run("high"), 8, is_open=True),
    Story(_half_approved, 2, is_open=True),
]
# These make no call, and bring the log up to its size.
SMALL_TALK = [Story(lambda scene: scene.run(), 0), Story(sign_in, 0)]
