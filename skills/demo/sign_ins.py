"""The demo's accounts, and their generated passwords, kept so that every start can show them."""

from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import transaction
from pydantic import TypeAdapter, ValidationError

from accounts.models import Person
from accounts.people import add_person, new_password
from accounts.roles import Role
from accounts.usernames import holder_of
from audit.actors import SYSTEM
from countersign import instance
from countersign.errors import Refused
from countersign.locks import lock


@dataclass(frozen=True)
class Account:
    username: str
    role: Role
    purpose: str
    groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class Password:
    text: str
    # Comparing hashes is a quick way to see that it is unchanged. Checking the text is slow.
    hash: str


ACCOUNTS = [
    Account("requester", Role.REQUESTER, "ask the agent for a refund"),
    Account("reviewer", Role.REVIEWER, "approve or reject it", ("finance",)),
    Account("reviewer2", Role.REVIEWER, "give the second vote above ¥500", ("finance",)),
    Account("manager", Role.REVIEWER, "decide what has waited four hours", ("managers",)),
    Account("auditor", Role.AUDITOR, "search the audit log"),
    Account("author", Role.AUTHOR, "write and publish skills"),
    Account("admin", Role.ADMIN, "manage people, connections and agents"),
]
PASSWORDS = TypeAdapter(dict[str, Password])


@transaction.atomic
def add_missing_accounts() -> None:
    lock("demo.accounts")
    passwords = _read_passwords()
    for account in ACCOUNTS:
        if not holder_of(account.username):
            passwords[account.username] = _add(account)
    # Written before the commit, so that no account exists whose password was lost.
    instance.replace(_path(), PASSWORDS.dump_json(passwords, indent=1).decode())


def table() -> str:
    passwords = _read_passwords()
    rows = [("Username", "Password", "Sign in to")]
    for account in ACCOUNTS:
        if person := Person.objects.filter(username=account.username, is_active=True).first():
            shown = _shown(passwords.get(account.username), person)
            rows.append((account.username, shown, account.purpose))
    return "\n".join(f"  {name:<12}{password:<23}{purpose}" for name, password, purpose in rows)


def _add(account: Account) -> Password:
    text = new_password()
    person = add_person(
        actor=SYSTEM,
        username=account.username,
        roles=[account.role],
        groups=account.groups,
        password=text,
    )
    return Password(text, person.password)


def _shown(password: Password | None, person: Person) -> str:
    if password is None:
        return "(not known)"
    if password.hash == person.password or person.check_password(password.text):
        return password.text
    return "(changed)"


def _path() -> Path:
    return Path(settings.DATA_DIR, "demo-passwords.json")


def _read_passwords() -> dict[str, Password]:
    try:
        return PASSWORDS.validate_json(_path().read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError:
        message = f"{_path()} is damaged. Delete it; the accounts keep their passwords."
        raise Refused("invalid", message) from None
