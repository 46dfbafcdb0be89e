"""Where the instance's three keys come from. Settings import this."""

import os
import re
import secrets
from pathlib import Path

from countersign import instance
from countersign.errors import CannotStart

# By name: how many random bytes make one, and what one that is supplied must look like.
KINDS = {
    "django": (48, r"\S{32,}", "at least 32 characters"),
    "encryption": (32, r"\S{32,}(\s+\S{32,})*", "one or more keys of at least 32 characters"),
    "audit": (32, r"[\w+/-]{43}=", "32 bytes in Base64"),
}


def read(name: str) -> str:
    """From the environment, from the file that it names, or else from the data directory."""
    size, shape, wanted = KINDS[name]
    text, path = os.environ.get(variable(name)), os.environ.get(f"{variable(name)}_FILE")
    if text and path:
        raise CannotStart(f"Set {variable(name)} or {variable(name)}_FILE, not both.")
    if not (text or path):
        return instance.secret(name, size)
    try:
        key = (text or Path(str(path)).read_text(errors="replace")).strip()
    except OSError as error:
        raise CannotStart(f"Cannot use the key file {path}: {error.strerror}.") from error
    if not re.fullmatch(shape, key, re.ASCII):
        hint = f"`openssl rand -base64 {size}` makes one"
        raise CannotStart(f"{source(name)} must hold {wanted}; {hint}.")
    return key


def variable(name: str) -> str:
    return f"COUNTERSIGN_{name.upper()}_KEY"


def is_supplied(name: str) -> bool:
    return bool(os.environ.get(variable(name)) or os.environ.get(f"{variable(name)}_FILE"))


def source(name: str) -> str:
    if os.environ.get(variable(name)):
        return variable(name)
    return os.environ.get(f"{variable(name)}_FILE") or str(own_file(name))


def own_file(name: str) -> Path:
    return instance.data_dir() / f"{name}.key"


def generate() -> str:
    return secrets.token_urlsafe(32)
