# The demo's sample library. Its shop, orders and colleagues are made up.
# Descriptions are short so that a small model with a 4k context can use them.
kind: connection
name: shop
base_url: http://127.0.0.1:9000  # demo_setup puts the demo server's address here
auth: {type: bearer}  # and stores its token; in a file of your own, add secret_env
timeout_seconds: 10
---
kind: model
name: default
base_url: http://127.0.0.1:9000/v1  # likewise
model: demo-script
notice: >-
  This is a script, not a language model: it knows only the suggested sentences.
  To connect a real model, set OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL and start again.
---
kind: list
name: on_duty
values: [lin, zhao]
---
kind: agent
name: support
title: Refunds assistant
description: Helps the refunds team of a made-up shop.
model: default
instructions: >-
  You help a shop's refunds team.
  To refund an order, first call list_pending_refunds to find its amount, then call issue_refund.
  To send pending refunds to the colleague on duty, call list_pending_refunds and who_is_on_duty,
  then notify_colleague. Ask only if the user named no region, no day or no recipient.
skills:
  - list_pending_refunds
  - get_order
  - who_is_on_duty
  - issue_refund
  - notify_colleague
  - draft_reply
acts_for: ["*"]
suggestions:
  - Refund order A-1001, it arrived damaged
  - Refund ¥899 for order A-1002
  - List the pending refunds in 华东
  - Tell the colleague on duty that order A-1005 is urgent
  - Draft a reply for order A-1003
  - 订单 A-1001 坏了，请退款
  - 华南有哪些待处理的退款？
  - 告诉值班同事：订单 A-1005 很急
  - 给订单 A-1003 起草一条回复
  - 把华东区昨天待处理的退款订单发给值班同事
  - 把待处理的退款订单发给同事
---
kind: skill
name: list_pending_refunds
title: List pending refunds
domain: refunds
description: Lists refund requests that are not paid yet, with each order and amount.
use_when: The user asks which refunds are waiting, or you need a refund's amount.
risk: low
parameters:
  type: object
  properties:
    region: {type: string, title: Region, enum: [华东, 华南, 华北], description: Omit for all regions.}
    since: {type: string, title: Requested since, format: date, description: Omit for all dates.}
    until: {type: string, title: Requested until, format: date, description: The last day. Omit for today.}
returns:
  type: object
  properties:
    count: {type: integer, title: How many}
    requests:
      type: array
      title: Refund requests
      items:
        type: object
        properties:
          order_id: {type: string, title: Order}
          amount: {type: number, title: Amount (¥)}
          reason: {type: string, title: Reason, enum: [damaged, late, other]}
          region: {type: string, title: Region}
          requested_on: {type: string, title: Requested on}
  required: [count, requests]
rules:
  - require: "!has(args.since) || args.since <= today"
    message: The date cannot be in the future.
when_empty: Nothing matches. Try without the region or the date.
action:
  http: {connection: shop, method: GET, path: /refund-requests}
samples:
  - {user_input: List the pending refunds in 华东, params: {region: 华东}}
  - {user_input: 华南有哪些待处理的退款？, params: {region: 华南}}
  - {user_input: "Which refunds are waiting?", params: {}}
cases:  # made up, and model-labelled
  - {user_input: Show me every refund request that is still unpaid, params: {}}
  - {user_input: "How many refunds are pending in 华北?", params: {region: 华北}, result: {count: 0}}
  - {user_input: List refund requests in the east region, params: {region: 华东}}
  - {user_input: Pending refunds in 华南 since 2026-01-05, params: {region: 华南, since: "2026-01-05"}}
  - {user_input: 查一下还没处理的退款申请, params: {}}
  - {user_input: 华北现在有多少笔退款在排队？, params: {region: 华北}}
  - {user_input: 列出 2026-01-05 以来华东的待处理退款, params: {region: 华东, since: "2026-01-05"}}
  - {user_input: pending refunds 华东, params: {region: 华东}, kind: shorthand}
  - {user_input: 华南 待退, params: {region: 华南}, kind: shorthand}
  - {user_input: "refund queue?", params: {}, kind: shorthand}
  - {user_input: "Which refunds are waiting in my region?", asks: true, kind: missing}
  - {user_input: 那个区的退款有哪些？, asks: true, kind: ambiguous}
  - user_input: "And in 华北?"
    history:
      - {role: user, content: "Which refunds are pending in 华南?"}
      - {role: assistant, content: Two refunds are pending in 华南.}
    params: {region: 华北}
  - user_input: 华东
    history:
      - {role: user, content: 帮我看看我们区的待处理退款}
      - {role: assistant, content: 请问是哪个区域？}
    params: {region: 华东}
  - {user_input: "Has order A-1004 been delivered?", trigger: false}
  - {user_input: 订单 A-1002 退了多少钱？, trigger: false}
  - {user_input: "Who is on duty for refunds today?", trigger: false}
---
kind: skill
name: get_order
title: Look up an order
domain: orders
description: Shows one order's item, total, delivery and the amount refunded.
use_when: The user asks about one named order.
risk: low
parameters:
  type: object
  properties:
    order_id: {type: string, title: Order, pattern: "^[A-Z]-[0-9]+$", description: Like A-1234.}
  required: [order_id]
returns:
  type: object
  properties:
    order_id: {type: string, title: Order}
    item: {type: string, title: Item}
    total: {type: number, title: Order total (¥)}
    region: {type: string, title: Region, enum: [华东, 华南, 华北]}
    ordered_on: {type: string, title: Ordered on, format: date}
    delivery: {type: string, title: Delivery, enum: [delivered, damaged, late]}
    refunded: {type: number, title: Refunded so far (¥)}
    phone: {type: string, title: Customer's phone}
  required: [order_id, total, refunded]
sensitive: [phone]
errors: {order_not_found: There is no such order.}
action:
  http: {connection: shop, method: GET, path: "/orders/{order_id}"}
samples:
  - {user_input: Look up order A-1004, params: {order_id: A-1004}}
  - {user_input: 查一下订单 A-1002, params: {order_id: A-1002}}
---
kind: skill
name: who_is_on_duty
title: Who is on duty
domain: team
description: Gives the name of the colleague on duty today.
risk: low
returns:
  type: object
  properties: {name: {type: string, title: Colleague}, date: {type: string, title: Date}}
  required: [name]
action:
  http: {connection: shop, method: GET, path: /duty}
samples:
  - {user_input: "Who is on duty today?", params: {}}
  - {user_input: 今天谁值班？, params: {}}
---
kind: skill
name: issue_refund
title: Issue a refund
domain: refunds
description: Pays an order's money back to the customer.
use_when: The user asks to refund one named order.
avoid_when: The user only asks about a refund; use get_order.
risk: high
parameters:
  type: object
  properties:
    order_id: {type: string, title: Order, pattern: "^[A-Z]-[0-9]+$", description: Like A-1234.}
    amount: {type: number, title: Amount (¥), exclusiveMinimum: 0, maximum: 5000}
    reason: {type: string, title: Reason, enum: [damaged, late, other], default: other}
  required: [order_id, amount]
returns:
  type: object
  properties:
    id: {type: string, title: Refund}
    order_id: {type: string, title: Order}
    amount: {type: number, title: Amount (¥)}
    reason: {type: string, title: Reason, enum: [damaged, late, other]}
    state: {type: string, title: State, enum: [paid, pending, declined]}
    key: {type: string, title: Idempotency-Key}
  required: [id, amount, state]
errors:
  order_not_found: There is no such order.
  already_refunded: The order was refunded before.
  amount_too_high: The amount is more than the order cost.
facts:
  order: {skill: get_order, with: {order_id: "${args.order_id}"}}
totals:
  region_day: {sum: args.amount, by: facts.order.region, per: 24h}
rules:
  - require: args.reason != 'other' || args.amount <= 2000
    message: Above ¥2000 a reason is needed. Was the order damaged or late?
  - require: args.amount <= facts.order.total
    message: Order ${args.order_id} cost only ¥${money(facts.order.total)}, so no more can be refunded.
  - require: facts.order.refunded == 0
    message: Order ${args.order_id} was refunded before, and the shop refunds an order only once.
  - require: totals.region_day <= 5000
    message: This would take the refunds in ${facts.order.region} past ¥5,000 in 24 hours. Try tomorrow.
rate_limit: {calls: 100, per: 1h}
approval:
  summary: Refund ¥${money(args.amount)} for order ${args.order_id}
  reviewers: finance
  tiers: [{when: args.amount > 500, quorum: 2}]
  standing:
    - name: small_damage
      when: args.amount <= 50 && facts.order.delivery == 'damaged'
      calls: 3
      sum: {of: args.amount, at_most: 120}
      per: 24h
      until: 2099-12-31  # demo_setup puts a day 90 days ahead here
      spot_check: 1
  may_lower: [amount]
  remind_after: 1h
  escalate: {to: managers, after: 4h}
  expires_after: 24h
preview: {skill: get_order, with: {order_id: "${args.order_id}"}}
check:
  skill: find_refund
  with: {key: "${call.id}"}
  done_when: result.state == 'paid'
action:
  http:
    connection: shop
    method: POST
    path: /refunds
    # Any other state, such as pending, proves nothing, so the outcome is unknown.
    success_when: "{'paid': true, 'declined': false}[result.state]"
usage_notes: ¥${money(result.amount)} was paid back for order ${args.order_id}.
samples:
  - user_input: Refund ¥45.50 for order B-2040, it arrived damaged
    params: {order_id: B-2040, amount: 45.5, reason: damaged}
  - user_input: 订单 A-1003 送晚了，退 76 元
    params: {order_id: A-1003, amount: 76, reason: late}
  - {user_input: "Was order B-2040 refunded?", trigger: false}
---
kind: skill
name: find_refund
title: Find a payment
domain: payments
description: Finds the payment that one request made, by that request's Idempotency-Key.
risk: low
parameters:
  type: object
  properties:
    key: {type: string, title: Idempotency-Key, pattern: "^call_[0-9a-z]+$"}
  required: [key]
returns:
  type: object
  properties:
    id: {type: string, title: Refund}
    order_id: {type: string, title: Order}
    amount: {type: number, title: Amount (¥)}
    reason: {type: string, title: Reason, enum: [damaged, late, other]}
    state: {type: string, title: State, enum: [paid, pending, declined]}
    key: {type: string, title: Idempotency-Key}
  required: [id, amount, state]
errors: {refund_not_found: No refund was made with this key.}
action:
  http: {connection: shop, method: GET, path: "/refunds/{key}"}
samples:
  - {user_input: Find the payment with the key call_example, params: {key: call_example}}
---
kind: skill
name: notify_colleague
title: Message a colleague
domain: team
description: Sends a message to a colleague on duty. Get the name from who_is_on_duty.
avoid_when: The message is for a customer; use draft_reply.
risk: high
parameters:
  type: object
  properties:
    to: {type: string, title: Colleague}
    text: {type: string, title: Message, minLength: 1, maxLength: 1000}
  required: [to, text]
returns:
  type: object
  properties:
    id: {type: string, title: Message}
    to: {type: string, title: Colleague}
    text: {type: string, title: Text}
    state: {type: string, title: State, enum: [sent]}
  required: [id, state]
errors: {colleague_not_found: The shop has no colleague of that name.}
rules:
  - require: args.to in lists.on_duty
    message: That colleague is not on the duty roster. Ask who is on duty.
rate_limit: {calls: 30, per: 1h}
approval:
  summary: Send a message to ${args.to}
  objects: [to]
  expires_after: 8h
action:
  http: {connection: shop, method: POST, path: /messages, success_when: result.state == 'sent'}
samples:
  - user_input: Tell lin that order A-1005 is urgent
    params: {to: lin, text: order A-1005 is urgent}
  - {user_input: 告诉 zhao：订单 A-1005 很急, params: {to: zhao, text: 订单 A-1005 很急}}
---
kind: skill
name: draft_reply
title: Draft a reply
domain: replies
description: Saves a draft reply to an order's customer. Sends nothing.
risk: medium
parameters:
  type: object
  properties:
    order_id: {type: string, title: Order, pattern: "^[A-Z]-[0-9]+$", description: Like A-1234.}
    text: {type: string, title: Reply, minLength: 1, maxLength: 1000}
  required: [order_id, text]
returns:
  type: object
  properties:
    id: {type: string, title: Draft}
    order_id: {type: string, title: Order}
    text: {type: string, title: Reply}
    state: {type: string, title: State, enum: [draft, discarded]}
  required: [id, state]
errors: {order_not_found: There is no such order.}
approval:
  summary: Draft a reply for order ${args.order_id}
undo: {skill: discard_draft, with: {draft_id: "${result.id}"}}
action:
  http: {connection: shop, method: POST, path: /drafts, success_when: result.state == 'draft'}
samples:
  - user_input: "Draft a reply for order A-1003: Your lamp is on its way."
    params: {order_id: A-1003, text: Your lamp is on its way.}
  - user_input: 给订单 A-1003 起草回复：台灯已发出。
    params: {order_id: A-1003, text: 台灯已发出。}
---
kind: skill
name: discard_draft
title: Discard a draft
domain: replies
description: Discards a draft reply. It can be restored.
risk: medium
parameters:
  type: object
  properties:
    draft_id: {type: string, title: Draft, pattern: "^D-[0-9]+$"}
  required: [draft_id]
returns:
  type: object
  properties:
    id: {type: string, title: Draft}
    order_id: {type: string, title: Order}
    text: {type: string, title: Reply}
    state: {type: string, title: State, enum: [draft, discarded]}
errors: {draft_not_found: There is no such draft.}
approval:
  summary: Discard draft ${args.draft_id}
undo: {skill: restore_draft, with: {draft_id: "${args.draft_id}"}}
action:
  http:
    connection: shop
    method: POST
    path: /drafts/{draft_id}/discard
    success_when: result.state == 'discarded'
samples:
  - {user_input: Discard draft D-1, params: {draft_id: D-1}}
---
kind: skill
name: restore_draft
title: Restore a draft
domain: replies
description: Brings back a discarded draft reply.
risk: medium
parameters:
  type: object
  properties:
    draft_id: {type: string, title: Draft, pattern: "^D-[0-9]+$"}
  required: [draft_id]
returns:
  type: object
  properties:
    id: {type: string, title: Draft}
    order_id: {type: string, title: Order}
    text: {type: string, title: Reply}
    state: {type: string, title: State, enum: [draft, discarded]}
errors: {draft_not_found: There is no such draft.}
approval:
  summary: Restore draft ${args.draft_id}
undo: {skill: discard_draft, with: {draft_id: "${args.draft_id}"}}
action:
  http:
    connection: shop
    method: POST
    path: /drafts/{draft_id}/restore
    success_when: result.state == 'draft'
samples:
  - {user_input: Bring back draft D-1, params: {draft_id: D-1}}
---
kind: agent
name: takeaway
title: Dinner assistant
description: Finds and orders dinner from a made-up kitchen.
model: default
instructions: >-
  You order dinner. Call search_dishes with the user's limits, compare the best three with get_dish,
  then call order_dish for the best one. If you know the user's address, use it without asking.
  Otherwise ask for it, and call remember with the topic "address" as soon as they give it.
skills: [search_dishes, get_dish, order_dish]
acts_for: ["*"]
suggestions:
  - Order me dinner for under ¥50, within 30 minutes
  - 帮我点一份晚饭，50 元以内，30 分钟内送到
---
kind: skill
name: search_dishes
title: Search dishes
domain: dinner
description: Lists the dishes that can be delivered, best rated first.
use_when: The user wants dinner or food.
risk: low
parameters:
  type: object
  properties:
    max_price: {type: number, title: At most (¥), minimum: 0}
    max_minutes: {type: integer, title: Within (minutes), minimum: 0}
returns:
  type: object
  properties:
    count: {type: integer, title: How many}
    dishes:
      type: array
      title: Dishes
      items:
        type: object
        properties:
          dish: {type: string, title: Dish}
          price: {type: number, title: Price with delivery (¥)}
          minutes: {type: integer, title: Minutes}
  required: [count, dishes]
when_empty: No dish is within these limits. Ask which one can be relaxed.
action:
  http: {connection: shop, method: GET, path: /dishes}
samples:
  - {user_input: "What can I eat for ¥40?", params: {max_price: 40}}
  - {user_input: 有什么 20 分钟能送到的？, params: {max_minutes: 20}}
---
kind: skill
name: get_dish
title: Look up a dish
domain: dinner
description: Shows one dish's rating, price and delivery time.
risk: low
parameters:
  type: object
  properties:
    dish: {type: string, title: Dish, description: Its name from search_dishes.}
  required: [dish]
returns:
  type: object
  properties:
    dish: {type: string, title: Dish}
    price: {type: number, title: Price with delivery (¥)}
    minutes: {type: integer, title: Minutes}
    rating: {type: number, title: Rating}
    about: {type: string, title: About}
  required: [dish, price, minutes, rating]
errors: {dish_not_found: There is no such dish.}
action:
  http: {connection: shop, method: GET, path: "/dishes/{dish}"}
samples:
  - {user_input: 砂锅粥怎么样？, params: {dish: 砂锅粥}}
---
kind: skill
name: order_dish
title: Order a dish
domain: dinner
description: Orders one dish and pays for it.
risk: high
parameters:
  type: object
  properties:
    dish: {type: string, title: Dish, description: Its name from search_dishes.}
    price: {type: number, title: Price (¥), exclusiveMinimum: 0, maximum: 200}
    address: {type: string, title: Address, minLength: 4, maxLength: 200, description: As the user gave it.}
  required: [dish, price, address]
returns:
  type: object
  properties:
    id: {type: string, title: Order}
    dish: {type: string, title: Dish}
    price: {type: number, title: Price (¥)}
    minutes: {type: integer, title: Minutes}
    address: {type: string, title: Address}
    state: {type: string, title: State, enum: [placed]}
  required: [id, minutes, state]
sensitive: [address]
errors: {dish_not_found: There is no such dish., wrong_price: The dish has another price.}
approval:
  summary: Order ${args.dish} for ¥${money(args.price)}
  by: requester
  expires_after: 30m
preview: {skill: get_dish, with: {dish: "${args.dish}"}}
action:
  http: {connection: shop, method: POST, path: /dinners, success_when: result.state == 'placed'}
usage_notes: Order ${result.id} arrives in about ${result.minutes} minutes.
samples:
  - user_input: 点一份 36 元的砂锅粥，送到示例路 1 号
    params: {dish: 砂锅粥, price: 36, address: 示例路 1 号}
