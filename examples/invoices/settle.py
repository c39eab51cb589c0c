"""The desk's tools behind the gate: python settle.py ORDER AMOUNT

An agent would choose these calls. Here the command line does.
"""

import sys

from handrail import Blocked, Gate

DELIVERED = {"PO-31": 640, "PO-40": 3200}

gate = Gate("policy.yaml", store="gate.db")
session = gate.session("desk-1", principal={"id": "b7", "team": "purchasing"})


@session.guard
def check_delivery(order):
    return {"value": DELIVERED.get(order, 0)}


@session.guard(preview=lambda order, amount: {"before": {order: 0}, "after": {order: amount}})
def settle(order, amount):
    return f"Paid {amount:g} for {order}."


try:
    check_delivery(sys.argv[1])
    words = settle(sys.argv[1], float(sys.argv[2]))
except Blocked as blocked:
    words = str(blocked)
session.report(words)
print(words)
