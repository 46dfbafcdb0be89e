"""A run's steps, and the questions that the loop asks of them."""

from audit.log import Trail
from audit.masking import Mask
from skills.calls.models import Call
from skills.catalog.client import Message, text_of
from skills.catalog.models import Version
from skills.catalog.resolving import Lot
from skills.runs.models import Run, Step
from skills.runs.replies import ToolCall, replayable, tool_calls_of

LONGEST_WORDS = 4000
MISTAKES_OF_THE_MODEL = {"invalid_arguments", "unknown_skill"}


class Transcript:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.steps = list(run.steps.select_related("call__version"))

    def add(
        self,
        kind: Step.Kind,
        message: Message,
        *,
        call: Call | None = None,
        truncated: bool = False,
        tokens: int = 0,
    ) -> None:
        """Store a step. The caller holds the run's lock."""
        number = len(self.steps) + 1
        fields = {"kind": kind, "message": message, "call": call, "truncated": truncated}
        self.steps.append(Step.objects.create(run=self.run, number=number, tokens=tokens, **fields))

    def of_kind(self, kind: Step.Kind) -> list[Step]:
        return [step for step in self.steps if step.kind == kind]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [it for step in self.of_kind(Step.Kind.MODEL) for it in tool_calls_of(step.message)]

    @property
    def unsubmitted(self) -> list[ToolCall]:
        """What the model has asked for that the gate has not seen yet."""
        return self.tool_calls[len(self.of_kind(Step.Kind.CALL)) :]

    @property
    def unanswered(self) -> list[Step]:
        """The calls whose results the model has not been given yet."""
        return [step for step in self.of_kind(Step.Kind.CALL) if "content" not in step.message]

    @property
    def is_mid_turn(self) -> bool:
        return bool(self.unsubmitted or self.unanswered)

    @property
    def turns(self) -> list[list[Step]]:
        """Since the user last spoke: each reply of the model, with the steps that it led to."""
        turns: list[list[Step]] = []
        for step in self.steps:
            if step.kind == Step.Kind.USER:
                turns = []
            elif step.kind == Step.Kind.MODEL:
                turns.append([step])
            else:
                turns[-1].append(step)
        return turns

    @property
    def wasted_turns(self) -> int:
        """How many turns in a row, up to now, were nothing but the model's mistakes."""
        count = 0
        for _reply, *effects in self.turns:
            wasted = all(not it.call or it.call.code in MISTAKES_OF_THE_MODEL for it in effects)
            count = count + 1 if wasted else 0
        return count

    @property
    def messages(self) -> list[Message]:
        return [
            replayable(step.message) if step.kind == Step.Kind.MODEL else step.message
            for step in self.steps
        ]

    @property
    def words(self) -> str:
        """What the user has said, or the end of it."""
        said = "\n".join(text_of(step.message) for step in self.of_kind(Step.Kind.USER))
        return said if len(said) <= LONGEST_WORDS else f"…{said[-LONGEST_WORDS:]}"

    @property
    def lot(self) -> Lot:
        """During a rollout, the whole run sees and calls one version of a skill."""
        return Lot(self.run.id, {it.call.version_id for it in self.steps if it.call})

    @property
    def mask(self) -> Mask:
        """Every sensitive value that the run has met, those in calls still to come included."""
        known = {value for step in self.steps if step.call for value in step.call.hidden}
        coming = self.unsubmitted
        versions = Version.objects.filter(
            skill__name__in=[it.name for it in coming if it.name.isprintable()]
        )
        names = {name for each in versions.values_list("sensitive", flat=True) for name in each}
        learned = Mask(frozenset(names)).learning([it.arguments for it in coming])
        return Mask(values=learned.values | known)

    @property
    def trail(self) -> Trail:
        run = self.run
        return Trail(
            {"run": run.id, "agent": run.agent_id, "requester": run.requester_id},
            {"agent": run.agent.name, "requester": run.requester and run.requester.username},
            self.mask,
        )
