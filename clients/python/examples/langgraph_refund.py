"""A LangGraph agent that pauses for approval. Kill it, and run it again.

python langgraph_refund.py THREAD_ID "Refund order A-1001, it arrived damaged"
"""

import os
import sys

from langchain.agents import create_agent
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver

from countersign_client import Countersign, acting_for
from countersign_client.langgraph import CountersignTools

tools = CountersignTools(Countersign())
model = ChatOpenAI(model=os.environ["OPENAI_MODEL"], use_responses_api=False)

thread_id, words = sys.argv[1:]
config: RunnableConfig = {"configurable": {"thread_id": thread_id}}

with SqliteSaver.from_conn_string("threads.sqlite") as saver, acting_for("requester", words=words):
    agent = create_agent(
        model, tools, system_prompt="You help the refunds team.", checkpointer=saver
    )
    state = agent.get_state(config)
    if not state.values:
        agent.invoke({"messages": [{"role": "user", "content": words}]}, config)
    elif not state.interrupts:
        agent.invoke(None, config)  # it was killed at work, or has finished
    while (state := agent.get_state(config)).interrupts:
        for call in tools.waiting(state.interrupts):
            print("Waiting for", call.approval_url, flush=True)
        agent.invoke(tools.resume(state.interrupts), config)
    print(state.values["messages"][-1].text)
