# What the benchmarks call. STANDINS and DELAY are filled in.
{kind: connection, name: shop, base_url: "STANDINS"}
---
{kind: model, name: default, base_url: "STANDINS/v1", model: "DELAY"}
---
kind: skill
name: get_order
description: Looks one order up.
risk: low
parameters:
  properties: {order_id: {type: string, pattern: "^[A-Z]-[0-9]+$"}}
  required: [order_id]
returns: {type: object, properties: {state: {type: string}}, required: [state]}
action: {http: {connection: shop, method: GET, path: "/orders/{order_id}"}}
---
kind: skill
name: get_policy
description: Reads the policy on a topic.
risk: low
parameters: {properties: {topic: {type: string}}, required: [topic]}
action: {http: {connection: shop, method: GET, path: /policy}}
---
kind: skill
name: issue_refund
description: Pays an order's money back.
risk: high
parameters:
  properties: {order_id: {type: string}, amount: {type: number, exclusiveMinimum: 0}}
  required: [order_id, amount]
rules: [{require: args.amount <= 5000, message: That is too much.}]
approval: {summary: "Refund ¥${args.amount} for order ${args.order_id}"}
action:
  http: {connection: shop, method: POST, path: /refunds, success_when: "result.state == 'paid'"}
---
kind: agent
name: support
model: default
instructions: You help the refunds team.
skills: [get_order, get_policy, issue_refund]
acts_for: ["*"]
