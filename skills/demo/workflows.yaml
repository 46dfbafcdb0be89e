# The demo's two workflows, and what only they need. Everything in them is made up.
kind: agent
name: workplace
title: Office assistant
description: Handles tickets, contracts and tables for a made-up shop.
model: default
instructions: You help a shop's back office. Pass a file's id exactly as it is given.
skills: [handle_ticket, file_contract, "domain:data", "domain:documents", "domain:knowledge"]
acts_for: ["*"]
suggestions:
  - "Handle this ticket for order A-1001: the kettle arrived broken"
  - 处理订单 A-1003 的工单：送得太晚了
  - Clean up the table file_example0orders000000
  - 审查并归档合同 file_example0contract0000
---
kind: skill
name: handle_ticket
title: Handle a support ticket
domain: support
description: Looks into a customer's complaint, proposes a remedy, and replies once it is confirmed.
use_when: The user passes on a customer's ticket about one order.
risk: low
parameters:
  type: object
  properties:
    order_id: {type: string, title: Order, pattern: "^[A-Z]-[0-9]+$", description: Like A-1001.}
    ticket: {type: string, title: What the customer wrote, minLength: 1, maxLength: 2000}
  required: [order_id, ticket]
returns:
  type: object
  properties:
    remedy: {type: string, title: Remedy, enum: [refund, apology]}
    reply: {type: string, title: Reply}
  required: [remedy, reply]
approval:
  summary: Handle a ticket about order ${args.order_id}
action:
  workflow:
    steps:
      - {id: kind, skill: classify_ticket, with: {ticket: "${args.ticket}"}}
      - id: look
        parallel:
          - id: policy
            skill: search_knowledge
            with: {query: "${steps.kind.category} ${args.ticket}", limit: 2}
          - {id: order, skill: get_order, with: {order_id: "${args.order_id}"}}
      - id: solve
        title: Choose a remedy
        agent:
          goal: >-
            Choose the remedy that the policy gives, and write a short reply in the customer's language.
            Promise no amount, as a reviewer may lower it.
          skills: [list_pending_refunds]
          returns:
            type: object
            properties:
              remedy: {type: string, enum: [refund, apology]}
              reply: {type: string, minLength: 1, maxLength: 1000}
            required: [remedy, reply]
        with:
          ticket: ${args.ticket}
          category: ${steps.kind.category}
          order_total: ${steps.order.total}
          already_refunded: ${steps.order.refunded}
          policy: ${steps.policy.passages}
      - id: ok
        title: Confirm the remedy
        confirm:
          summary: Answer the ticket for order ${args.order_id} with this ${steps.solve.remedy}?
          preview:
            Ticket: ${args.ticket}
            Order total (¥): ${steps.order.total}
            Reply: ${steps.solve.reply}
          by: requester
      - id: pay
        if: steps.solve.remedy == 'refund'
        skill: issue_refund
        with:
          order_id: ${args.order_id}
          amount: ${steps.order.total}
          reason: ${steps.kind.category}
      - id: reply
        skill: draft_reply
        with:
          order_id: ${args.order_id}
          text: &reply "${steps.solve.reply}${has(sent.pay) ? ' ¥' + money(sent.pay.amount) : ''}"
    output: {remedy: "${steps.solve.remedy}", reply: *reply}
samples:
  - user_input: "Handle this ticket for order A-1002: the box was crushed"
    params: {order_id: A-1002, ticket: the box was crushed}
  - {user_input: 处理订单 A-1004 的工单：一直没收到, params: {order_id: A-1004, ticket: 一直没收到}}
---
kind: skill
name: classify_ticket
title: Classify a ticket
domain: support
description: Says whether a complaint is about damage, lateness or something else.
risk: low
parameters: {type: object, properties: {ticket: {type: string, title: Ticket}}, required: [ticket]}
returns:
  type: object
  properties: {category: {type: string, title: Category, enum: [damaged, late, other]}}
  required: [category]
action:
  prompt: {template: "Classify this complaint: ${args.ticket}"}
---
kind: skill
name: file_contract
title: Review and archive a contract
domain: contracts
description: Reads a contract, finds its clauses and risks, sums them up and archives the result.
use_when: The user wants an uploaded contract both reviewed and archived.
risk: low
parameters:
  type: object
  properties: {file: {type: string, title: Contract, pattern: "^file_[0-9a-z]{20}$"}}
  required: [file]
returns:
  type: object
  properties: {summary: {type: string, title: Summary}, archived_as: {type: string, title: Archived as}}
  required: [summary, archived_as]
approval:
  summary: Review and archive a contract
action:
  workflow:
    steps:
      - {id: read, skill: read_document, with: {file: "${args.file}"}}
      - {id: review, skill: review_contract, with: {text: "${steps.read.text}"}}
      - id: sum_up
        skill: summarise_review
        with: {clauses: "${steps.review.clauses}", risks: "${steps.review.risks}"}
      - id: archive
        skill: archive_contract
        with: {name: "${steps.read.name}", summary: "${steps.sum_up.text}"}
    output: {summary: "${steps.sum_up.text}", archived_as: "${steps.archive.id}"}
samples:
  - user_input: Review and archive the contract file_example0contract0000
    params: {file: file_example0contract0000}
---
kind: skill
name: summarise_review
title: Sum up a review
domain: contracts
description: Sums up a contract's clauses and risks in a few sentences.
risk: low
parameters:
  type: object
  properties: {clauses: {type: array, title: Clauses}, risks: {type: array, title: Risks}}
  required: [clauses, risks]
action:
  prompt:
    template: |-
      Sum up this review of a contract in three sentences, in its language.
      Clauses: ${args.clauses}
      Risks: ${args.risks}
---
kind: skill
name: archive_contract
title: Archive a contract
domain: contracts
description: Puts a contract's summary into the shop's archive, for good.
risk: high
parameters:
  type: object
  properties:
    name: {type: string, title: Contract, minLength: 1, maxLength: 200}
    summary: {type: string, title: Summary, minLength: 1, maxLength: 2000}
  required: [name, summary]
returns:
  type: object
  properties:
    id: {type: string, title: Entry}
    name: {type: string, title: Contract}
    summary: {type: string, title: Summary}
  required: [id]
approval:
  summary: Archive ${args.name}
action:
  http: {connection: shop, method: POST, path: /archive}
