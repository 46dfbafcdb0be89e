# What the benchmark of policy calls, beside library.yaml. The three writes differ only in policy.
- kind: skill
  name: get_sale
  description: Looks one order up.
  risk: low
  parameters: {properties: {order_id: {type: string}}, required: [order_id]}
  returns: {type: object, properties: {customer: {type: string}, amount: {type: number}}}
  action: {http: {connection: shop, method: GET, path: "/sales/{order_id}"}}
- kind: skill
  name: get_account
  description: Looks one customer up.
  risk: low
  parameters: {properties: {customer: {type: string}}, required: [customer]}
  returns: {type: object, properties: {state: {type: string}}}
  action: {http: {connection: shop, method: GET, path: "/accounts/{customer}"}}
- &plain
  kind: skill
  name: plain
  description: Credits a part of an order.
  risk: medium
  parameters:
    properties: {order_id: {type: string}, amount: {type: number, exclusiveMinimum: 0}}
    required: [order_id, amount]
  undo: {skill: issue_refund, with: {order_id: "${args.order_id}", amount: "${args.amount}"}}
  action:
    http: {connection: shop, method: POST, path: /credits, success_when: "result.state == 'paid'"}
- &by_customer
  <<: *plain
  name: by_customer
  facts:
    order: {skill: get_sale, with: {order_id: "${args.order_id}"}}
    account: {skill: get_account, with: {customer: "${facts.order.customer}"}}
  totals:
    month: {sum: args.amount, by: facts.order.customer, per: 30d}
  rules:
    - {require: args.amount <= facts.order.amount, message: That is more than the order.}
    - {require: "facts.account.state == 'paid'", message: The customer owes money.}
    - {require: totals.month <= 1000000000, message: That is past the month's limit.}
- <<: *by_customer
  name: all_together
  totals:
    month: {sum: args.amount, per: 30d}
- kind: agent
  name: support
  skills: [plain, by_customer, all_together]
