"""A made-up company, set up through the product: its people, agents and library of skills."""

import json
import random
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from django.db import transaction

from accounts.keys import issue_key
from accounts.models import Key, Person
from accounts.people import add_person
from accounts.roles import Role
from approvals.models import Channel
from approvals.notifications.channels import save_channel
from audit.actors import OPERATOR
from skills.builtin.knowledge.bases import save_base
from skills.catalog.definitions.files import read_documents
from skills.catalog.library import apply
from skills.catalog.models import Agent, Skill
from skills.catalog.search.unmet import note_unmet
from skills.runs import memories

Definition = dict[str, Any]


def _pairs(text: str) -> list[list[str]]:
    return [pair.split(":") for pair in text.split()]


DOMAINS = _pairs(
    "retail:零售 wholesale:批发 travel:差旅 freight:货运 insurance:保险 lending:信贷 "
    "payroll:薪酬 catering:餐饮 rental:租赁 telecom:通信 energy:能源 clinic:门诊 "
    "tuition:培训 parking:停车 ticketing:票务 warehouse:仓储 repair:维修 property:物业 "
    "advertising:广告 customs:报关"
)
THINGS = _pairs(
    "order:订单 invoice:发票 deposit:押金 voucher:代金券 contract:合同 shipment:运单 "
    "claim:理赔单 booking:预订 subscription:订阅 quote:报价单 penalty:罚金 rebate:返利 "
    "warranty:保修单 statement:对账单 allowance:补贴 commission:佣金 surcharge:附加费 "
    "instalment:分期 membership:会籍 receipt:收据"
)
VERBS = [
    ("find", "查询", "low"),
    ("amend", "修改", "medium"),
    ("refund", "退款", "high"),
    ("trace", "追踪", "low"),
    ("summarise", "汇总", "low"),
]
WISHES = ["Can you {} the {} {}?", "I need someone to {} a {} {}", "想{}{}{}", "请帮我{}一下{}的{}"]
NOT_OFFERED = _pairs("print:打印 translate:翻译 split:拆分 archive:归档 forecast:预测")
SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高"
GIVEN_NAMES = "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超霞平刚"


@dataclass(frozen=True)
class Desk:
    """An agent, and its skills by risk, the most used first."""

    agent: Agent
    key: Key
    skills: dict[str, list[Skill]]


@dataclass(frozen=True)
class Company:
    desks: list[Desk]
    requesters: list[Person]  # the busiest first, as are the reviewers
    reviewers: list[Person]


def found(*, skills: int, people: int, address: str, first: int = 0) -> Company:
    """A later call, with a higher `first`, adds to the company and returns what it added."""
    numbers = range(first, first + people)
    staff = [_hire(number) for number in numbers]
    domains = DOMAINS[first % len(DOMAINS) :][: max(skills // 100, 2)]
    desks = [_open_desk(domain, skills // len(domains), address) for domain in domains]
    requesters = [it for it in staff if it.has_role(Role.REQUESTER)]
    company = Company(desks, requesters, [it for it in staff if it.has_role(Role.REVIEWER)])
    _leave_traces(company, wishes=skills * 3 // 2, first=first)
    return company


@transaction.atomic
def _hire(number: int) -> Person:
    """Every reviewer may decide every refund, which makes their lists as long as they can be."""
    few = [Role.ADMIN, Role.AUTHOR, Role.AUDITOR, Role.REVIEWER]
    role = few[number] if number < 4 else Role.REQUESTER if number % 8 < 7 else Role.REVIEWER
    person = add_person(
        actor=OPERATOR,
        username=f"staff{number:04d}",
        full_name=SURNAMES[number % 20] + GIVEN_NAMES[number // 20 % 20] + GIVEN_NAMES[number % 7],
        roles=[role],
        groups=["finance" if role == Role.REVIEWER else f"team{number % 30}"],
    )
    issue_key(person.actor, actor=OPERATOR)
    return person


def _open_desk(domain: list[str], size: int, address: str) -> Desk:
    name = domain[0]
    skills = [_skill(domain, *it) for it in islice(product(THINGS, VERBS), size)]
    flow = _workflow(name, skills[0]["name"])
    agent = {
        "kind": "agent",
        "name": f"{name}_desk",
        "instructions": "You help.",
        "acts_for": ["*"],
    }
    definitions = [
        {"kind": "connection", "name": name, "base_url": address},
        {"kind": "model", "name": name, "base_url": f"{address}/v1", "model": "scripted"},
        {"kind": "list", "name": f"{name}_on_duty", "values": ["lin", "zhao"]},
        agent | {"model": DOMAINS[0][0], "skills": [it["name"] for it in (*skills, flow)]},
        *(*skills, flow),
    ]
    apply(read_documents(json.dumps(definitions).encode(), "a.json"), actor=OPERATOR, publish=True)
    save_base(name, description="Policies.", groups=[], is_for_all=True, actor=OPERATOR)
    channel = Channel(name=name, kind=Channel.Kind.WEBHOOK, enabled=False)
    save_channel(channel, url=f"{address}/hook", actor=OPERATOR)
    made = Agent.objects.get(name=agent["name"])
    issue_key(made.actor, actor=OPERATOR)
    rows = Skill.objects.in_bulk([it["name"] for it in skills], field_name="name")
    by_risk = {
        risk: [rows[it["name"]] for it in skills if it["risk"] == risk] for *_words, risk in VERBS
    }
    return Desk(made, Key.objects.get(agent_id=made.id), by_risk)


def _skill(domain: list[str], thing: list[str], verb: tuple[str, str, str]) -> Definition:
    english, chinese = f"{verb[0]} {domain[0]} {thing[0]}", f"{verb[1]}{domain[1]}{thing[1]}"
    name, risk = english.replace(" ", "_"), verb[2]
    inputs: Definition = {"order_id": {"type": "string", "title": "Order", "maxLength": 20}}
    if risk != "low":
        inputs["amount"] = {"type": "number", "exclusiveMinimum": 0, "maximum": 5000}
        inputs["reason"] = {"type": "string", "description": "Why, in the customer's words."}
    http = {"connection": domain[0], "method": "GET" if risk == "low" else "POST"}
    skill = {
        "kind": "skill",
        "name": name,
        "title": chinese,
        "domain": domain[0],
        "description": f"{chinese}。Lets an agent {english}s by their number, one at a time.",
        "use_when": f"The user asks to {english}s, or says {chinese}.",
        "avoid_when": "The user has given no number.",
        "risk": risk,
        "parameters": {"type": "object", "properties": inputs, "required": list(inputs)},
        "returns": {"type": "object", "properties": {"state": {"type": "string"}}},
        "action": {"http": http | {"path": f"/{name}", "success_when": "result.state == 'paid'"}},
        "samples": [{"user_input": f"{chinese} SO-1001"}, {"user_input": f"Please {english} 17"}],
    }
    if risk == "medium":
        same = {it: f"${{args.{it}}}" for it in inputs}
        skill["undo"] = {"skill": name, "with": same}
    if risk == "high":
        skill["approval"] = {
            "summary": f"{chinese} ¥${{args.amount}}, ${{args.order_id}}",
            "reviewers": "finance",
            "expires_after": "30d",
            "tiers": [{"when": "args.amount > 500", "quorum": 2}],
        }
    return skill


def _workflow(domain: str, read: str) -> Definition:
    step = {"id": "look", "skill": read, "with": {"order_id": "SO-1001"}}
    return {
        "kind": "skill",
        "name": f"{domain}_digest",
        "description": f"Reports on the day in {domain}.",
        "risk": "low",
        "action": {"workflow": {"steps": [step]}},
    }


@transaction.atomic
def _leave_traces(company: Company, *, wishes: int, first: int) -> None:
    chance, person = random.Random(first), Person.objects.get(username="staff0004")
    for desk in company.desks:
        text = f"Works on {desk.agent.name} most days."
        memories.save(
            person,
            actor=person.actor,
            topic=desk.agent.name,
            text=text,
            priority=2,
            expires_at=None,
        )
    for _ in range(wishes):
        wish = chance.choice(WISHES)
        words = [chance.choice(it)[not wish.isascii()] for it in (NOT_OFFERED, DOMAINS, THINGS)]
        agent, requester = chance.choice(company.desks).agent, chance.choice(company.requesters)
        note_unmet(wish.format(*words), agent, requester)
