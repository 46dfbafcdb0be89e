"""An MCP server of the 2025 revisions, with a session, that answers tools/call as it is told to."""

import json

from tests.support.servers import Answer

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "scripted", "version": "1"},
}


class ScriptedServer:
    """At the backend's root. It has forgotten the session by the time that it is told to end it."""

    def __init__(self, backend, *answers, listing=None):
        self.calls, self._answers, self._listing = [], list(answers), listing
        backend.on("POST /", self._answer)

    def _answer(self, request):
        method = request.json["method"]
        if method == "initialize":
            answer = message(result=HELLO, headers={"Mcp-Session-Id": "one"})
        elif method == "tools/list":
            answer = self._listing
        elif method == "tools/call":
            self.calls.append(request)
            answer = self._answers.pop(0) if len(self._answers) > 1 else self._answers[0]
        else:
            answer = Answer(status=202 if method == "notifications/initialized" else 404)
        return answer(request) if callable(answer) else answer


def message(*, status=200, headers=None, **fields):
    def answer(request):
        return Answer({"jsonrpc": "2.0", "id": request.json["id"], **fields}, status, headers or {})

    return answer


def result_of(data):
    text = {"type": "text", "text": json.dumps(data)}
    return message(result={"content": [text], "structuredContent": data})
