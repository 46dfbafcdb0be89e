"""The refund as a DBOS workflow, which waits for its approval as a message."""

from queue import Queue
from typing import Any

from dbos import DBOS, SetWorkflowID

from benchmarks.peers import agent

DBOS(config={"name": "refunds", "system_database_url": agent.DATABASE, "log_level": "ERROR"})
ask_model, use_tool = DBOS.step()(agent.ask_model), DBOS.step()(agent.use_tool)
waiting: Queue[str] = Queue()
handles: dict[str, Any] = {}


def refund(order: str) -> list[agent.Message]:
    messages = agent.opening(order)
    while "tool_calls" in (message := ask_model(messages)):
        if agent.needs_approval(message):
            waiting.put(order)
            assert DBOS.recv(timeout_seconds=600)
        messages += [message, use_tool(message)]
    return [*messages, message]


def start(order: str) -> None:
    with SetWorkflowID(order):
        handles[order] = DBOS.start_workflow(workflow, order)
    waiting.get()


def approve(order: str) -> Any:
    DBOS.send(order, True)
    return handles.pop(order).get_result()


workflow = DBOS.workflow()(refund)
DBOS.launch()
agent.serve(start, approve)
DBOS.destroy()
