"""Which headers a definition may set."""

import re

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# These sign in, frame the request, or could turn it into another one, such as a read into a write.
OWN_HEADERS = re.compile(
    r"authorization|cookie|host|connection|te|trailer|upgrade|expect|idempotency-key|forwarded"
    r"|(accept|content|transfer)-encoding|content-(length|type)|proxy-.*|x-forwarded-.*"
    r"|x-(http-)?method(-override)?|x-(original|rewrite)-ur[li]"
)


def plain_header(name: str) -> str:
    """Many servers read X_Tenant as X-Tenant."""
    return name.lower().replace("_", "-")


def is_own_header(name: str) -> bool:
    return OWN_HEADERS.fullmatch(plain_header(name)) is not None
