"""Requests with awkward fractions: made of the release that is recorded, and again of this one."""

AMOUNTS = [
    *("1e-7", "1e23", "0.30000000000000004", "19.90", "-0.0", "100.0"),
    *("1.123456789012345678", "9007199254740993.0"),  # format 1 rounded these two
]
DEFINITIONS = """
{kind: connection, name: bank, base_url: "%s"}
---
kind: skill
name: transfer
description: Pays a made-up account.
risk: high
parameters:
  properties:
    to: {type: string, default: anyone}
    amount: {type: number, maximum: 1.0e+30}
    fee: {type: number, default: 0.10, enum: [0.10, 0.0000001]}
action: {http: {connection: bank, method: POST, path: /transfers}}
---
kind: skill
name: quote
description: Says that an amount is agreed.
risk: high
parameters: {properties: {amount: {type: number, minimum: -0.50}}}
action: {instructions: Agreed.}
---
kind: skill
name: confirm_amount
description: Has an amount confirmed.
risk: low
parameters: {properties: {amount: {type: number}}, required: [amount]}
action:
  workflow:
    steps:
      - id: ask
        confirm:
          by: reviewer
          summary: Is ${args.amount} right?
          preview: {Amount: "${args.amount}", Sum: "${0.1 + 0.2}"}
---
{kind: list, name: fees, values: [0.10, 1e-7, 2.0]}
---
{kind: model, name: spare, base_url: "%s", model: spare, extra: {temperature: 0.70}}
---
{kind: agent, name: treasurer, skills: [transfer, quote, confirm_amount]}
"""
ASK_TO_PUBLISH = """
from skills.catalog.definitions.parser import parse_document
from skills.catalog.drafts import save_draft
from skills.catalog.releases import publication, publish_requests

publication.CHECKS.clear()  # or it would first need evaluating
author = Person.objects.get(username="author")
draft = Skill.objects.get(name="quote").data | {"kind": "skill", "name": "quote_finely"}
draft["parameters"] = {"properties": {"amount": {"type": "number", "multipleOf": 1e-7}}}
draft["parameters"]["properties"]["amount"]["x-reviewer-only"] = True
skill = save_draft(parse_document(draft), actor=author.actor)
plan = publication.Plan(note="New.")
publish_requests.publish(skill.name, plan, author=author, revision=skill.revision)
"""


def definitions(address):
    return DEFINITIONS % (address, address)


def marked(address):
    """As they can be published today. The first release took amounts that are never sent."""
    plain = "{properties: {amount: {type: number"
    return definitions(address).replace(plain, f"{plain}, x-reviewer-only: true")


def request(skill, amount, to=""):
    arguments = f'"amount": {amount}' + (to and f', "to": "{to}"')
    return f'{{"skill": "{skill}", "arguments": {{{arguments}}}, "on_behalf_of": "requester"}}'
