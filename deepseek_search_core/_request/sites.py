"""Domain filters. A site is a host with its subdomains, and perhaps a path: `github.com/psf`."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from pydantic import GetCoreSchemaHandler

from .._base.sanitize import one_line, unwrap
from .._base.urls import host_of

_TYPED_SITE = re.compile(
    r"""(?:https?://)?(?:\*?\.)?(?P<host>\w[\w.\u200c\u200d-]*)(?::\d+)?
        (?P<path>/[^\s"():?#\x00-\x1f\ud800-\udfff]*)?(?:[?#]\S*)?""",
    re.IGNORECASE | re.VERBOSE,
)


def parse_site(typed: object) -> str:
    """Read `https://www.Example.com/docs/` as `example.com/docs`."""
    match = _TYPED_SITE.fullmatch(unwrap(typed)) if isinstance(typed, str) else None
    host = host_of(f"//{match['host']}") if match else ""
    if not match or not host:
        raise ValueError(f"{one_line(repr(typed), 60)} is not a domain such as example.com")
    if host.count(".") > 1:
        host = host.removeprefix("www.")
    return host + (match["path"] or "").rstrip("/*")


def site_of(url: str) -> str:
    """The narrowest site that holds a URL."""
    return host_of(url) + urlsplit(url).path


class Sites(tuple[str, ...]):
    """Parsed sites, each once. A block list of thousands costs no more to check than one."""

    def __new__(cls, sites: Iterable[str] = ()) -> Self:
        return super().__new__(cls, dict.fromkeys(sites))

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, handler: GetCoreSchemaHandler) -> Any:
        # LangChain makes a schema of a configurable field's bare type.
        return handler.generate_schema(tuple[str, ...])

    def cover(self, site: str) -> bool:
        """Whether one of these holds the whole of `site`."""
        host, path = _split(site)
        labels = host.split(".")
        parents = (".".join(labels[start:]) for start in range(len(labels)))
        return any(path.startswith(self._paths.get(parent, ())) for parent in parents)

    def overlap(self, others: Iterable[str]) -> "Sites":
        """The sites that both lists cover."""
        shared = []
        for one, other in product(self, others):
            # The narrower host with the narrower path: one may give each.
            host = max(one.partition("/")[0], other.partition("/")[0], key=len)
            path = max(one.partition("/")[2], other.partition("/")[2], key=len)
            site = f"{host}/{path}".removesuffix("/")
            if Sites([one]).cover(site) and Sites([other]).cover(site):
                shared.append(site)
        return Sites(shared)

    @cached_property
    def _paths(self) -> dict[str, tuple[str, ...]]:
        paths: dict[str, tuple[str, ...]] = {}
        for host, path in map(_split, self):
            paths[host] = (*paths.get(host, ()), path)
        return paths


def _split(site: str) -> tuple[str, str]:
    host, _, path = site.partition("/")
    if not path:
        return host, "/"
    # Resolved as a server would, so that `/docs/../admin` is not within `/docs`.
    resolved = posixpath.normpath("/" + unquote(path).replace("\\", "/").lstrip("/"))
    return host, resolved.casefold().rstrip("/") + "/"
