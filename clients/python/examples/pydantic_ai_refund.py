"""A Pydantic AI agent that pauses for approval. Kill it, and run it again.

python pydantic_ai_refund.py RUN_ID "Refund order A-1001, it arrived damaged"
"""

import os
import sys
from pathlib import Path

from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, ModelMessage
from pydantic_ai.models.openai import OpenAIChatModel

from countersign_client import Countersign, acting_for
from countersign_client.pydantic_ai import CountersignTools

tools = CountersignTools(Countersign())
agent = Agent(
    OpenAIChatModel(os.environ["OPENAI_MODEL"]),
    instructions="You help the refunds team.",
    tools=tools,
    output_type=[str, DeferredToolRequests],
)


class Paused(BaseModel):
    messages: list[ModelMessage]
    requests: DeferredToolRequests


run_id, words = sys.argv[1:]
saved = Path(f"{run_id}.json")

with acting_for("requester", words=words):
    while True:
        if saved.exists():
            paused = Paused.model_validate_json(saved.read_text())
            for call in tools.waiting(paused.requests):
                print("Waiting for", call.approval_url, flush=True)
            results = tools.resume_sync(paused.requests)
            result = agent.run_sync(message_history=paused.messages, deferred_tool_results=results)
        else:
            result = agent.run_sync(words)
        if not isinstance(result.output, DeferredToolRequests):
            break
        paused = Paused(messages=result.all_messages(), requests=result.output)
        saved.write_text(paused.model_dump_json())
print(result.output)
saved.unlink(missing_ok=True)
