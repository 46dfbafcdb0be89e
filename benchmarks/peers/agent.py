"""What the peers' agents share. It runs in their environment, and so imports nothing of ours.

A script takes the stand-ins' address and a database. For each number on standard input it carries
that many runs through, and prints a line.
"""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from typing import Any

import openai
import urllib3

Message = dict[str, Any]

STANDINS, DATABASE = sys.argv[1:]
CLIENTS = 4
FIELDS = {
    "get_order": {"order_id": {"type": "string"}},
    "get_policy": {"topic": {"type": "string"}},
    "issue_refund": {"order_id": {"type": "string"}, "amount": {"type": "number"}},
}
TOOLS: Any = [
    {"type": "function", "function": {"name": name, "parameters": {"properties": fields}}}
    for name, fields in FIELDS.items()
]

client = openai.OpenAI(base_url=f"{STANDINS}/v1", api_key="none")
pool = urllib3.PoolManager(maxsize=CLIENTS)


def opening(order: str) -> list[Message]:
    return [
        {"role": "system", "content": "You help the refunds team."},
        {"role": "user", "content": f"Refund {order}"},
    ]


def ask_model(messages: Any) -> Message:
    reply = client.chat.completions.create(model="0", messages=messages, tools=TOOLS)
    return reply.choices[0].message.model_dump(exclude_none=True)


def needs_approval(message: Message) -> bool:
    return bool(message["tool_calls"][0]["function"]["name"] == "issue_refund")


def use_tool(message: Message) -> Message:
    [call] = message["tool_calls"]
    arguments = json.loads(call["function"]["arguments"])
    if needs_approval(message):
        reply = pool.request("POST", f"{STANDINS}/refunds", json=arguments)
    else:
        reply = pool.request("GET", f"{STANDINS}/{call['function']['name']}", fields=arguments)
    return {"role": "tool", "tool_call_id": call["id"], "content": reply.data.decode()}


def serve(start: Callable[[str], object], approve: Callable[[str], list[Message]]) -> None:
    """All runs reach their approval before any is approved, as they do for Countersign."""
    orders = (f"A-{number}" for number in count())
    with ThreadPoolExecutor(CLIENTS) as clients:
        for line in sys.stdin:
            batch = list(islice(orders, int(line)))
            list(clients.map(start, batch))
            assert all(len(messages) == 9 for messages in clients.map(approve, batch))
            print("done", flush=True)
