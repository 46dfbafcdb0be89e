"""Runs agents of the real frameworks for the tests, in the interpreter that has them.

Each line of input is a command, and gets one line of output. Nothing but what a framework stores
is kept from one command to the next: the client, the tools and the agent are made anew.
"""

import asyncio
import json
import sys
import traceback
from decimal import Decimal

import agents
import pydantic_ai
from countersign_client import Countersign, acting_for
from countersign_client import langgraph as for_langgraph
from countersign_client import openai_agents as for_openai
from countersign_client import pydantic_ai as for_pydantic
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from openai import AsyncOpenAI
from pydantic import TypeAdapter
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

WORDS = "Go ahead."
PAUSED = TypeAdapter(tuple[list[pydantic_ai.ModelMessage], pydantic_ai.DeferredToolRequests])
stored, checkpoints = {}, InMemorySaver()


async def openai_agents(client, functions, model_url, name, step):
    tools = for_openai.CountersignTools(client, functions=functions)
    model = agents.OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=model_url, api_key="none"))
    agent = agents.Agent(name="Refunds", model=model, tools=tools)
    with tools.run(name):
        given = WORDS
        if step != "start":
            given = await agents.RunState.from_string(agent, stored[name])
        if step == "resume":
            given = await tools.resume(given, timeout=60)
        result = await agents.Runner.run(agent, given)
        if not result.interruptions:
            return result.final_output
        stored[name] = result.to_state().to_string()
        return await tools.propose(result.to_state())


async def pydantic_agent(client, functions, model_url, name, step):
    tools = for_pydantic.CountersignTools(client, functions=functions)
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=model_url, api_key="none"))
    outputs = [str, pydantic_ai.DeferredToolRequests]
    agent = pydantic_ai.Agent(model, tools=tools, output_type=outputs)
    if step == "start":
        result = await agent.run(WORDS)
    else:
        messages, requests = PAUSED.validate_json(stored[name])
        if step == "resume":
            results = await tools.resume(requests, timeout=60)
            result = await agent.run(message_history=messages, deferred_tool_results=results)
        else:
            result = await agent.run(message_history=messages)
    if isinstance(result.output, str):
        return result.output
    stored[name] = PAUSED.dump_json((result.all_messages(), result.output))
    return tools.waiting(result.output)


def chat_model(model_url):
    return ChatOpenAI(model="m", base_url=model_url, api_key="none", use_responses_api=False)


async def langchain_agent(client, functions, model_url, name, step):
    """Each tool call is a task of its own. Async."""
    tools = for_langgraph.CountersignTools(client, functions=functions)
    graph = create_agent(chat_model(model_url), tools, checkpointer=checkpoints)
    config, given = {"configurable": {"thread_id": name}}, {"messages": [("user", WORDS)]}
    interrupts = graph.get_state(config).interrupts
    if step == "resume":
        given = await tools.aresume(interrupts, timeout=60)
    elif step == "replay":
        given = Command(resume={it.id: "approved" for it in interrupts})
    state = await graph.ainvoke(given, config)
    return tools.waiting(state.get("__interrupt__", ())) or state["messages"][-1].text


def tool_node(client, functions, model_url, name, step):
    """A turn's tool calls share one task. Sync."""
    tools = for_langgraph.CountersignTools(client, functions=functions)
    model = chat_model(model_url).bind_tools(tools)
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(tools))
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_edge(START, "model").add_edge("tools", "model")
    graph = builder.add_conditional_edges("model", tools_condition).compile(checkpoints)
    config, given = {"configurable": {"thread_id": name}}, {"messages": [("user", WORDS)]}
    if step != "start":
        given = None
    if step == "resume":
        while interrupts := graph.get_state(config).interrupts:
            graph.invoke(tools.resume(interrupts, timeout=60), config)
    state = graph.invoke(given, config)
    return tools.waiting(state.get("__interrupt__", ())) or state["messages"][-1].text


def obey(framework, url, key, person, **terms):
    client, ran = Countersign(url, key), []

    @client.governed()
    async def give_credit(customer: str, amount: Decimal):
        ran.append([customer, str(amount)])
        if customer == "unlucky":
            raise ConnectionError
        return {"balance": amount}

    try:
        with acting_for(person, words=WORDS):
            said = globals()[framework](client, [give_credit], **terms)
            said = asyncio.run(said) if asyncio.iscoroutine(said) else said
    except Exception:
        return {"error": traceback.format_exc()}
    if isinstance(said, str):
        return {"answer": said, "ran": ran}
    return {"waiting": [vars(it) for it in said], "ran": ran}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(obey(**json.loads(line))), flush=True)
