"""The `local` provider, against sites on loopback."""

import pickle
import sys
import time
from itertools import pairwise

import pytest

import deepseek_search_core as core
from deepseek_search_core._local import extraction, manners, reader
from deepseek_search_core.components import FetchTool
from deepseek_search_core.providers import Local
from deepseek_search_core.testing import Reply

from .local_site import Site, pdf, resolve_to_loopback
from .support import always, run_python, sent

PROSE = "The harbour office checks each tide table against the gauge before it is published."
GUIDE = f"""<!doctype html><html><head><title>Tide  guide</title></head><body>
<nav><a href="/">Home</a></nav><main><h1>Tides</h1>
<p>{PROSE} See <a href="../api">the API</a>.</p>
<pre><code>if depth &lt; 2:\n    wait()</code></pre></main><footer>Copyright</footer></html>"""
PUBLIC, OTHER, PRIVATE = "news.example.org", "other.example.org", "wiki.example.com"


@pytest.fixture
def site(monkeypatch):
    resolve_to_loopback(monkeypatch, PUBLIC, OTHER, PRIVATE)
    manners.manners().__init__()  # ports and names are used again
    with Site() as server:
        yield server


@pytest.fixture
def public(site, monkeypatch):
    """Let the loopback site pass for a public one. The address rules have their own tests."""
    monkeypatch.setattr(reader, "address_problem", lambda address: None)
    return lambda path, host=PUBLIC: site.url(path, host)


def quick():
    return Local(requests_per_minute=60_000, host_requests_per_minute=60_000)


def local(**settings):
    usual = {"providers": [quick()], "private_hosts": PRIVATE, "cache_ttl": 0, "max_retries": 0}
    return core.DeepSeekSearchClient(**usual | settings)


def test_put_first_it_keeps_code_and_links_and_costs_nothing(vendor, site, public):
    site.serve("/docs/guide", GUIDE)
    client = vendor.client(providers=["local", "deepseek"])
    page = client.fetch(public("/docs/guide"))
    assert (page.title, page.provider) == ("Tide guide", "local")
    assert f"[the API]({public('/api')})" in page.content
    assert "```\nif depth < 2:\n    wait()\n```" in page.content
    assert "Copyright" not in page.content
    assert (vendor.requests, client.usage.cost_usd) == ([], 0)
    assert not any(vendor.api_key in str(request.headers) for request in site.requests)
    assert client.search("tides")[0].provider == "deepseek"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (
            "<pre>\ndef f():\n\n    <a href='/g'>g</a>(*a)\n</pre>",
            "```\ndef f():\n\n    g(*a)\n```",
        ),
        (
            "<pre><code class='language-sh'>ls<br>  -l</code><button>Copy</button></pre>",
            "```sh\nls\n  -l\n```",
        ),
        (
            "<pre><div><span class=linenos>1</span>a</div><div>```b</div></pre>",
            "````\na\n```b\n````",
        ),
        ("<ul><li>Run:<pre>a\n\n b</pre></li></ul>", "- Run:\n\n```\na\n\n b\n```"),
    ],
)
def test_a_code_block_is_kept_line_for_line(site, html, markdown):
    url = site.serve("/a", f"<main><p>{PROSE * 4}</p>{html}<p>That is all.</p></main>")
    assert local().fetch(url).content == f"{PROSE * 4}\n\n{markdown}\n\nThat is all."


def test_a_word_split_by_the_end_of_a_pdfs_line_is_mended(site):
    lines = ["A well-known man-", "agement is well-", "known."]
    url = site.serve("/a", pdf(") Tj 0 -11 Td (".join(lines)), "application/pdf")
    assert local().fetch(url).content == "A well-known management is well-known."


def test_it_rescues_a_pdf_and_without_it_the_error_names_the_fix(vendor, site, public):
    vendor.override = always(Reply.error(404))
    site.serve("/a.PDF", pdf("High tide.", "", "Low tide.", title="Tables"), "binary/octet-stream")
    with pytest.raises(core.PageUnavailableError, match=r"cannot read PDFs.*fallbacks=\['local'\]"):
        vendor.client().fetch(public("/a.PDF?download=1"))
    client = vendor.client(fallbacks=["local"])
    page = client.fetch(public("/a.PDF"))
    assert (page.title, page.content) == ("Tables", "High tide.\n\nLow tide.")
    with pytest.raises(core.AllProvidersFailedError, match="answered 404") as caught:
        client.fetch(public("/gone.pdf"))
    assert caught.value.about_the_page
    assert "fallbacks=" not in str(caught.value)


def test_a_bad_pdf_fails_only_itself_with_the_reason(site):
    files = {
        "is broken": pdf("Text.")[:80],
        "is encrypted": pdf("Text.", encrypted=True),
        "scanned": pdf("", ""),
        "over 2,000 pages": pdf(*["Text."] * 2001),
        "First text.": pdf("First text."),
        "Second text.": pdf("Second text."),
    }
    urls = [site.serve(f"/{n}", body, "application/pdf") for n, body in enumerate(files.values())]
    outcomes = local().fetch_many(urls)
    assert [type(each) for each in outcomes] == [core.PageUnavailableError] * 4 + [core.Page] * 2
    for words, outcome in zip(files, outcomes, strict=True):
        assert words in str(outcome)


def test_a_parser_is_stopped_in_time_and_its_crash_is_one_pages_failure(site, monkeypatch):
    url = site.serve("/a", pdf("Text."), "application/pdf")
    long = site.serve("/long", f"<p>{PROSE}</p>" * 6000)
    with monkeypatch.context() as patch:
        patch.setattr(extraction, "MAX_SECONDS", 0.001)
        assert all("took over" in str(error) for error in local().fetch_many([url, long]))
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(core.PageUnavailableError, match="crashed"):
        local().fetch(url)


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ("<meta charset=gb2312><p>高潮在中午。</p>".encode("gbk"), "text/html", "高潮在中午。"),
        ("<p>Marée à midi.</p>".encode("latin-1"), "text/html; charset=latin-1", "Marée à midi."),
        ("a <b> *c*\n  d".encode("utf-16"), "text/plain", "a <b> *c*\n  d"),
        (b'{"tide": "noon"}', "application/json", '{"tide": "noon"}'),
        (b"<html><p>Moved to the annex.</p></html>", "application/pdf", "Moved to the annex."),
        (f"<!--{'-' * 600_000}--><p>正午 noon.</p>".encode(), "text/html", "正午 noon."),
    ],
    ids=["meta", "header", "bom", "json", "mislabelled", "long"],
)
def test_text_is_read_as_it_is_served(site, body, content_type, text):
    assert local().fetch(site.serve("/a", body, content_type)).content == text


@pytest.mark.parametrize(
    ("body", "content_type", "reason"),
    [
        (b"\x89PNG\0", "image/png", "image/png, not HTML, PDF or text"),
        (b"PK\0\0", "application/octet-stream", "not HTML, PDF or text"),
        ("<div id=app></div><script>start()</script>", "text/html", "no text"),
        ("<noscript>Please enable JavaScript to continue.</noscript>", "text/html", "JavaScript"),
    ],
)
def test_what_is_no_page_is_unavailable(site, body, content_type, reason):
    with pytest.raises(core.PageUnavailableError, match=reason):
        local().fetch(site.serve("/a", body, content_type))


def test_private_hosts_are_read_here_and_never_sent_elsewhere(vendor, site):
    url = site.serve("/a", PROSE)
    client = vendor.client(fallbacks=[quick()], private_hosts=PRIVATE)
    assert client.fetch(url).provider == "local"
    with pytest.raises(core.AllProvidersFailedError, match="answered 404"):
        client.fetch(site.url("/gone"))
    assert vendor.requests == []

    asked = len(site.requests)
    with pytest.raises(core.InvalidRequestError, match="not public"):
        local(private_hosts=[], cache_ttl=300).fetch(url)  # nor is it served from the cache
    assert len(site.requests) == asked
    with pytest.raises(core.InvalidRequestError, match="not public"):
        local().fetch(site.redirect("/go", site.url("/a", OTHER)))
    assert site.paths[asked:] == ["/go"]


@pytest.mark.parametrize("limits", [{"include_domains": PUBLIC}, {"exclude_domains": OTHER}])
def test_a_tools_domains_hold_after_a_redirect(vendor, site, public, limits):
    site.redirect("/go", public("/a", OTHER))
    site.serve("/a", PROSE)
    client = vendor.client(providers=[quick(), "deepseek"])
    assert PROSE in FetchTool(client=client).call({"urls": [public("/go")]}).text
    with pytest.raises(core.InvalidRequestError, match="redirects outside this tool's domains"):
        FetchTool(client=client, **limits).call({"urls": [public("/go")]})
    assert site.paths.count("/a") == 1
    assert sent(vendor, "url") == []


def test_robots_txt_is_read_once_and_obeyed_at_each_hop(site):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: deepseek-search-integrations\n"
    site.serve(
        "/robots.txt", f"\ufeff{rules}Disallow: /*/drafts\nAllow: /a/drafts/ok", "text/plain"
    )
    urls = [site.serve(path, PROSE) for path in ("/a", "/a/drafts/ok", "/a/drafts/1")]
    outcomes = local().fetch_many([*urls, site.redirect("/go", "/a/drafts/1")])
    assert [page.content for page in outcomes[:2]] == [PROSE] * 2
    assert all("robots.txt forbids" in str(error) for error in outcomes[2:])
    assert sorted(site.paths) == ["/a", "/a/drafts/ok", "/go", "/robots.txt"]


def test_a_site_is_not_read_while_its_robots_txt_is_unreachable(site):
    url = site.serve("/a", PROSE)
    site.serve("/robots.txt", status=503)
    with pytest.raises(core.PageUnavailableError, match=r"robots\.txt.*503"):
        local().fetch(url)
    assert site.paths == ["/robots.txt"]
    site.serve("/robots.txt", status=403)
    assert local().fetch(url).content == PROSE


@pytest.mark.parametrize(
    ("provider", "robots", "count", "gap"),
    [
        (Local(), "", 3, 0.5),
        (Local(host_requests_per_minute=600), "User-agent: *\nCrawl-delay: 0.25", 16, 0.25),
    ],
    ids=["usual", "crawl-delay"],
)
def test_a_host_is_paced_and_the_wait_is_outside_the_timeout(site, provider, robots, count, gap):
    local().fetch(site.serve("/warm", PROSE, "text/plain"))
    manners.manners().__init__()
    site.requests.clear()
    site.serve("/robots.txt", robots, "text/plain")
    urls = [site.serve(f"/{number}", PROSE, "text/plain") for number in range(count)]
    started = time.monotonic()
    pages = local(providers=[provider], timeout=3).fetch_many(urls)
    assert [page.content for page in pages] == [PROSE] * count
    # A busy machine can only make the last request later.
    assert site.requests[-1].time - started > (count - 1.5) * gap


def test_a_busy_site_is_asked_again_when_it_says(site, monkeypatch):
    resolve_to_loopback(monkeypatch, busy := f"busy.{PRIVATE}")  # the slow-down outlives the test
    site.serve("/a", status=429, retry_after=1)
    with pytest.raises(core.PageUnavailableError, match="answered 429"):
        local(max_retries=1).fetch(site.url("/a", busy))
    [(first, second)] = pairwise(request.time for request in site.requests[1:])
    assert second - first >= 1


def test_slow_and_dead_sites_do_not_rest_the_provider(site):
    client = local(timeout=3, private_hosts="example.com")
    slow = [site.serve(f"/{number}", PROSE, delay=60) for number in range(4)]
    assert [type(each) for each in client.fetch_many(slow)] == [core.DeadlineExceededError] * 4
    for number in range(4):
        with pytest.raises(core.DeepSeekSearchError, match="does not resolve"):
            client.fetch(site.url("/", f"dead{number}.example.com"))
    assert client.fetch(site.serve("/good", PROSE, "text/plain")).content == PROSE


def test_it_is_pickled_with_its_rates_and_refuses_a_wrong_one():
    assert pickle.loads(pickle.dumps(Local(host_requests_per_minute=6))).host_rate("a.com") == 0.1
    with pytest.raises(core.ConfigurationError, match="host_requests_per_minute"):
        Local(host_requests_per_minute=0)


def test_a_pdf_is_read_under_gevent(site):
    code = """
        from gevent import monkey; monkey.patch_all()
        import sys
        from deepseek_search_core import DeepSeekSearchClient
        from deepseek_search_core._local import extraction

        client = DeepSeekSearchClient(providers="local", private_hosts="127.0.0.1", cache_ttl=0)
        print(client.fetch(sys.argv[1]).content)
        extraction.MAX_SECONDS = 0.001
        print("took over" in str(client.fetch_many(sys.argv[1:])[0]))
    """
    site.serve("/a", pdf("High tide."), "application/pdf")
    assert run_python(code, site.url("/a", "127.0.0.1")) == "High tide.\nTrue"


def test_without_the_extra_it_is_skipped_with_the_fix():
    code = """
        import sys
        sys.modules["trafilatura"] = None
        from deepseek_search_core import DeepSeekSearchClient
        print(DeepSeekSearchClient(providers="local").provider_status(), "pypdfium2" in sys.modules)
    """
    printed = run_python(code)
    assert "'local' extra" in printed
    assert printed.endswith("False")
