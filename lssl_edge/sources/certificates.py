"""Which certificates a camera may have."""

import re
import ssl
from pathlib import Path
from typing import Any

from lssl_edge.sources.frame import UntrustedError

ANY_CERTIFICATE = "any"

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)
_SELF_SIGNED = (18, 19)  # OpenSSL's codes, for the certificate itself and for its issuer


class Trust(ssl.SSLContext):
    """The system's authorities, and the certificates in the user's file.

    Cameras are reached by addresses that their certificates do not name. So a certificate that is
    itself in the file may name any host, while any other must name the right one.
    """

    listed: list[bytes]
    """The file's certificates, as DER."""

    @classmethod
    def of(cls, trusted: str | None) -> "Trust":
        """`trusted` is a PEM file, `ANY_CERTIFICATE` or None."""
        trust = cls(ssl.PROTOCOL_TLS_CLIENT)
        trust.listed, trust.check_hostname = [], False  # `wrap_socket` checks the name.
        if trusted == ANY_CERTIFICATE:
            trust.verify_mode = ssl.CERT_NONE
            trust.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
            trust.set_ciphers("DEFAULT:@SECLEVEL=0")
            return trust
        # Many cameras have 1024-bit keys or only RSA key exchange, which FFmpeg accepts too.
        trust.set_ciphers("DEFAULT:@SECLEVEL=1")
        trust.load_default_certs()
        if trusted is not None:
            blocks = _PEM.findall(Path(trusted).read_text("latin-1"))
            trust.listed = [ssl.PEM_cert_to_DER_cert(block) for block in blocks]
            trust.load_verify_locations(cadata=b"".join(trust.listed))
            trust.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Its issuer may be unknown.
        return trust

    def wrap_socket(self, *args: Any, **kwargs: Any) -> ssl.SSLSocket:
        # Imported here, because it takes longer than opening a recording does.
        from urllib3.util.ssl_match_hostname import CertificateError, match_hostname

        secure = super().wrap_socket(*args, **kwargs)
        if self.verify_mode != ssl.CERT_NONE and not self.lists(secure):
            fields: Any = secure.getpeercert()
            try:
                match_hostname(fields, kwargs["server_hostname"], hostname_checks_common_name=True)
            except CertificateError:
                secure.close()
                raise ssl.SSLCertVerificationError from None
        return secure

    def lists(self, secure: ssl.SSLSocket) -> bool:
        """Whether the peer's own certificate is in the user's file."""
        return secure.getpeercert(binary_form=True) in self.listed

    def refusal(self, error: ssl.SSLCertVerificationError, host: str, port: int) -> UntrustedError:
        """What is wrong with a server's certificate, and the remedy."""
        server = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        if not hasattr(error, "verify_code"):
            certificate = "a certificate for another name"
        elif error.verify_code in _SELF_SIGNED and not self.listed:
            certificate = "a self-signed certificate"
        else:
            certificate = f"a certificate that is not trusted ({error.verify_message.rstrip('.')})"
        return UntrustedError(
            f"has {certificate}. Save it with `openssl s_client -connect {server} </dev/null "
            f">> camera.pem` and add --trust-cert camera.pem; or --trust-cert {ANY_CERTIFICATE}, "
            "which checks nothing"
        )


def name_in(secure: ssl.SSLSocket) -> str:
    """A host that the peer's certificate is valid for, if there is one."""
    fields: dict[str, Any] = secure.getpeercert() or {}
    pairs = [*fields.get("subjectAltName", ()), *(part[0] for part in fields.get("subject", ()))]
    return next((name for kind, name in pairs if kind in ("DNS", "IP Address", "commonName")), "")
