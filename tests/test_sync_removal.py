"""Removal follows the site: pages that are gone, and pages that turn into one text."""

import itertools
from contextlib import suppress

import pytest

from deepseek_search_core import DeepSeekSearchClient, InsufficientBalanceError
from deepseek_search_core._local import manners
from deepseek_search_core._sync.state import State
from deepseek_search_core.providers import Local
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import DeepSeekSearchLoader

from .local_site import Site, resolve_to_loopback
from .support import hit, results, sent, urls
from .test_sync import DAY, Killed, Store, let_pass

HOST, NAMES = "wiki.example.com", list("abcdef")


def sitemap(pages, lastmod):
    rows = (f"<url><loc>{url}</loc><lastmod>{lastmod}</lastmod></url>" for url in pages)
    return f"<urlset>{''.join(rows)}</urlset>".encode()


class Wiki:
    """A nightly job over six pages of a site on loopback."""

    def __init__(self, site, state):
        self.site, self.state, self.store = site, state, Store()
        self.urls = [self.serve(name) for name in NAMES]
        self.local = Local(requests_per_minute=60_000, host_requests_per_minute=60_000)
        self.providers = [self.local]

    def serve(self, name, status=200):
        return self.site.serve(f"/{name}", name, "text/plain", status)

    def client(self):
        return DeepSeekSearchClient(providers=self.providers, private_hosts=HOST, max_retries=0)

    def run(self, allow_mass_removal=False, dry_run=False, **options):
        loader = DeepSeekSearchLoader(**{"urls": self.urls, "client": self.client(), **options})
        return loader.sync(
            self.store, state=self.state, allow_mass_removal=allow_mass_removal, dry_run=dry_run
        )


@pytest.fixture
def wiki(fast_vendor, monkeypatch, tmp_path):
    resolve_to_loopback(monkeypatch, HOST)
    manners.manners().__init__()  # ports are used again
    with Site() as site:
        job = Wiki(site, tmp_path / "state.db")
        assert job.run().added == job.urls
        yield job


@pytest.fixture
def public(monkeypatch):
    """Let DeepSeek be asked for the site's pages too."""
    monkeypatch.setattr("deepseek_search_core._local.reader.address_problem", lambda _: None)
    monkeypatch.setattr(
        Wiki, "client", lambda self: DeepSeekSearchClient(providers=self.providers, max_retries=0)
    )


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_that_is_gone_twice_is_removed_until_it_is_back(wiki, status):
    url = wiki.serve("a", status)
    report = wiki.run()
    assert (report.failures[url].status, report.removed, wiki.store.texts) == (status, [], NAMES)
    report = wiki.run()
    assert (report.removed, report.failures, report.unchanged) == ([url], {}, wiki.urls[1:])
    report = wiki.run()
    assert (report.removed, list(report.failures), wiki.store.texts) == ([], [url], NAMES[1:])
    wiki.serve("a")
    assert (wiki.run().added, wiki.store.texts) == ([url], NAMES)


@pytest.mark.parametrize("statuses", [(404, 200, 404), (404, 503, 404), (403, 403)])
def test_only_two_in_a_row_count(wiki, statuses):
    for status in statuses:
        wiki.serve("a", status)
        assert (wiki.run().removed, wiki.store.texts) == ([], NAMES)


def test_the_status_of_robots_txt_is_not_the_pages(wiki):
    wiki.site.serve("/robots.txt", status=410)
    manners.manners().__init__()
    assert wiki.run().unchanged == wiki.run().unchanged == wiki.urls


def test_an_unchanged_lastmod_does_not_put_off_the_second_look(wiki):
    listed = {"urls": None, "url_file": sitemap(wiki.urls, "1")}
    wiki.run(**listed)
    wiki.run(**listed)  # a new lastmod with the old text is checked twice
    url = wiki.serve("a", 404)
    assert wiki.run(**listed).failures == {}
    assert list(wiki.run(**listed, refresh=True).failures) == [url]
    assert wiki.run(**listed).removed == [url]


def test_neither_a_resumed_run_nor_a_dry_one_is_a_second_run(wiki, monkeypatch):
    def die(_url):
        raise Killed

    url = wiki.serve("a", 404)
    with pytest.raises(Killed):
        wiki.run(extra_metadata=die)
    assert list(wiki.run().failures) == [url]
    assert (wiki.run(dry_run=True).removed, wiki.store.texts) == ([], NAMES)
    assert wiki.run().removed == [url]


def test_pages_that_are_gone_count_toward_the_guard(wiki):
    gone = [wiki.serve(name, 404) for name in "ab"]
    wiki.run()
    report = wiki.run(urls=wiki.urls[:4])
    assert (report.removed, sorted(report.failures)) == (wiki.urls[4:], gone)


def test_a_whole_site_that_is_gone_needs_permission(wiki):
    for name in NAMES:
        wiki.serve(name, 404)
    for _ in range(3):
        assert (sorted(wiki.run().failures), wiki.store.texts) == (wiki.urls, NAMES)
    assert sorted(wiki.run(allow_mass_removal=True).removed) == wiki.urls


@pytest.mark.parametrize("local_first", [True, False])
def test_the_site_counts_anywhere_in_the_chain(public, wiki, fast_vendor, local_first):
    url = wiki.serve("a", 404)
    for each, name in zip(wiki.urls, NAMES, strict=True):
        fast_vendor.add_page(each, name, **{} if local_first else {"fetch_status": 404})
    wiki.providers = [wiki.local, "deepseek"][:: 1 if local_first else -1]
    assert [wiki.run().removed for _ in range(3)] == [[], [url], []]
    assert (url in sent(fast_vendor, "url"), wiki.store.texts) == (True, NAMES[1:])


def test_a_recent_hit_does_not_bring_a_page_back(public, wiki, fast_vendor):
    wiki.providers = [wiki.local, "deepseek"]
    fast_vendor.add_page(url := wiki.serve("a", 404), "a", fetch_status=404)
    fast_vendor.script(results(hit(url, content="a")))
    wiki.client().search("tides", need_content=True)
    assert [wiki.run().removed for _ in range(3)] == [[], [url], []]
    assert wiki.store.texts == NAMES[1:]


def test_deepseeks_404_removes_nothing(public, wiki, fast_vendor):
    wiki.providers = ["deepseek"]
    for url in wiki.urls:
        fast_vendor.add_page(url, "a", fetch_status=404)
    for _ in range(3):
        assert wiki.run(allow_mass_removal=True).removed == []


def test_a_search_hit_is_never_removed(public, wiki, fast_vendor):
    wiki.providers = [wiki.local, "deepseek"]
    found = results(hit(wiki.site.url("/gone"), content="g"))
    fast_vendor.override = lambda it: found if "query" in it.body else Reply.error(404)
    for _ in range(3):
        assert wiki.run(queries="tides", full_pages=True, allow_mass_removal=True).removed == []
    assert wiki.store.texts == [*NAMES, "g"]


def test_redirects_to_a_landing_page_are_failures(wiki):
    for name in "abc":
        wiki.site.redirect(f"/{name}", "/f")
    assert (sorted(wiki.run().failures), wiki.store.texts) == (wiki.urls[:3], NAMES)


@pytest.mark.parametrize("link", ["#help", "/sso?next={}"])
def test_a_wall_whose_links_differ_by_page_is_one_text(wiki, link):
    for name in "abc":
        wall = f"<p>{'Welcome to our portal. ' * 40}<a href='{link.format(name)}'>Go on</a></p>"
        wiki.site.serve(f"/{name}", wall, "text/html")
    assert (sorted(wiki.run().failures), wiki.store.texts) == (wiki.urls[:3], NAMES)


PAGES = urls(6)


@pytest.fixture
def night(fast_vendor, tmp_path):
    """Syncs six pages from DeepSeek. Each letter is a page's text."""

    def run(texts, lastmod="2", store=None, **options):
        fast_vendor.requests.clear()
        for url, text in zip(PAGES, texts, strict=True):
            fast_vendor.add_page(url, text)
        loader = DeepSeekSearchLoader(url_file=sitemap(PAGES, lastmod))
        return loader.sync(store or run.store, state=tmp_path / "state.db", **options)

    run.store = Store()
    run("abcdef", lastmod="1")
    return run


def test_pages_that_turn_into_one_text_keep_their_own(night):
    report = night("WWWxef")
    assert (sorted(report.failures), report.changed) == (PAGES[:3], [PAGES[3]])
    assert "allow_mass_removal" in str(report.failures[PAGES[0]])
    assert night.store.texts == list("abcefx")
    night("WWWxef", store=(empty := Store()))
    assert empty.texts == list("abcefx")


def test_a_wall_is_held_back_until_each_page_is_past_it(night):
    night("WWWdef")
    report = night("WbxdeW", lastmod="3")
    assert (sorted(report.failures), report.changed) == (PAGES[::5], [PAGES[2]])
    assert (night("abxdef", lastmod="3").failures, night.store.texts) == ({}, list("abdefx"))


@pytest.mark.parametrize("earlier", [0, 1])
def test_permission_accepts_one_text(night, earlier):
    for _ in range(earlier):
        night("WWWdef")
    assert night("WWWdef", allow_mass_removal=True).changed == PAGES[:3]
    assert (night("WWWdef").failures, night.store.texts) == ({}, list("WWWdef"))


def test_two_pages_and_pages_that_were_alike_may_share_a_text(night):
    assert night("WWcdef").changed == PAGES[:2]
    assert night("WWWdef", lastmod="3").changed == [PAGES[2]]
    assert night("XXXdef", lastmod="4").changed == PAGES[:3]


@pytest.mark.parametrize("later", [60, DAY])
def test_a_wall_that_a_stopped_run_met_is_still_held_back(night, fast_vendor, monkeypatch, later):
    broke = Reply.error(402, delay=0.3)
    fast_vendor.override = lambda request: broke if request.body["url"] == PAGES[0] else None
    with pytest.raises(InsufficientBalanceError):
        night("WWWxef")
    fast_vendor.override = None
    let_pass(monkeypatch, later)
    report = night("WWWxef")
    assert (sorted(report.failures), night.store.texts) == (PAGES[:3], list("abcefx"))
    assert len(fast_vendor.requests) == (1 if later < DAY else 6)


@pytest.mark.parametrize("step", ["add_documents", "delete"])
def test_a_run_that_dies_while_it_holds_pages_back_is_made_good(night, monkeypatch, step):
    def die(*arguments, real=getattr(night.store, step), **options):  # noqa: B008
        real(*arguments, **options)
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(night.store, step, die)
        with pytest.raises(Killed):
            night("WWWxef")
    report = night("WWWxef")
    assert (sorted(report.failures), report.changed) == (PAGES[:3], [PAGES[3]])
    assert (report.cost_usd, night.store.texts) == (0, list("abcefx"))


@pytest.mark.parametrize("commits", range(14))
def test_a_run_that_dies_before_any_commit_is_made_good(wiki, monkeypatch, commits):
    def commit(state, real=State.commit):
        if next(count) == commits:
            raise Killed
        real(state)

    gone, count = wiki.serve("e", 404), itertools.count()
    wiki.run()
    wiki.site.serve("/d", "x", "text/plain")
    for name in "abc":
        wiki.site.redirect(f"/{name}", "/f")
    with monkeypatch.context() as patch, suppress(Killed):
        patch.setattr(State, "commit", commit)
        wiki.run()
    has_finished = next(count) <= commits
    report = wiki.run()
    assert (report.removed, wiki.store.texts) == ([] if has_finished else [gone], list("abcfx"))
    assert set(report.failures) - {gone} == set(wiki.urls[:3])
