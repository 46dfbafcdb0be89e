kind: skill
name: give_credit
title: Give store credit
description: Adds store credit to a customer's account.
risk: high
parameters:
  properties:
    customer: {type: string, title: Customer}
    amount: {type: number, title: Amount, exclusiveMinimum: 0, maximum: 500}
  required: [customer, amount]
approval:
  summary: Give ${args.customer} ¥${money(args.amount)} of credit
  reviewers: finance
  may_lower: [amount]
action:
  caller: {report_within: 10m}
---
kind: agent
name: credits
skills: [give_credit]
