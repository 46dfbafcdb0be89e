"""Whatever a model replies, its run comes to rest and can be shown."""

import json

from hypothesis import given

from skills.runs import loop
from tests.support.calls import EAST
from tests.support.fuzzing import altered, examples
from tests.support.servers import calls, says

ASKED = [
    ["list_pending_refunds", EAST],
    ["issue_refund", {"order_id": "A-1", "amount": 5}],
    ["remember", {"topic": "order", "text": "A-1"}],
    ["ask_user", {"question": "Which?", "choices": ["a"]}],
    ["find_skills", {"query": "refund"}],
    ["read_result", {"call_id": "call_1", "offset": 0}],
]


def calling(pair):
    is_whole = isinstance(pair, list) and len(pair) == 2
    return calls((pair[0], json.dumps(pair[1])) if is_whole else ("issue_refund", pair))


def test_a_run_survives_any_reply(cast, model):
    @examples(15)
    @given(altered(says("Hi"), calls(ASKED[0])) | altered(*ASKED).map(calling))
    def ask(reply):
        model.will(reply, says("Done."))
        loop.advance(id := cast.requester.ask("Refund A-1")["id"])
        assert cast.requester.get(f"runs/{id}").json()["state"] not in ("queued", "running")
        assert cast.requester.console.get(f"/admin/runs/{id}/").status_code == 200

    ask()
