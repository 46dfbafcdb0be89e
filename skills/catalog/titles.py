"""The title of a skill or an agent that is known only by its name, as a message to store."""

from skills.catalog.own_words import as_message
from skills.catalog.snapshot import current_snapshot


def of_a_skill(name: str) -> str:
    skill = current_snapshot().skills.get(name)
    return as_message(skill.in_force.label, skill.in_force) if skill else ""


def of_an_agent(name: str) -> str:
    agent = current_snapshot().agents.get(name)
    return as_message(agent.definition.label, agent.definition) if agent else ""
