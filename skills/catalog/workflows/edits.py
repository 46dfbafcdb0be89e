"""Changing the steps in a draft. Each function changes a copy of its data in place."""

import copy
from itertools import takewhile
from typing import Any

from countersign.errors import Refused
from countersign.messages import gettext as _
from skills.catalog.definitions.workflow import RESERVED_IDS, Workflow, at_path, placed

Data = dict[str, Any]


def insert(workflow: Data, step: Data, *, after: str = "", inside: str = "") -> None:
    """Insert a step after `after`, or first inside `inside`, or else at the very start."""
    if after:
        siblings, index = _find(workflow, after)
        siblings.insert(index + 1, step)
    elif inside:
        holder = step_named(workflow, inside)
        holder = holder.get("repeat", holder)
        holder.setdefault("parallel" if "parallel" in holder else "steps", []).insert(0, step)
    else:
        workflow.setdefault("steps", []).insert(0, step)


def replace(workflow: Data, step: Data) -> None:
    siblings, index = _find(workflow, step["id"])
    siblings[index] = step


def remove(workflow: Data, id: str) -> None:
    """Remove a step. Its inner steps take its place and its condition, so none runs more often."""
    siblings, index = _find(workflow, id)
    step = siblings[index]
    holder = step.get("repeat", step)
    inner = holder.get("parallel") or holder.get("steps", [])
    for it in inner if step.get("if") else ():
        it["if"] = f"({step['if']}) && ({it['if']})" if it.get("if") else step["if"]
    siblings[index : index + 1] = inner


def put_back(workflow: Data, earlier: Data, id: str) -> None:
    """Insert a removed step where it was in an `earlier` workflow, or as near as what is left
    allows. Its inner steps took its place then, so it comes back without them."""
    siblings, index = _find(earlier, id)
    step = copy.deepcopy(siblings[index])
    holder = step.get("repeat", step)
    holder |= {key: [] for key in ("steps", "parallel") if key in holder}
    paths = {it.id: path for path, it in placed(Workflow.model_validate(earlier).steps, ())}
    before = [it for it in takewhile(id.__ne__, paths) if has_step(workflow, it)]
    # Its earlier siblings, the steps around it, and their earlier siblings.
    near = [it for it in before if paths[it][:-1] == paths[id][: len(paths[it]) - 1]]
    if near and paths[near[-1]] == paths[id][: len(paths[near[-1]])]:
        insert(workflow, step, inside=near[-1])
    else:
        insert(workflow, step, after=near[-1] if near else "")


def has_step(workflow: Data, id: str) -> bool:
    return any(step.id == id for step in Workflow.model_validate(workflow).every_step)


def move(workflow: Data, id: str, by: int) -> None:
    siblings, index = _find(workflow, id)
    siblings.insert(max(index + by, 0), siblings.pop(index))


def step_named(workflow: Data, id: str) -> Data:
    siblings, index = _find(workflow, id)
    return siblings[index]


def free_id(workflow: Data, wish: str) -> str:
    taken = {step.id for step in Workflow.model_validate(workflow).every_step} | RESERVED_IDS
    wish = wish.replace("-", "_")[:60]
    wish = f"step_{wish}"[:60] if wish[0].isdigit() else wish
    return next(it for it in (wish, *(f"{wish}_{n}" for n in range(2, 999))) if it not in taken)


def _find(workflow: Data, id: str) -> tuple[list[Data], int]:
    for path, step in placed(Workflow.model_validate(workflow).steps, ("steps",)):
        if step.id == id:
            return at_path(workflow, path[:-1]), int(path[-1])
    raise Refused("not_found", _("The draft has no such step any more."))
