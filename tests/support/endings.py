"""One real call for each way that a call can end."""

from approvals import lifecycle
from skills.calls.endings import Ending
from tests.support.calls import (
    BY_ORDER,
    PAID,
    PAY,
    alter,
    approved,
    deliver,
    draft,
    lose_answer,
    pass_time,
    pay,
    propose,
    refunds_with,
)
from tests.support.servers import Answer


def one_of_each(cast, backend):
    """The id of a call for each ending. Besides, one undo succeeds."""
    refunds_with(preview=BY_ORDER, errors={"expired": "The coupon has expired."})
    for order in ("A-9", "A-10"):
        backend.on(f"GET /refunds/{order}", PAID)
    made = {Ending.SUCCEEDED: pay(cast, order_id="A-1")}
    backend.on(PAY, Answer({"code": "expired"}, 400), PAID)
    made[Ending.FAILED] = pay(cast, order_id="A-2")
    made[Ending.UNKNOWN] = lose_answer(cast, backend, order_id="A-3")

    made[Ending.STOPPED] = approved(cast, order_id="A-4")
    alter(cast.requester, is_active=False)
    deliver(cast, made[Ending.STOPPED])
    alter(cast.requester, is_active=True)

    made[Ending.REFUSED] = propose(cast, order_id="A-5", amount="much")
    made[Ending.REJECTED] = propose(cast, order_id="A-6")
    cast.reviewer.decide(made[Ending.REJECTED], "reject", comment="No.")
    made[Ending.EXPIRED] = propose(cast, order_id="A-7")
    pass_time(made[Ending.EXPIRED], "expires_at")
    lifecycle.sweep()
    made[Ending.WITHDRAWN] = propose(cast, order_id="A-8")
    cast.agent.post(f"calls/{made[Ending.WITHDRAWN]['call_id']}/cancel", {})
    made[Ending.UNDER_WAY] = propose(cast, order_id="A-9")

    made[Ending.UNDONE] = draft(cast, on_behalf_of="requester").json()
    cast.reviewer.post(f"calls/{made[Ending.UNDONE]['call_id']}/undo", {})
    return {ending: result["call_id"] for ending, result in made.items()}
