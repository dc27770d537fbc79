"""How this machine reaches others: the proxies and certificate authorities that it is given."""

import os
import ssl
import sys
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self
from urllib import request
from urllib.parse import urlsplit

from .._base.errors import ConfigurationError
from .._base.urls import host_of, is_loopback


@dataclass(frozen=True)
class Network:
    """The variables as they stood when a client was built. httpx alone would read them later."""

    proxies: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # they may hold passwords
    ca_file: str | None = None
    ca_folder: str | None = None

    @classmethod
    def from_environment(cls) -> Self:
        return cls(
            tuple(sorted(request.getproxies().items())),
            os.environ.get("SSL_CERT_FILE") or None,
            os.environ.get("SSL_CERT_DIR") or None,
        )

    def proxy_for(self, url: str) -> str | None:
        """Never one for loopback, where a key may travel without TLS."""
        parts, proxies = urlsplit(url), dict(self.proxies)
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        if not proxy or is_loopback(host_of(url)):
            return None
        if request.proxy_bypass_environment(parts.netloc, proxies):  # type: ignore[attr-defined]
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def ssl_context(self) -> ssl.SSLContext:
        """Trusts what the variables name, or else both the system's authorities and certifi's."""
        try:
            return _ssl_context(self.ca_file, self.ca_folder)
        except OSError as error:
            raise ConfigurationError(
                f"Cannot read SSL_CERT_FILE ({self.ca_file}): {error}"
            ) from None


@lru_cache(maxsize=8)
def _ssl_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=folder)
    import certifi

    if sys.platform == "darwin":  # OpenSSL cannot read the keychain
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context
