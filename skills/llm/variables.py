"""What the OPENAI_* variables say, and the one provider that may be told of it."""

import os
from urllib.parse import urlsplit

OPENAI = "https://api.openai.com/v1"
OPENAIS_OWN = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


def headers_for(base_url: str, key: str) -> dict[str, str]:
    """The headers that the variables add. They are only for the address and key beside them."""
    if base_url.rstrip("/") != base_url_given() or variable("OPENAI_API_KEY") not in ("", key):
        return {}
    lines = (line.partition(":") for line in variable("OPENAI_CUSTOM_HEADERS").splitlines())
    headers = {name.strip(): value.strip() for name, colon, value in lines if colon}
    if f".{urlsplit(base_url).hostname}".endswith(".api.openai.com"):
        return {name: variable(it) for name, it in OPENAIS_OWN.items() if variable(it)} | headers
    return headers


def base_url_given() -> str:
    return (variable("OPENAI_BASE_URL") or OPENAI).rstrip("/")


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()
