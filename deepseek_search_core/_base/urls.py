"""Check URLs before they are fetched, clean those that come back, and tell when two are one."""

import ipaddress
import re
import socket
import string
from collections.abc import Collection
from contextlib import suppress
from encodings.idna import nameprep
from urllib.parse import quote, urlsplit

from .errors import InvalidRequestError
from .sanitize import one_line, unwrap, well_formed
from .validation import as_list

MAX_URL_CHARS = 8192

_DEFAULT_PORTS = {"http": 80, "https": 443}
_PRIVATE_SUFFIXES = (".local", ".internal", ".localhost", ".localdomain", ".lan", ".home.arpa")
_HOST = re.compile(r"[a-z0-9_][a-z0-9_-]*(?:\.[a-z0-9_-]+)*")
_DOTS = re.compile("[.。．｡]")
_DEVIATIONS = re.compile("[ßς\u200c\u200d]")
# A colon before digits is a bare host's port, not a scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_UNSAFE = re.compile('[\\s\x00-\x1f\x7f-\x9f<>"\u202a-\u202e\u2066-\u2069]')
# Most URLs are already in their normal form, and this is far cheaper than taking them apart.
_PLAIN = re.compile(r"https?://[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)*/[\w./%~:@,+=()-]*", re.ASCII)
_ANCHOR = re.compile(r"#[\w.%:-]*$")
# A comma may be part of a URL, so it separates only before a space or another URL.
_URL_SEPARATOR = re.compile(r"[\r\n]|,\s|[\s,](?=https?://)")
# None of these endings is a top-level domain.
_FILE_NAME = re.compile(
    r"[^/:?#]+\.(?:txt|[ct]sv|xml|gz|rss|atom|jsonl?|ya?ml|xlsx?|docx?|pdf|html?|php|png|jpe?g|js)",
    re.IGNORECASE,
)
# Such as `N/A` and `TBD`, which are not meant as the names of private hosts.
_PLACEHOLDER = re.compile(r"[nN]/[aA]|[A-Z#?-]+[!?]?|nan|null|[Nn]one")
_TRACKING = re.compile(
    r"(?:utm_\w+|sc_i(?:channel|lang|site|place|content|pos|campaign)|sc_(?:channel|campaign)"
    r"|[dg]clid|[gw]braid|gad_source|fbclid|msclkid|yclid|twclid|ttclid|igshid|srsltid|mc_[ce]id"
    r"|mkt_tok|_ga|_gl|_hsenc|_hsmi|ref_src|spm|spm_id_from|vd_source|wt\.mc_id)(?:=|$)",
    re.IGNORECASE,
)


def url_list(urls: object) -> list[str]:
    """Accept one URL, several in one string, or any iterable of them."""
    return [str(url) for url in as_list(urls, _URL_SEPARATOR)]


def public_url(typed: str, private_hosts: Collection[str] = ()) -> str:
    """Return the address to fetch, or refuse it. No name is looked up."""
    url = unwrap(str(typed))
    if len(url) <= MAX_URL_CHARS:
        if is_file_name(url) or _PLACEHOLDER.fullmatch(url):
            raise InvalidRequestError(f"Cannot fetch {shown_url(typed)}: it is not a URL.")
        url = _tidy(url if _SCHEME.match(url) else "https://" + url.removeprefix("//"))
    if problem := _problem(url, private_hosts):
        raise InvalidRequestError(f"Cannot fetch {shown_url(typed)}: {problem}.")
    return url


def shown_url(url: str, max_chars: int | None = 120) -> str:
    """A URL as messages show it: short, on one line, without credentials."""
    return one_line(re.sub(r"^([^/]*//)?[^/?#]*@", r"\1***@", str(url)[:MAX_URL_CHARS]), max_chars)


def hit_url(raw: object) -> str | None:
    """The address of a search hit, or None when it is not a web page's."""
    if not isinstance(raw, str):
        return None
    if _PLAIN.fullmatch(url := _tidy(raw.strip())):
        return url
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return None
    return url if parts.scheme in _DEFAULT_PORTS and host_of(url) else None


def host_of(url: str) -> str:
    """The host in lower-case ASCII, or "" when it is not a well-formed one."""
    host = (urlsplit(url).hostname or "").removesuffix(".")
    if not host.isascii():
        # Read again, since `lower` makes ς of a final Σ, where a host name has σ.
        host = (urlsplit(url.replace("Σ", "σ")).hostname or "").removesuffix(".")
        try:
            host.encode("idna")
            host = ".".join(map(_ascii_label, _DOTS.split(host))).removesuffix(".")
        except UnicodeError:
            return ""
    return host if ":" in host or _HOST.fullmatch(host) else ""


def normalised(url: str) -> str:
    """One spelling for every form of an address. Document ids rest on it: do not change it."""
    if _PLAIN.fullmatch(url):
        return url
    parts = urlsplit(url)
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    pairs = (pair.removeprefix("amp;") for pair in parts.query.split("&"))
    query = "&".join(pair for pair in pairs if pair and not _TRACKING.match(pair))
    rest = (parts.path or "/") + (query and f"?{query}") + (parts.fragment and f"#{parts.fragment}")
    return f"{parts.scheme}://{host_of(url)}{port}{quote(rest, safe=string.punctuation)}"


def without_tracking(url: str) -> str:
    """The URL less its tracking parameters, and otherwise the same byte for byte."""
    address, hash, fragment = url.partition("#")
    path, _, query = address.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not _TRACKING.match(pair.removeprefix("amp;"))]
    if len(kept) == len(pairs):
        return url
    query = "&".join(kept).removeprefix("amp;")
    return f"{path}{query and '?'}{query}{hash}{fragment}"


def is_file_name(typed: str) -> bool:
    """Whether `https://` in front would make a host of a file's name, such as `urls.txt`."""
    return bool(_FILE_NAME.fullmatch(unwrap(typed)))


def page_key(url: str) -> str:
    """Like `normalised`, but anchors within one page are one too."""
    return without_anchor(normalised(url))


def without_anchor(url: str) -> str:
    """The page that a link to a section is on. Routes (`#/x`) are pages, and stay."""
    return _ANCHOR.sub("", url)


def is_listed(host: str, hosts: Collection[str]) -> bool:
    """Whether a host is one of these, or a subdomain of one."""
    return any(host == each or host.endswith(f".{each}") for each in hosts)


def is_loopback(host: str) -> bool:
    """Whether a host name or address is this machine's own."""
    address = _ip_address(host)
    return address.is_loopback if address else host == "localhost"


def _ascii_label(label: str) -> str:
    """Python's codec follows IDNA 2003, for which `straße` is `strasse`. Browsers keep them apart.

    That codec serves every other label, since `idna` refuses some that exist, such as emoji.
    """
    if _DEVIATIONS.search(label):
        import idna

        with suppress(idna.IDNAError):
            return idna.encode(label, uts46=True).decode()
        if len(pieces := re.split("([ßς])", label)) > 1:
            pieces[::2] = map(nameprep, pieces[::2])
            return "xn--" + "".join(pieces).encode("punycode").decode()
    return label.encode("idna").decode()


def _tidy(url: str) -> str:
    """Drop the vendor's index suffixes (`#35#45`), and encode what could end a line or a tag."""
    pieces = url.split("#")
    while len(pieces) > 1 and (not pieces[-1] or pieces[-1].isdecimal()):
        pieces.pop()
    return _UNSAFE.sub(lambda unsafe: quote(unsafe[0]), well_formed("#".join(pieces)))


def _problem(url: str, private_hosts: Collection[str]) -> str | None:
    if len(url) > MAX_URL_CHARS:
        return f"a URL may have at most {MAX_URL_CHARS:,} characters"
    if not url.lower().startswith(("http://", "https://")):
        return "only http and https URLs can be fetched"
    if hit_url(url) is None:
        return "it has no valid host and port"
    if "@" in urlsplit(url).netloc:
        return "remove the user name and password"
    if _is_private(host := host_of(url)) and not is_listed(host, private_hosts):
        return "the host is private, and only public pages can be fetched"
    return None


def _is_private(host: str) -> bool:
    if address := _ip_address(host):
        return not address.is_global or address.is_multicast
    return "." not in host or host.endswith(_PRIVATE_SUFFIXES)


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        if ":" in host:
            address = ipaddress.IPv6Address(host)
            return address.ipv4_mapped or address
        # inet_aton also reads the short, octal and hex forms that browsers accept.
        return ipaddress.IPv4Address(socket.inet_aton(host))
    except (ValueError, OSError):
        return None
