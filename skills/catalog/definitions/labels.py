"""What a document says besides its definition: how the thing stands on an instance."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from countersign.messages import gettext as _
from skills.catalog.definitions.parts import Line, Name, Part

Number = tuple[int, int, int]


def spelled(number: Number) -> str:
    return ".".join(map(str, number))


def _version(text: str) -> str:
    if not re.fullmatch(r"((0|[1-9][0-9]{0,5})(\.|$)){3}", text) or text.endswith("."):
        raise ValueError(_("Write three numbers, such as 2.1.0."))
    return text


def _only_true(paused: bool) -> bool:
    if not paused:  # or applying an old file would undo an emergency stop
        raise ValueError(_("A file never resumes anything. Leave this out."))
    return paused


class Labels(Part):
    version: Annotated[Line, AfterValidator(_version)] = ""
    draft: bool = False  # it is never published
    # It is not the live version, and is there because an agent, a step or a fact names it.
    pinned: bool = False
    state: Literal["deprecated", "rolled_back"] | None = None  # of such a version
    paused: Annotated[bool, AfterValidator(_only_true)] = False
    successor: Name | None = None
    revoked: tuple[Line, ...] = ()  # its standing approvals

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.draft and (self.version or self.pinned):
            raise ValueError(_("A draft has no version."))
        if self.pinned and not self.version:
            raise ValueError(_("A pinned document needs its version."))
        if self.state and not self.pinned:
            raise ValueError(_("Only a pinned document has a state."))
        return self

    @property
    def number(self) -> Number | None:
        if not self.version:
            return None
        major, minor, patch = map(int, self.version.split("."))
        return major, minor, patch


KEYS_OF_KIND = {"skill": set(Labels.model_fields), "agent": {"paused"}}
