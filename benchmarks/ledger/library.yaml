# The skills whose calls fill the ledger. Nothing is sent.
{kind: connection, name: shop, base_url: "http://127.0.0.1:1"}
---
kind: skill
name: get_order
description: Looks one order up.
risk: low
parameters: {properties: {order_id: {type: string}}, required: [order_id]}
action: {http: {connection: shop, method: GET, path: "/orders/{order_id}"}}
---
kind: skill
name: issue_refund
description: Pays an order's money back.
risk: high
parameters:
  properties:
    order_id: {type: string}
    amount: {type: number}
    reason: {type: string}
    note: {type: string}
    card: {type: string}
sensitive: [card]
action: {http: {connection: shop, method: POST, path: /refunds}}
---
kind: skill
name: give_credit
description: Credits a customer's account.
risk: high
parameters: {properties: {order_id: {type: string}, amount: {type: number}}}
action: {http: {connection: shop, method: POST, path: /credits}}
---
{kind: agent, name: support, skills: [get_order, issue_refund, give_credit], acts_for: ["*"]}
---
{kind: agent, name: finance, skills: [get_order, issue_refund, give_credit], acts_for: ["*"]}
