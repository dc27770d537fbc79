import gzip

import pytest
from langchain_core.embeddings import FakeEmbeddings
from langchain_core.vectorstores import InMemoryVectorStore

from deepseek_search_core import (
    DeepSeekSearchClient,
    InvalidRequestError,
    Page,
    PageUnavailableError,
    ServiceUnavailableError,
)
from langchain_deepseek_search import DeepSeekSearchLoader

from .local_site import Site, pdf, resolve_to_loopback

NEW = "new.example.com"


class Client(DeepSeekSearchClient):
    """Reads lists from the loopback site, and notes the pages asked for."""

    async def afetch(self, url, **_options):
        self.asked.append(url)
        return Page(url=url, content="Text.")


@pytest.fixture
def site(vendor, monkeypatch):
    resolve_to_loopback(monkeypatch, "wiki.example.com", NEW, "inner.example.com")
    with Site() as site:
        site.client = Client(private_hosts=["wiki.example.com", NEW])
        site.client.asked = []
        yield site


def sitemap(site, path, *paths, tag="url", pack=bytes, **host):
    root = "urlset" if tag == "url" else "sitemapindex"
    rows = "".join(f"<{tag}><loc>{site.url(each, **host)}</loc></{tag}>" for each in paths)
    return site.serve(path, pack(f"<{root}>{rows}</{root}>".encode()), "application/xml")


def loader(site, path="/guide", **options):
    return DeepSeekSearchLoader(site=site.url(path), client=site.client, **options)


def loaded(site, path="/guide"):
    return [each.metadata["url"].removeprefix(site.url("")) for each in loader(site, path).load()]


def test_pages_under_the_path_are_found_through_robots_and_indexes(site):
    sitemap(site, "/1.xml", "/guide", "/guide/a", "/guidebook", "/blog/b")
    sitemap(site, "/2.xml.gz", "/guide/a", "/guide/b.pdf", pack=gzip.compress)
    index = sitemap(site, "/maps.xml", "/1.xml", "/2.xml.gz", "/maps.xml", tag="sitemap")
    site.serve("/robots.txt", f"User-agent: *\nsitemap: {index}\n", "text/plain")
    assert loaded(site) == ["/guide", "/guide/a", "/guide/b.pdf"]
    assert loaded(site, "/2.xml.gz") == ["/guide/a", "/guide/b.pdf"]


def test_a_sitemap_is_preferred_to_llms_txt_and_that_to_a_feed(site):
    site.serve("/sitemap.xml", "<!DOCTYPE html><title>Not found</title>")
    site.serve("/guide", '<link rel="alternate" type="application/rss+xml" href="/news">')
    site.serve("/news", "<rss><channel><item><link>/guide/feed</link></item></channel></rss>")
    assert loaded(site) == ["/guide/feed"]
    site.serve("/llms.txt", "- [A](guide/llms)\n- [B](https://other.example.com/guide/b)")
    assert loaded(site) == ["/guide/llms"]
    sitemap(site, "/guide/sitemap.xml", "/guide/map")
    assert loaded(site) == ["/guide/map"]


def test_a_site_without_a_list_is_said_to_have_none(site):
    with pytest.raises(InvalidRequestError, match=r"no sitemap, llms\.txt or feed"):
        loaded(site)
    sitemap(site, "/sitemap.xml", "/docs/a")
    with pytest.raises(InvalidRequestError, match=r"only other pages.*/docs/a"):
        loaded(site)


def test_an_outage_is_not_taken_for_a_missing_sitemap(site):
    site.serve("/sitemap.xml", status=503)
    site.serve("/llms.txt", "- [A](/guide/a)")
    with pytest.raises(ServiceUnavailableError):
        loaded(site)


def test_limits_refuse_before_any_page_is_fetched(site):
    sitemap(site, "/sitemap.xml", "/guide/a", "/guide/b")
    with pytest.raises(InvalidRequestError, match="raise max_pages"):
        loader(site, max_pages=1).load()
    sitemap(site, "/sitemap.xml", "/0.xml", tag="sitemap")
    for depth in range(4):
        sitemap(site, f"/{depth}.xml", f"/{depth + 1}.xml", tag="sitemap")
    with pytest.raises(InvalidRequestError, match="nested more than 3"):
        loaded(site)
    sitemap(site, "/sitemap.xml", *(f"/{number}.xml" for number in range(501)), tag="sitemap")
    with pytest.raises(InvalidRequestError, match="more than 500"):
        loaded(site)
    assert not site.client.asked


def test_lists_come_only_from_public_addresses(site):
    sitemap(site, "/sitemap.xml", "/guide/a")
    with pytest.raises(InvalidRequestError, match="private_hosts"):
        DeepSeekSearchLoader(site=site.url("/guide")).load()
    assert not site.paths


def test_nothing_is_removed_while_a_sitemap_cannot_be_read(site, tmp_path):
    def sync():
        return loader(site).sync(store, state=tmp_path / "state.db")

    store = InMemoryVectorStore(FakeEmbeddings(size=2))
    sitemap(site, "/sitemap.xml", "/1.xml", "/2.xml", tag="sitemap")
    sitemap(site, "/1.xml", "/guide/a", "/guide/b")
    second = sitemap(site, "/2.xml", "/guide/c")
    assert len(sync().added) == 3
    site.serve("/2.xml", "<urlset><url><loc>", "application/xml")
    report = sync()
    assert (report.removed, list(report.failures), len(store.store)) == ([], [second], 3)
    for body in (
        "",
        "<urlset/>",
        "<sitemapindex/>",
        "The database is down. See https://example.org/help",
    ):
        site.serve("/2.xml", body)
        report = sync()
        assert (report.removed, list(report.failures)) == ([], [second])
    sitemap(site, "/2.xml", "/guide/a")
    assert sync().removed == [site.url("/guide/c")]

    site.serve("/sitemap.xml", "Are you a robot?")
    site.serve("/llms.txt", "- [A](/guide/a)\n- [D](/guide/d)")
    assert (sync().removed, len(store.store)) == ([], 3)
    site.serve("/llms.txt", "- [A](/guide/a)")
    assert sync().removed == [site.url("/guide/d")]


def test_pages_stay_while_the_robots_txt_that_named_their_sitemap_is_refused(site, tmp_path):
    def removed():
        return loader(site).sync(store, state=tmp_path / "state.db").removed

    store = InMemoryVectorStore(FakeEmbeddings(size=2))
    maps = [
        sitemap(site, "/sitemap.xml", "/guide/a", "/guide/b"),
        sitemap(site, "/2.xml", "/guide"),
    ]
    site.serve("/robots.txt", "".join(f"Sitemap: {each}\n" for each in maps))
    assert (removed(), len(store.store)) == ([], 3)
    site.serve("/robots.txt", status=403)
    assert removed() == []
    sitemap(site, "/sitemap.xml", "/guide/a")
    assert removed() == [site.url("/guide/b")]


@pytest.mark.parametrize(
    "entry",
    [
        "<sitemap/>",
        "<sitemap><lastmod>2026-01-02</lastmod></sitemap>",
        "<sitemap>/2.xml</sitemap>",
        "<sitemap><loc>/error</loc></sitemap>",
        "<sitemap><loc>/blank.xml</loc></sitemap>",
    ],
)
def test_nothing_is_removed_while_an_index_has_a_damaged_entry(site, tmp_path, entry):
    def sync(second):
        first = "<sitemap><loc>1.xml</loc></sitemap>"
        site.serve("/sitemap.xml", f"<sitemapindex>{first}{second}</sitemapindex>")
        return loader(site).sync(store, state=tmp_path / "state.db")

    store = InMemoryVectorStore(FakeEmbeddings(size=2))
    sitemap(site, "/1.xml", "/guide/a", "/guide/b")
    sitemap(site, "/2.xml", "/guide/c")
    site.serve("/error", "Back soon. See https://example.org/status")
    site.serve("/blank.xml", "<urlset><url><loc>/guide/a</loc></url><url/></urlset>")
    assert len(sync("<sitemap><loc>./2.xml</loc></sitemap>").added) == 3
    report = sync(entry)
    assert (report.removed, len(report.failures), len(store.store)) == ([], 1, 3)
    assert sync("").removed == [site.url("/guide/c")]


@pytest.mark.parametrize("name", ["sitemap-index.xml", "wp-sitemap.xml"])
def test_a_403_is_reported_only_when_no_list_is_found(site, name):
    site.serve("/sitemap.xml", status=403)
    with pytest.raises(PageUnavailableError, match="403"):
        loaded(site)
    sitemap(site, f"/{name}", "/guide/a")
    assert loaded(site) == ["/guide/a"]


def test_a_plain_text_sitemap_keeps_its_commas(site):
    urls = [site.url("/guide/a,b"), site.url("/guide/c,d")]
    site.serve("/robots.txt", f"Sitemap: {site.serve('/pages.txt', chr(10).join(urls))}")
    assert list(loader(site).list_urls()) == urls
    address = site.serve("/sitemap.txt", "\n".join(urls))
    assert list(DeepSeekSearchLoader(url_file=address, client=site.client).list_urls()) == urls


def test_a_site_is_followed_to_another_host_only_by_its_own_redirects(site):
    sitemap(site, "/sitemap.xml", "/docs/a", "/docs/b", "/login", host=NEW)
    with pytest.raises(InvalidRequestError, match="only other pages"):
        loaded(site, "/")
    site.redirect("/guide", site.url("/docs/", "inner.example.com"))
    with pytest.raises(InvalidRequestError, match=r"Cannot read .*inner"):
        loaded(site)
    site.redirect("/guide", site.serve("/login", "Sign in").replace("wiki.example.com", NEW))
    with pytest.raises(InvalidRequestError, match=r"redirects to .*/login"):
        loaded(site)
    site.redirect("/guide", site.serve("/docs/", "Docs").replace("wiki.example.com", NEW))
    assert loaded(site) == [site.url("/docs/a", NEW), site.url("/docs/b", NEW)]

    sitemap(site, "/map.xml", "/blog/a", host=NEW)
    site.redirect("/sitemap.xml", site.url("/map.xml", NEW))
    assert loaded(site, "/blog") == [site.url("/blog/a", NEW)]


@pytest.mark.parametrize("path", ["/", "/en/latest/"])
def test_the_first_pages_of_versions_are_no_list_of_the_site(site, path):
    root = sitemap(site, "/sitemap.xml", "/en/latest/", "/en/1.2/", "/zh-cn/new-theme/")
    site.serve("/robots.txt", f"Sitemap: {root}")
    with pytest.raises(InvalidRequestError, match="each version's first page"):
        loaded(site, path)
    site.serve("/llms.txt", "- [A](/en/latest/a.html)")
    assert loaded(site, path) == ["/en/latest/a.html"]
    sitemap(site, "/sitemap.xml", "/en/latest/", "/en/latest/b/")
    assert loaded(site, path) == ["/en/latest/", "/en/latest/b/"]


def test_patterns_choose_pages_before_they_are_counted(site):
    sitemap(site, "/sitemap.xml", "/guide/a,b", "/guide/a,b.pdf", "/guide/c")
    chosen = loader(site, include_urls="*/a,b*", exclude_urls=["*.pdf", "*.png"], max_pages=1)
    assert list(chosen.list_urls()) == [site.url("/guide/a,b")]
    chosen.load()
    assert site.client.asked == [site.url("/guide/a,b")]
    for patterns in ({"include_urls": "/guide/*"}, {"include_urls": []}, {"exclude_urls": "*"}):
        with pytest.raises(InvalidRequestError, match="leave no page"):
            loader(site, **patterns).load()


def test_a_sitemap_index_in_a_file_is_followed(site, tmp_path):
    child = sitemap(site, "/1.xml", "/a")
    file = tmp_path / "index.xml"
    file.write_text(f"<sitemapindex><sitemap><loc>{child}</loc></sitemap></sitemapindex>")
    DeepSeekSearchLoader(url_file=file, client=site.client).load()
    assert site.client.asked == [site.url("/a")]


def test_a_private_sites_pdf_is_synced_from_this_machine_alone(site, vendor, tmp_path):
    sitemap(site, "/sitemap.xml", "/guide/tides.pdf")
    site.serve("/guide/tides.pdf", pdf("High water is at six."), "application/pdf")
    client = vendor.client(fallbacks=["local"], private_hosts=["wiki.example.com"])
    store = InMemoryVectorStore(FakeEmbeddings(size=2))
    DeepSeekSearchLoader(site=site.url("/guide"), client=client).sync(store, state=tmp_path / "s")
    assert [each["text"] for each in store.store.values()] == ["High water is at six."]
    assert not vendor.requests
