"""The refund as a LangGraph graph, with its PostgreSQL checkpointer and an interrupt."""

from operator import add
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from benchmarks.peers import agent


class State(TypedDict):
    messages: Annotated[list[agent.Message], add]


def plan(state: State) -> State:
    return {"messages": [agent.ask_model(state["messages"])]}


def act(state: State) -> State:
    if agent.needs_approval(message := state["messages"][-1]):
        assert interrupt(message)
    return {"messages": [agent.use_tool(message)]}


def invoke(order: str, given: object) -> Any:
    thread = {"configurable": {"thread_id": order}}
    return graph.invoke(given, thread, durability="sync")["messages"]


builder = StateGraph(State).add_node(plan).add_node(act)
builder.add_edge(START, "plan").add_edge("act", "plan")
builder.add_conditional_edges(
    "plan", lambda it: "act" if "tool_calls" in it["messages"][-1] else END
)

with PostgresSaver.from_conn_string(agent.DATABASE) as saver:
    saver.setup()
    graph = builder.compile(checkpointer=saver)
    agent.serve(
        start=lambda order: invoke(order, {"messages": agent.opening(order)}),
        approve=lambda order: invoke(order, Command(resume=True)),
    )
