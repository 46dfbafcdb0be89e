"""TLS with a private CA or a client certificate, and what a failed handshake proves."""

import secrets
import ssl
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from tempfile import NamedTemporaryFile

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from countersign.messages import gettext as _

PEM = serialization.Encoding.PEM
# OpenSSL's numbers for why it does not trust a certificate.
HAS_EXPIRED, WRONG_HOST = 10, (62, 64)
NONE_GIVEN = "TLSV13_ALERT_CERTIFICATE_REQUIRED"
# The alerts with which a server ends a handshake over the client's certificate.
REFUSALS = {
    NONE_GIVEN,
    "SSLV3_ALERT_BAD_CERTIFICATE",
    "SSLV3_ALERT_UNSUPPORTED_CERTIFICATE",
    "SSLV3_ALERT_CERTIFICATE_REVOKED",
    "SSLV3_ALERT_CERTIFICATE_EXPIRED",
    "SSLV3_ALERT_CERTIFICATE_UNKNOWN",
    "TLSV1_ALERT_UNKNOWN_CA",
}


class Unusable(ValueError):
    """A certificate or a key cannot be used. The message says why, and quotes neither."""


def certificates_in(pem: str) -> list[x509.Certificate]:
    try:
        found = x509.load_pem_x509_certificates(pem.encode())
    except (ValueError, x509.InvalidVersion):
        found = []
    if not found or len(found) != pem.count("-----BEGIN"):
        message = _("Expected whole certificates in PEM, each from -----BEGIN CERTIFICATE----- on.")
        raise Unusable(message)
    return found


def private_key_in(pem: str) -> PrivateKeyTypes:
    try:
        return serialization.load_pem_private_key(pem.encode(), None)
    except TypeError:
        raise Unusable(_("The private key has a passphrase. Give it without one.")) from None
    except (ValueError, UnsupportedAlgorithm):
        message = _("Expected a whole private key in PEM, from its -----BEGIN line on.")
        raise Unusable(message) from None


def why_not_valid_now(certificate: x509.Certificate) -> str:
    starts, ends = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if (now := datetime.now(UTC)) > ends:
        return _("It expired on %s.") % f"{ends:%Y-%m-%d %H:%M} UTC"
    return _("It is not valid until %s.") % f"{starts:%Y-%m-%d %H:%M} UTC" if now < starts else ""


def new_context(ca: str = "", *, with_system: bool = True) -> ssl.SSLContext:
    """It offers no certificate once a TLS 1.3 handshake is over: `proves_unread` needs that."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.hostname_checks_common_name = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # so that `ca` may be an intermediate
    if with_system or not ca:
        context.load_default_certs()
    if ca:
        context.load_verify_locations(cadata=_plain(ca).decode())
    return context


@lru_cache(maxsize=128)
def context_for(ca: str, certificate: str, key: str, *, with_system: bool) -> ssl.SSLContext:
    """One object for each set of certificates, by which open connections are kept apart."""
    context = new_context(ca, with_system=with_system)
    if certificate:
        _present(context, certificate, private_key_in(key))
    return context


def _present(context: ssl.SSLContext, certificate: str, key: PrivateKeyTypes) -> None:
    if certificates_in(certificate)[0].public_key() != key.public_key():
        raise Unusable(_("The private key does not belong to the first certificate."))
    # `ssl` reads a key only from a file. This one's passphrase never leaves memory.
    passphrase = secrets.token_hex(32).encode()
    locked = key.private_bytes(
        PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(passphrase)
    )
    with NamedTemporaryFile(suffix=".pem") as file:
        file.write(_plain(certificate) + locked)
        file.flush()
        try:
            context.load_cert_chain(file.name, password=passphrase)
        except ssl.SSLError as error:
            raise Unusable(_("OpenSSL refuses this certificate (%s).") % error.reason) from None


def _plain(pem: str) -> bytes:
    """Without the comments that may stand between certificates."""
    return b"".join(it.public_bytes(PEM) for it in certificates_in(pem))


def proves_unread(error: BaseException, version: str | None) -> bool:
    """Whether the server ended the handshake, and so cannot have read what was written.

    In TLS 1.3 a client writes its request before it hears what became of its certificate. In 1.2
    it does not, so an alert that comes later is from a second handshake, after the request was
    read. A server that hangs up with no alert proves nothing.
    """
    return version == "TLSv1.3" and any(it.reason in REFUSALS for it in _tls_errors(error))


def explain(error: BaseException) -> str:
    """What TLS had against a connection, or ""."""
    for cause in _tls_errors(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            if cause.verify_code == HAS_EXPIRED:
                return _("its TLS certificate has expired")
            if cause.verify_code in WRONG_HOST:
                return _("its TLS certificate is for another host")
            return _("its TLS certificate is not trusted")
        if cause.reason == NONE_GIVEN:
            return _("it asks for a client certificate")
        if cause.reason in REFUSALS:
            return _("it refused the client certificate")
        if cause.reason == "SSLV3_ALERT_HANDSHAKE_FAILURE":
            return _("it refused the TLS handshake, perhaps for want of a client certificate")
    return ""


def _tls_errors(error: BaseException | None) -> Iterator[ssl.SSLError]:
    """HTTP libraries wrap them in errors of their own."""
    while error:
        for cause in (error, *error.args):
            if isinstance(cause, ssl.SSLError) and hasattr(cause, "reason"):
                yield cause
        error = error.__cause__
