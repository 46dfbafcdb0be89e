"""A stdio MCP server that misbehaves on request: `python stdio_mcp.py old|new|sdk JOURNAL`.

`old` speaks 2025-06-18, and `new` only 2026-07-28. `sdk` is made with the official SDK.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

ERA, JOURNAL = sys.argv[1], Path(sys.argv[2])
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}, "fee": {"type": "number"}}}
TOOLS = [
    {"name": it, "description": f"Does {it}.", "inputSchema": SCHEMA} for it in ("ship", "look")
]
FRESH = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if ERA == "new" else {}
printing, released = threading.Lock(), threading.Event()


def note(*entry):
    with JOURNAL.open("a") as journal:
        journal.write(json.dumps(entry) + "\n")


def say(line):
    with printing:
        sys.stdout.buffer.write(line.encode(errors="surrogateescape") + b"\n")
        sys.stdout.buffer.flush()


def answer(request, **fields):
    say(json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields}))


def call(request):
    arguments = request["params"]["arguments"]
    order, fee = arguments["order"], arguments.get("fee", "0")
    if order == "crash":
        os._exit(3)
    if order == "orphan":  # a helper keeps the output open
        note("helper", subprocess.Popen(["sleep", "600"]).pid)
        os._exit(3)
    if order == "wait":
        released.wait()
    if order == "release":
        released.set()
    if order == "noisy":
        say("Shipping \udcff…")
        say(json.dumps({"id": request["id"], "level": "info", "result": {"content": []}}))
        say('{"jsonrpc": "2.0", "id": [], "result": {}}')
        say('{"jsonrpc": "2.0", "method": "notifications/message", "params": {}}')
        say(json.dumps({"jsonrpc": "2.0", "id": request["id"], "method": "roots/list"}))
    if order == "slow":
        time.sleep(1)
    data = f'{{"order": "{order}", "fee": {"NaN" if order == "nan" else fee}}}'
    result = f'{{"resultType": "complete", "content": [], "structuredContent": {data}}}'
    say(f'{{"jsonrpc": "2.0", "id": {request["id"]}, "result": {result}}}')


def serve():
    has_shaken_hands = False
    for line in sys.stdin:
        request = json.loads(line, parse_float=str)
        method, params = request.get("method"), request.get("params", {})
        if method is None or "id" not in request:
            note(method or "answer", params or request)
        elif (method, ERA) == ("initialize", "old") and not has_shaken_hands:
            has_shaken_hands, about = True, {"name": "stdio", "version": "1"}
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}
            answer(request, result=hello)
        elif ERA == "old" and (not has_shaken_hands or method in ("initialize", "server/discover")):
            sys.exit("Unexpected request.")
        elif ERA == "new" and "_meta" not in params:
            answer(request, error={"code": -32601, "message": "Method not found"})
        elif method == "server/discover":
            hello = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
            answer(request, result=hello | FRESH)
        elif method == "tools/list":
            answer(request, result={"tools": TOOLS} | FRESH)
        elif method == "tools/call":
            note("call", params["arguments"]["order"])
            if params["arguments"]["order"] == "hang":
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                time.sleep(600)
            threading.Thread(target=call, args=[request], daemon=True).start()
        else:
            answer(request, result={})
    note("closed", os.getpid())


def serve_with_the_sdk():
    from mcp.server import MCPServer

    server = MCPServer("stdio", log_level="CRITICAL")

    @server.tool()
    def ship(order: str) -> dict[str, str]:
        """Ships an order."""
        note("call", order)
        return {"order": order}

    server.run()


note("started", {"pid": os.getpid(), "env": dict(os.environ), "arguments": sys.argv[3:]})
serve_with_the_sdk() if ERA == "sdk" else serve()
