"""A connection's private CA and client certificate: checking them, and making a TLS context."""

import ssl
from collections.abc import Iterator
from functools import lru_cache

from cryptography import x509

from accounts import encryption
from countersign import tls
from countersign.errors import Refused
from countersign.messages import gettext as _
from countersign.messages import joined
from skills.catalog.definitions.problems import Invalid, Problem, raise_for
from skills.catalog.definitions.setup import ConnectionDefinition, Tls
from skills.catalog.models import Connection

KEY = ("tls", "key_env")  # where a problem with the private key is reported


def context_of(connection: Connection, *, with_system: bool = False) -> ssl.SSLContext | None:
    """None if it has no certificate of its own. Raises Refused if they cannot be used."""
    terms = connection.definition.tls
    if not (terms.ca or terms.certificate):
        return None
    try:
        if terms.certificate and (why := tls.why_not_valid_now(_first_in(terms.certificate))):
            raise tls.Unusable(why)
        key = encryption.decrypt(connection.private_key)
        return tls.context_for(terms.ca, terms.certificate, key, with_system=with_system)
    except (tls.Unusable, OSError) as error:
        message = _("The client certificate of %s cannot be used.") % connection.name
        why = error.args[0] if isinstance(error, tls.Unusable) else str(error.strerror)
        raise Refused("upstream_error", joined(message, why)) from None


@lru_cache(maxsize=128)
def _first_in(pem: str) -> x509.Certificate:
    return tls.certificates_in(pem)[0]


def set_private_key(
    connection: Connection, new: ConnectionDefinition, key: str | None, *, has_moved: bool
) -> bool:
    """Check the certificates that are about to be saved, and return whether the key changes.

    None keeps the stored key, as when a certificate is renewed.
    """
    old = connection.definition.tls if connection.data else Tls()
    raise_for(_certificate_problems(old, new.tls))
    if not new.tls.certificate:
        key = ""
    elif key is None and not connection.private_key:
        raise Invalid([Problem(KEY, _("A client certificate needs its private key."))])
    elif key is None and has_moved:
        # Otherwise whoever may edit the address could sign in elsewhere as this client.
        message = _("The address or the CA has changed, so the private key must be given again.")
        raise Invalid([Problem(KEY, message)])
    elif key is not None or new.tls.certificate != old.certificate:
        try:
            given = encryption.decrypt(connection.private_key) if key is None else key
            tls.context_for(new.tls.ca, new.tls.certificate, given, with_system=False)
        except tls.Unusable as error:
            raise Invalid([Problem(KEY, error.args[0])]) from None
    if key is None or encryption.holds(connection.private_key, key):
        return False
    connection.private_key = encryption.encrypt(key)
    return True


def _certificate_problems(old: Tls, new: Tls) -> Iterator[Problem]:
    """Only of what changes, so that one that has since expired does not block other edits."""
    for name in ("ca", "certificate"):
        if (pem := getattr(new, name)) and pem != getattr(old, name):
            try:
                found = tls.certificates_in(pem)
            except tls.Unusable as error:
                yield Problem(("tls", name), error.args[0])
                continue
            # A bundle of CAs often keeps an old one beside its successor.
            whys = [*map(tls.why_not_valid_now, found if name == "ca" else found[:1])]
            if all(whys):
                yield Problem(("tls", name), whys[0])
