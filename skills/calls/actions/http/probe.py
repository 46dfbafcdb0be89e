"""Testing a connection: whether its backend can be reached, and takes its credentials."""

from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.outbound import exchange
from skills.calls.actions.attempts import NotReady
from skills.calls.actions.http.credentials import credentials_for, forget_token
from skills.catalog.models import Connection


def probe(connection: Connection) -> str:
    """What the backend answered to HEAD. Raises Refused if a call would not get through."""
    forget_token(connection)  # so that the token server is tested too
    try:
        credentials = credentials_for(connection)
    except NotReady as error:
        raise Refused("upstream_error", error.args[0]) from None
    reply = exchange(
        "HEAD",
        credentials.in_address(connection.definition.base_url),
        body=None,
        headers=credentials.headers,
        timeout=connection.definition.timeout_seconds,
        reuse=False,
        context=credentials.context,
    )
    words = {"name": connection.name, "why": reply.problem, "status": reply.status}
    if reply.status is None:
        raise Refused("upstream_error", _("%(name)s could not be reached: %(why)s.") % words)
    if reply.status in (401, 403):
        message = _("%(name)s was reached, but refused the request with HTTP %(status)d.")
        raise Refused("upstream_error", message % words)
    if reply.status < 300:
        return _("%(name)s answered HTTP %(status)d.") % words
    message = _(
        "%(name)s was reached, and answered HTTP %(status)d. Many backends serve nothing at "
        "their bare address, so try one of its skills too."
    )
    return message % words
