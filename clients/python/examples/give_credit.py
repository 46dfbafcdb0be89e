"""A function that runs here, once a reviewer approves. Its skill is in give_credit.yaml."""

from decimal import Decimal

from countersign_client import Countersign

countersign = Countersign()


@countersign.governed(on_waiting=lambda call: print("Waiting for", call.approval_url, flush=True))
def give_credit(customer: str, amount: Decimal) -> dict[str, Decimal]:
    print(f"Giving {customer} ¥{amount}")
    return {"given": amount}


give_credit("lin", Decimal("50.00"))
