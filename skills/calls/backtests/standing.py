"""Which standing approvals were in force for a past call, and which would have been by a draft."""

from collections import defaultdict
from datetime import datetime
from functools import cached_property

from skills.calls.history import PastCall
from skills.calls.models import Call, State
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.models import Skill, StandingApproval
from skills.catalog.releases.standing import Given, given_for, to_be_given
from skills.policy.rulings import Policy, Uncovered

GIVEN = Given("")  # by enough people, none of whom the call is for
# These hold for as long as the same people stand behind a standing approval.
ABOUT_ITS_GIVERS = {
    Uncovered.NOT_IN_FORCE,
    Uncovered.REVOKED,
    Uncovered.GIVER_NOT_ELIGIBLE,
    Uncovered.OWN_REQUEST,
    Uncovered.TOO_FEW_GIVERS,
}


class StandingHistory:
    """`draft` is None if its policy is the live version's."""

    def __init__(self, skill: Skill, draft: SkillDefinition | None) -> None:
        self._rows = {it.id: it for it in StandingApproval.objects.filter(skill=skill.id)}
        # Reviewers would give these with the draft, whatever became of earlier ones.
        self._given_anew = set(to_be_given(skill, draft, is_a_draft=True) if draft else ())
        given = given_for(skill.live, "") if skill.live else {}
        self._revoked_at = {
            name: self._rows[it.id].revoked_at for name, it in given.items() if it.is_revoked
        }
        self.never_sent: set[str] = set()  # the once unknown writes that the draft refuses

    def name_of(self, standing_id: str) -> str:
        return self._rows[standing_id].name

    def given(self, past: PastCall, policy: Policy, *, is_the_draft: bool) -> dict[str, Given]:
        record, given = past.row.policy or {}, dict[str, Given]()
        passed_over = record.get("once_passed_over", {}) | record.get("passed_over", {})
        for name in policy.caps:
            is_held_back = passed_over.get(name) in ABOUT_ITS_GIVERS
            if is_the_draft and name in self._given_anew:
                is_held_back = False
            elif is_the_draft and (revoked_at := self._revoked_at.get(name)):
                was_in_force = name in past.version.definition.standing
                is_held_back |= not was_in_force or past.row.created_at >= revoked_at
            given |= {} if is_held_back else {name: GIVEN}
        return given

    def shares_an_unknown(self, past: PastCall, *, is_the_draft: bool) -> bool:
        now = past.row.created_at
        return any(
            start <= now
            and not (end and end <= now)
            and not (is_the_draft and id in self.never_sent)
            for subject in (past.row.policy or {}).get("subjects", ())
            for id, start, end in self._unknown_writes.get(subject, ())
        )

    @cached_property
    def _unknown_writes(self) -> dict[str, list[tuple[str, datetime, datetime | None]]]:
        """For each fact, the writes of any skill whose outcome was unknown, from when to when."""
        writes = Call.objects.filter(not_done_after__isnull=False, policy__isnull=False)
        found = defaultdict(list)
        for it in writes.only("state", "policy", "created_at", "sent_at", "finished_at").iterator():
            end = None if it.state == State.UNKNOWN else it.finished_at
            for subject in it.policy.get("subjects", ()):
                found[subject].append((it.id, it.sent_at or it.created_at, end))
        return found
