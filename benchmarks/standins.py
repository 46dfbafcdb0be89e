"""The instant backend and the scripted model that every contender talks to. Their CPU is nobody's.

The model's name is how many milliseconds it takes. It looks an order up, then the policy, proposes
a refund, and reports.
"""

import asyncio
import json
import multiprocessing
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

ANSWER = "The order was refunded."


async def backend(request: Request) -> JSONResponse:
    return JSONResponse({"state": "paid", "amount": 129.5, "received": time.monotonic()})


async def sale(request: Request) -> JSONResponse:
    """Orders such as A-17, of a hundred customers."""
    number = int(request.path_params["order"].removeprefix("A-"))
    return JSONResponse({"customer": f"C-{number % 100}", "amount": 129.5})


async def hang(request: Request) -> JSONResponse:
    await asyncio.sleep(3600)
    return await backend(request)


def customer_rows(count: int) -> list[dict[str, str]]:
    return [
        {
            "id": f"C-{row}",
            "name": f"客户{row}",
            "phone": str(13_000_000_000 + row * 7_919_117 % 10**9),
            "email": f"u{row * 104_729_003 % 10**9}@example.com",
            "address": f"上海市浦东新区世纪大道{row * 7919 % 10**5}号 {row}室",
        }
        for row in range(count)
    ]


async def customers(request: Request) -> JSONResponse:
    return JSONResponse(customer_rows(int(request.query_params["rows"])))


async def model(request: Request) -> JSONResponse:
    asked = await request.json()
    await asyncio.sleep(int(asked["model"]) / 1000)
    order = next(it["content"] for it in asked["messages"] if it["role"] == "user").split()[-1]
    calls = [
        ("get_order", {"order_id": order}),
        ("get_policy", {"topic": "refunds"}),
        ("issue_refund", {"order_id": order, "amount": 129.5}),
    ]
    turn = sum(it["role"] == "tool" for it in asked["messages"])
    message: dict[str, Any] = {"role": "assistant", "content": ANSWER}
    if turn < len(calls):
        function = {"name": calls[turn][0], "arguments": json.dumps(calls[turn][1])}
        call = {"id": f"call{turn}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return JSONResponse({"choices": [choice], "usage": {"total_tokens": 500}})


@contextmanager
def standing_in() -> Iterator[str]:
    """Yields the address of both."""
    routes = [
        Route("/v1/chat/completions", model, methods=["POST"]),
        Route("/hang", hang, methods=["GET", "POST"]),
        Route("/sales/{order}", sale),
        Route("/customers", customers),
        Route("/{path:path}", backend, methods=["GET", "POST"]),
    ]
    config = uvicorn.Config(
        Starlette(routes=routes),
        log_level="error",
        timeout_keep_alive=600,
        timeout_graceful_shutdown=1,  # or, told to stop, it would wait for the requests that hang
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.Process(target=uvicorn.Server(config).run, args=[[listener]])
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()
