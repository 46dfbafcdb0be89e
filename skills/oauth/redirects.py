"""Where a person's consent may be sent, and how that place is shown to them."""

import re
from urllib.parse import urlsplit

LOOPBACK = ("127.0.0.1", "::1", "localhost")
# A list, because an operating system has schemes of its own that open shares or run programs.
APP_SCHEMES = ("claude", "cursor", "vscode", "vscode-insiders", "vscodium", "windsurf")
REVERSE_DOMAIN = re.compile(r"[a-z]{2,6}(\.[a-z0-9-]+){2,}")  # RFC 8252's com.example.app
# ASCII only, so that no host passes for another. And a browser reads a backslash as a slash.
PLAIN = re.compile(r"[A-Za-z0-9._~:/?\[\]@!$&'()*+,;=%-]{1,500}")
HOST = re.compile(r"[a-z0-9.-]{1,253}")


def scheme_of(uri: str) -> str:
    """The scheme of an address that a code may be sent to, or "" for any other address."""
    try:
        url = urlsplit(uri)
        is_plain = PLAIN.fullmatch(uri) and "@" not in url.netloc and url.port != 0
    except ValueError:
        return ""
    if url.scheme == "http":
        is_allowed = url.hostname in LOOPBACK
    elif url.scheme == "https":
        is_allowed = url.hostname in LOOPBACK or bool(HOST.fullmatch(url.hostname or ""))
    else:
        is_allowed = url.scheme in APP_SCHEMES or bool(REVERSE_DOMAIN.fullmatch(url.scheme))
    return url.scheme if is_plain and is_allowed else ""


def host_of(uri: str) -> str:
    """For an app, this is its scheme: the rest of its address says nothing of who receives it."""
    url = urlsplit(uri)
    return url.hostname or "" if url.scheme in ("http", "https") else f"{url.scheme}://"


def is_on_this_device(uri: str) -> bool:
    url = urlsplit(uri)
    return url.scheme not in ("http", "https") or url.hostname in LOOPBACK
