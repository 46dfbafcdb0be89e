"""An agent of the OpenAI Agents SDK that pauses for approval. Kill it, and run it again.

python openai_agents_refund.py RUN_ID "Refund order A-1001, it arrived damaged"
"""

import asyncio
import os
import sys
from pathlib import Path

from agents import Agent, OpenAIChatCompletionsModel, Runner, RunState
from openai import AsyncOpenAI

from countersign_client import Countersign, acting_for
from countersign_client.openai_agents import CountersignTools

tools = CountersignTools(Countersign())
model = OpenAIChatCompletionsModel(os.environ["OPENAI_MODEL"], AsyncOpenAI())
agent = Agent(name="Refunds", instructions="You help the refunds team.", model=model, tools=tools)


async def main(run_id: str, words: str) -> None:
    saved = Path(f"{run_id}.json")
    with tools.run(run_id), acting_for("requester", words=words):
        while True:
            if saved.exists():
                state = await RunState.from_string(agent, saved.read_text())
                for call in await tools.propose(state):
                    print("Waiting for", call.approval_url, flush=True)
                result = await Runner.run(agent, await tools.resume(state))
            else:
                result = await Runner.run(agent, words)
            if not result.interruptions:
                break
            saved.write_text(result.to_state().to_string())
    print(result.final_output)
    saved.unlink(missing_ok=True)


asyncio.run(main(*sys.argv[1:]))
