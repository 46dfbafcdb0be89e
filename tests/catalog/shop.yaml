kind: connection
name: shop
base_url: http://127.0.0.1:9000
auth: {type: bearer, secret_env: SHOP_TOKEN}   # optional; also header, basic, oauth2 client credentials
timeout_seconds: 10
idempotent: false               # true only if the backend honours Idempotency-Key
reads: [POST /search]           # optional: operations that change nothing, despite their method
---
kind: model
name: default
base_url: http://127.0.0.1:11434/v1
model: granite
api_key_env: OPENAI_API_KEY     # optional
---
kind: list                      # kept up to date in the console; rules read lists.on_duty
name: on_duty
values: [lin, zhao]
---
kind: skill                     # needs only name, description, risk and action
name: issue_refund
title: 发起退款
domain: refunds
description: Pays an order's money back. Does not cancel the order.
use_when: The user asks to refund one named order.
avoid_when: The user only asks about a refund's status; use list_pending_refunds.
risk: high                      # low | medium | high
parameters:                     # JSON Schema; undeclared arguments are always refused
  type: object
  properties:
    order_id: {type: string, title: Order}
    amount: {type: number, exclusiveMinimum: 0, maximum: 5000}
    reason: {type: string, enum: [damaged, late, other], default: other}
    card: {type: string}
  required: [order_id, amount]
returns:
  type: object
  properties: {state: {type: string}}
  required: [state]
sensitive: [card]
errors: {already_refunded: The order was refunded before.}   # matched on the reply's `code`
allowed_groups: []              # if set, the person the call is for must be in one of them
rules:                          # read args, lists, today (ISO date), caller.agent, .user, .groups
  - require: args.reason != 'other' || args.amount <= 2000
    message: Above 2000 a reason is needed. Was it damaged or late?
rate_limit: {calls: 100, per: 1h}   # per skill, counting accepted calls
approval:
  summary: Refund ¥${args.amount} for order ${args.order_id}
  reviewers: finance            # a group; or `by: requester`; default: any reviewer
  quorum: 1
  expires_after: 24h            # s, m, h, d
  tiers: [{when: args.amount > 500, quorum: 2}]   # the highest matching quorum wins
  may_lower: [amount]
undo: null                      # or {skill: NAME, with: {id: "${result.id}"}}; `preview`, `check` alike
action:
  http:                         # {name} in the path takes that argument; the others go in
    connection: shop            # the query for GET and DELETE, else in a JSON body
    method: POST
    path: /refunds
    success_when: result.state == 'paid'
usage_notes: Order ${args.order_id} is now ${result.state}.
samples:                        # may add `history`, and `trigger: false` for a near miss
  - {user_input: 订单 A-1001 坏了，退 129.5 元, params: {order_id: A-1001, amount: 129.5, reason: damaged}}
---
kind: agent
name: support
model: default                  # optional for an agent that runs elsewhere
instructions: You help the refunds team.
skills: [issue_refund]   # also "issue_refund@1"; for reads, "*" and "domain:refunds"
allowed_groups: []              # if set, who may start its runs
