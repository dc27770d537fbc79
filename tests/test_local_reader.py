"""What this machine reads, and what it refuses to."""

import gzip
import ssl

import pytest
import trustme

from deepseek_search_core import (
    ConfigurationError,
    DeadlineExceededError,
    InvalidRequestError,
    PageUnavailableError,
    ServiceUnavailableError,
)
from deepseek_search_core._http.network import Network
from deepseek_search_core._local.addresses import address_problem
from deepseek_search_core._local.reader import Reader

from .local_site import Site, resolve_to_loopback

LISTED, UNLISTED = "wiki.example.com", "other.example.com"


@pytest.fixture
def looked_up(monkeypatch):
    return resolve_to_loopback(monkeypatch, LISTED, UNLISTED)


@pytest.fixture
def site(looked_up):
    with Site() as server:
        yield server


def read(url, private_hosts=(LISTED,), **options):
    return Reader(Network.from_environment(), private_hosts).read(url, **options)


NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.0.0.8 192.168.1.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1
    2001::1 2002:a00:1::1 fc00::1 fe80::1%eth0 fec0::1 ff0e::1
"""


def test_only_public_addresses_pass():
    for address in NOT_PUBLIC.split():
        assert "not public" in address_problem(address), address
    for address in ("93.184.216.34", "198.20.0.1", "2606:2800::1", "64:ff9b::93.184.216.34"):
        assert address_problem(address) is None, address


@pytest.mark.parametrize("address", ["198.18.0.0", "198.19.255.255", "::ffff:198.18.0.7"])
def test_a_fake_ip_is_explained_with_the_way_round(address):
    assert "fake-IP" in address_problem(address)
    assert "redir-host" in address_problem(address)


async def test_a_page_is_read_through_redirects_with_no_key_or_cookie(site, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-secret")
    site.serve("/old", status=301, location="new#part", set_cookie="session=1")
    site.serve("/new", gzip.compress(b"tides"), "Text/Plain; charset=gbk", content_encoding="gzip")
    page = await read(site.url("/old"))
    assert (page.url, page.body) == (site.url("/new"), b"tides")
    assert (page.media_type, page.charset) == ("text/plain", "gbk")
    headers = site.requests[-1].headers
    assert sorted(headers) == ["Accept", "Accept-Encoding", "Host", "User-Agent"]
    assert headers["Host"] == f"{LISTED}:{site.server_port}"


@pytest.mark.parametrize("host", [UNLISTED, "127.0.0.1"])
async def test_a_private_address_is_refused_at_first_and_after_a_redirect(site, host):
    for url in (site.url("/inner", host), site.redirect("/go", site.url("/inner", host))):
        with pytest.raises(InvalidRequestError, match="not public"):
            await read(url)
    assert site.paths == ["/go"]


async def test_a_name_is_looked_up_once_so_it_cannot_change_after_the_check(site, looked_up):
    await read(site.serve("/a", "text"))
    assert looked_up == [LISTED]


async def test_the_certificate_must_be_the_hosts_own(looked_up, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(LISTED).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with Site(tls) as site:
        assert (await read(site.serve("/a", "text"))).body == b"text"
        with pytest.raises(ServiceUnavailableError, match="certificate"):
            await read(site.url("/a", UNLISTED), [UNLISTED])


async def test_through_a_proxy_each_hop_is_still_checked(site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url("", "127.0.0.1"))
    with pytest.raises(InvalidRequestError, match="not public"):
        await read(site.redirect("/go", site.url("/inner", UNLISTED)))
    with pytest.raises(ServiceUnavailableError, match="does not resolve"):
        await read(site.url("/", "unknown.example.com"))
    assert site.paths == [site.url("/go")]


async def test_an_unusable_proxy_is_a_configuration_error(site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "ftp://user:secret@127.0.0.1:1")
    with pytest.raises(ConfigurationError, match="must look like") as caught:
        await read(site.url("/"))
    assert "secret" not in str(caught.value)
    assert site.paths == []


async def test_the_callers_check_sees_each_hop_before_it_is_sent(site):
    async def check(url):
        if url.endswith("/admin"):
            raise InvalidRequestError("off limits")

    with pytest.raises(InvalidRequestError, match="off limits"):
        await read(site.redirect("/go", "/admin"), check=check)
    assert site.paths == ["/go"]


BOMB = gzip.compress(bytes(500_000))


@pytest.mark.parametrize(
    ("page", "kind", "reason"),
    [
        ({"status": 404}, PageUnavailableError, "answered 404"),
        ({"status": 503}, ServiceUnavailableError, "answered 503"),
        ({"body": "x" * 1001}, PageUnavailableError, "larger than 1,000 bytes"),
        ({"body": BOMB, "content_encoding": "gzip"}, PageUnavailableError, "larger than"),
        ({"body": BOMB[:12], "content_encoding": "gzip"}, ServiceUnavailableError, "incomplete"),
        ({"body": "x", "content_encoding": "br"}, PageUnavailableError, "encoded as br"),
        ({"body": "half", "content_length": 8}, ServiceUnavailableError, "connection failed"),
        ({"status": 302, "location": "/a"}, PageUnavailableError, "redirects over 10 times"),
        ({"status": 302, "location": "gemini://wiki.example.com"}, InvalidRequestError, "http"),
        ({"status": 302, "location": "//a:b@wiki.example.com"}, InvalidRequestError, "password"),
    ],
)
async def test_a_bad_answer_is_refused_with_its_reason(site, page, kind, reason):
    with pytest.raises(kind, match=reason):
        await read(site.serve("/a", **page), max_bytes=1000)


async def test_the_time_limit_covers_all_hops_together(site):
    with pytest.raises(DeadlineExceededError, match=r"over 0\.2 s"):
        await read(site.serve("/a", status=302, location="/a", delay=0.05), seconds=0.2)
