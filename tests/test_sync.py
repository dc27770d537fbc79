import asyncio
import json
import os
import random
import shutil
import sqlite3
import subprocess
import tempfile
import time
import zlib
from contextlib import closing
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_text_splitters import CharacterTextSplitter, MarkdownHeaderTextSplitter
from llama_index.core import (
    MockEmbedding,
    StorageContext,
    SummaryIndex,
    VectorStoreIndex,
    load_index_from_storage,
)
from llama_index.core.node_parser import TokenTextSplitter

from deepseek_search_core import (
    ConfigurationError,
    InsufficientBalanceError,
    InvalidRequestError,
    PageUnavailableError,
)
from deepseek_search_core.components import Loader
from deepseek_search_core.components.sync import SyncTarget
from deepseek_search_core.testing import Reply
from langchain_deepseek_search import DeepSeekSearchLoader
from llama_index_deepseek_search import DeepSeekSearchReader

from .support import ROOT, hit, python_command, results, run_python, sent, urls, wait_until

A, B, C = PAGES = urls(3)
DAY = 24 * 3600


class Store(InMemoryVectorStore):
    def __init__(self):
        super().__init__(DeterministicFakeEmbedding(size=4))
        self.embedded, self.refuses = [], None

    def add_documents(self, documents, **options):
        if self.refuses and any(self.refuses in each.page_content for each in documents):
            raise OSError("refused")
        self.embedded += [each.page_content for each in documents]
        return super().add_documents(documents, **options)

    @property
    def texts(self):
        return sorted(each["text"] for each in self.store.values())


class Job:
    """A nightly job over three pages of two chunks each."""

    def __init__(self, vendor, folder):
        self.vendor, self.store, self.state = vendor, Store(), folder / "state.db"
        self.lastmod = dict.fromkeys(PAGES, "1")
        for url, name in zip(PAGES, "abc", strict=True):
            vendor.add_page(url, f"{name}1\n\n{name}2")

    def run(self, chunk_size=2, allow_mass_removal=False, dry_run=False, **options):
        self.vendor.requests.clear()
        self.store.embedded.clear()
        if not options.keys() & {"urls", "queries", "url_file"}:
            options["url_file"] = self.sitemap()
        return DeepSeekSearchLoader(**options).sync(
            self.store,
            state=self.state,
            splitter=CharacterTextSplitter(chunk_size=chunk_size, chunk_overlap=0),
            allow_mass_removal=allow_mass_removal,
            dry_run=dry_run,
        )

    def sitemap(self):
        rows = (
            f"<url><loc>{url}</loc><lastmod>{it}</lastmod></url>"
            for url, it in self.lastmod.items()
        )
        (path := self.state.with_name("sitemap.xml")).write_text(
            f"<urlset>{''.join(rows)}</urlset>"
        )
        return path

    @property
    def fetched(self):
        return sorted(sent(self.vendor, "url"))


ALL = ["a1", "a2", "b1", "b2", "c1", "c2"]


@pytest.fixture
def new_job(fast_vendor, tmp_path):
    return Job(fast_vendor, tmp_path)


@pytest.fixture
def job(new_job):
    assert new_job.run().added == PAGES
    assert new_job.store.texts == ALL
    return new_job


def let_pass(monkeypatch, seconds):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + seconds)


def test_only_what_changed_is_fetched_and_embedded(job):
    job.store.add_documents([Document("mine", metadata={"source": A})])
    job.vendor.add_page(A, "a3")
    job.lastmod = {A: "2", B: "1"}
    report = job.run()
    assert (report.changed, report.unchanged, report.removed) == ([A], [B], [C])
    assert str(report) == "0 added, 1 changed, 1 unchanged, 1 removed, 0 failed"
    assert (job.fetched, job.store.embedded) == ([A], ["a3"])
    assert job.store.texts == ["a3", "b1", "b2", "mine"]


def test_a_missing_lastmod_is_never_equal_and_the_cache_is_passed(job):
    job.lastmod[B] = ""
    for _ in range(3):
        assert job.run().unchanged == PAGES
        assert (job.fetched, job.store.embedded) == ([B], [])


def test_every_page_is_checked_after_thirty_days(job, monkeypatch):
    job.vendor.add_page(A, "a3")
    let_pass(monkeypatch, 29 * DAY)
    assert job.run().changed == job.fetched == []
    let_pass(monkeypatch, DAY)
    assert (job.run().changed, job.fetched) == ([A], PAGES)


def test_a_new_lastmod_with_the_old_text_is_checked_once_more(job):
    job.lastmod |= {A: "2", B: "2"}
    assert (job.run().changed, job.fetched) == ([], [A, B])
    job.vendor.add_page(A, "a3")
    assert (job.run().changed, job.fetched) == ([A], [A, B])
    assert (job.run().changed, job.fetched) == ([], [])


@pytest.mark.parametrize(
    "change",
    [{"chunk_size": 3}, {"namespace": "t"}, {"extra_metadata": lambda url: {"provider": "me"}}],
)
def test_other_settings_rewrite_pages_without_fetching(job, change):
    assert (job.run(**change).changed, job.fetched, job.store.texts) == (PAGES, [], ALL)
    assert job.run(**change).unchanged == PAGES


def test_other_metadata_rewrites_its_page(job):
    job.run(urls={url: {"owner": "Ann"} for url in PAGES})
    assert job.run(urls={A: {"owner": "Bo"}, B: {"owner": "Ann"}}).changed == [A]
    owners = [each["metadata"]["owner"] for each in job.store.store.values()]
    assert sorted(owners) == ["Ann", "Ann", "Bo", "Bo"]


def test_a_page_that_lost_a_chunk_is_added_again(job):
    job.store.delete([id for id, each in job.store.store.items() if each["text"] == "b2"])
    assert (job.run().added, job.fetched, job.store.texts) == ([B], [], ALL)


@pytest.mark.parametrize("answer", [{"fetch_status": 404}, {"title": "Wait"}])
def test_a_page_that_fails_keeps_its_text_and_is_tried_again(job, answer):
    job.lastmod[A] = "2"
    job.vendor.add_page(A, "Wait", **answer)
    report = job.run()
    assert isinstance(report.failures[A], PageUnavailableError)
    assert (report.unchanged, job.store.texts) == ([B, C], ALL)
    job.vendor.add_page(A, "a3")
    assert job.run().changed == [A]


def test_a_page_that_the_store_refuses_fails_alone(job):
    job.lastmod |= {A: "2", B: "2"}
    job.vendor.add_page(A, "a3")
    job.vendor.add_page(B, "b3")
    job.store.refuses = "a3"
    report = job.run()
    assert (report.changed, list(report.failures)) == ([B], [A])
    assert job.store.texts == ["a1", "a2", "b3", "c1", "c2"]
    job.store.refuses = None
    assert (job.run().changed, job.fetched) == ([A], [])


@pytest.mark.parametrize(("cell", "removed"), [("#REF!", []), ("N/A", [C])])
def test_a_damaged_row_has_not_left_the_list(job, cell, removed):
    report = job.run(url_file=f"owner,url\nAnn,{A}\nBo,{B}\nCy,{cell}".encode())
    assert (report.removed, len(report.failures)) == (removed, 1)


def test_a_broken_store_raises_and_wastes_no_fetch(new_job):
    new_job.store.refuses = "1"
    with pytest.raises(OSError, match="refused"):
        new_job.run(urls=PAGES)
    new_job.store.refuses = None
    assert (new_job.run(urls=PAGES).added, new_job.fetched) == (PAGES, [])


@pytest.mark.parametrize(("later", "fetched"), [(60, [C]), (DAY, PAGES)])
def test_a_stopped_run_is_resumed_only_that_day(new_job, monkeypatch, later, fetched):
    broke = Reply.error(402, delay=0.3)
    new_job.vendor.override = lambda request: broke if request.body["url"] == C else None
    with pytest.raises(InsufficientBalanceError):
        new_job.run(urls=PAGES)
    new_job.vendor.override = None
    let_pass(monkeypatch, later)
    assert (new_job.run(urls=PAGES).added, new_job.fetched) == (PAGES, fetched)


def test_removing_most_pages_needs_permission(job):
    job.lastmod = {A: "2"}
    with pytest.raises(InvalidRequestError, match=r"2 of 3 pages.*allow_mass_removal"):
        job.run()
    assert (job.fetched, job.store.texts) == ([], ALL)
    assert job.run(allow_mass_removal=True).removed == [B, C]


def test_an_empty_list_of_urls_removes_every_page(job):
    assert sorted(job.run(urls=[], allow_mass_removal=True).removed) == PAGES
    assert job.store.texts == []


def test_a_page_that_drops_off_a_feed_stays(job, tmp_path):
    (feed := tmp_path / "feed").write_text(f"<rss><item><link>{A}</link></item></rss>")
    assert (job.run(url_file=feed).removed, job.store.texts) == ([], ALL)


def test_queries_are_a_news_watch(new_job):
    first, second = hit(A, content="a1"), hit(B, content="b1")
    new_job.vendor.script(results(first))
    assert new_job.run(queries="tides").added == [A]
    new_job.vendor.script(results(second, first | {"url": f"{A}?utm_source=x", "rerank_score": 1}))
    report = new_job.run(queries="tides")
    assert (report.added, report.unchanged, new_job.store.embedded) == ([B], [A], ["b1"])
    new_job.vendor.script(results())
    assert (new_job.run(queries="tides").removed, new_job.store.texts) == ([], ["a1", "b1"])
    assert new_job.run(urls=[C]).removed == []


def test_an_extract_never_replaces_a_whole_page(job):
    job.vendor.script(results(hit(A, content="a1")))
    assert (job.run(queries="tides").unchanged, job.store.texts) == ([A], ALL)


def test_two_state_files_share_a_store(job, tmp_path):
    job.state = tmp_path / "other.db"
    job.run()
    assert job.store.texts == sorted(ALL * 2)
    job.run(urls=[], allow_mass_removal=True)
    assert job.store.texts == ALL


async def test_a_second_run_at_once_is_refused(new_job):
    new_job.vendor.fetch_latency = 0.3
    loader = DeepSeekSearchLoader(PAGES)
    runs = (loader.async_sync(new_job.store, state=new_job.state) for _ in range(2))
    first, second = await asyncio.gather(*runs, return_exceptions=True)
    assert first.added == new_job.fetched == PAGES
    assert isinstance(second, ConfigurationError)
    assert "another sync" in str(second)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", ["add_documents", "delete"])
@pytest.mark.parametrize("done", [False, True])
def test_a_run_that_dies_at_any_write_is_made_good(job, monkeypatch, step, done):
    job.lastmod = {A: "2", B: "1"}
    job.vendor.add_page(A, "a3\n\na4")
    real = getattr(job.store, step)

    def die(*arguments, **options):
        if done:
            real(*arguments, **options)
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(job.store, step, die)
        with pytest.raises(Killed):
            job.run()
    assert {"a1", "a3"} & set(job.store.texts)
    report = job.run()
    assert (report.changed, report.removed, job.fetched) == ([A], [C], [])
    assert job.store.texts == ["a3", "a4", "b1", "b2"]


def test_a_killed_process_pays_again_only_for_what_was_in_flight(fast_vendor, tmp_path):
    pages, state = urls(40), tmp_path / "state.db"
    slow = Reply.error(404, delay=60)
    fast_vendor.override = lambda request: slow if request.body["url"] == pages[0] else None
    code = """
        import sys
        from langchain_core.embeddings import FakeEmbeddings
        from langchain_core.vectorstores import InMemoryVectorStore
        from langchain_deepseek_search import DeepSeekSearchLoader
        store = InMemoryVectorStore(FakeEmbeddings(size=2))
        DeepSeekSearchLoader(sys.argv[2:]).sync(store, state=sys.argv[1])
    """
    with subprocess.Popen(python_command(code, state, *pages), cwd=ROOT) as process:
        try:
            wait_until(lambda: state.exists() and state.read_bytes().count(b"https://") >= 39 * 7)
            with pytest.raises(ConfigurationError, match="another sync"):
                DeepSeekSearchLoader(pages).sync(Store(), state=state)
            time.sleep(0.5)
        finally:
            process.kill()
    fast_vendor.override = None
    fast_vendor.requests.clear()
    store = Store()
    assert DeepSeekSearchLoader(pages).sync(store, state=state).added == pages
    assert (sent(fast_vendor, "url"), len(store.texts)) == (pages[:1], 40)


FORMAT_1 = """
CREATE TABLE pages (
    key TEXT PRIMARY KEY, url TEXT NOT NULL, origin TEXT NOT NULL, lastmod TEXT,
    checked REAL NOT NULL, recheck INTEGER NOT NULL, fingerprint TEXT, copy TEXT
);
CREATE TABLE records (key TEXT PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE copies (id TEXT PRIMARY KEY, chunks TEXT NOT NULL, retired REAL);
CREATE TABLE unreported (key TEXT PRIMARY KEY, url TEXT NOT NULL, outcome TEXT NOT NULL);
CREATE TABLE unfinished (input TEXT PRIMARY KEY, done REAL NOT NULL);
PRAGMA application_id = 1146313043;
PRAGMA user_version = 1;
INSERT INTO copies VALUES ('now', '["chunk"]', NULL), ('before', '["stale"]', 0);
"""
FINGERPRINT_1 = "99670c6abc3223a4c422fd6a9e2cb2f16a2f3659a018d2e4c65431ee782850ea"


def test_a_state_file_of_format_1_opens_whole(vendor, tmp_path):
    metadata = {"source": A, "url": A, "title": "", "provider": "deepseek", "content_kind": "page"}
    record = zlib.compress(json.dumps(["id", "a1", metadata]).encode())
    with closing(sqlite3.connect(state := tmp_path / "state.db")) as db, db:
        db.executescript(FORMAT_1)
        db.execute("INSERT INTO records VALUES (?, ?)", [A, record])
        page = [A, A, time.time(), FINGERPRINT_1]
        db.execute("INSERT INTO pages VALUES (?, ?, 'list', '1', ?, 0, ?, 'now')", page)
    store = Store()
    store.add_texts(["a1", "a0"], ids=["chunk", "stale"])
    loader, before = DeepSeekSearchLoader({A: {"lastmod": "1"}}), state.read_bytes()
    assert loader.sync(store, state=state, dry_run=True).unchanged == [A]
    assert (state.read_bytes(), store.texts) == (before, ["a0", "a1"])
    for _ in range(2):
        report = loader.sync(store, state=state)
        assert (report.unchanged, vendor.requests, store.texts) == ([A], [], ["a1"])
    vendor.add_page(A, "a2")
    assert DeepSeekSearchLoader(A).sync(store, state=state).changed == [A]
    assert store.texts == ["a2"]


@pytest.mark.parametrize(
    ("sql", "cause"), [("user_version = 3", "format 3"), ("application_id = 0", "other database")]
)
def test_a_file_that_is_not_this_format_is_left_alone(job, sql, cause):
    with closing(sqlite3.connect(job.state)) as db:
        db.execute(f"PRAGMA {sql}")
    before = job.state.read_bytes()
    with pytest.raises(ConfigurationError, match=cause):
        job.run()
    assert job.state.read_bytes() == before


@pytest.mark.parametrize("damage", ["header", "tables", "record", "row"])
def test_a_damaged_state_file_is_named(job, damage):
    whole = job.state.read_bytes()
    if damage in ("header", "tables"):
        kept = whole[: 4096 * (damage == "tables")]
        job.state.write_bytes(kept.ljust(len(whole), b"\xff"))
    else:
        with closing(sqlite3.connect(job.state)) as db, db:
            db.execute(
                "DELETE FROM copies" if damage == "row" else "UPDATE records SET record=x'00'"
            )
    with pytest.raises(ConfigurationError, match=r"state\.db as the state file"):
        job.run()
    assert job.store.texts == ALL


@pytest.mark.skipif(os.name != "posix", reason="it needs file modes and limits")
@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_state_file_that_cannot_be_written_is_named(job, fault):
    code = """
        import os, resource, sys
        from deepseek_search_core import ConfigurationError
        from deepseek_search_core.components import Loader
        from deepseek_search_core.components.sync import SyncTarget
        class Target(SyncTarget):
            split = add = find = delete = lambda *_: {}
        state, fault, url = sys.argv[1:]
        loader = Loader(urls=[url])
        loader.sync(Target(), state=state, allow_mass_removal=True, dry_run=True)
        if fault == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(state),) * 2)
        else:
            os.chmod(state, 0o444)
            if os.geteuid() == 0:  # for whom no file is read-only
                os.seteuid(65534)
        try:
            loader.sync(Target(), state=state, allow_mass_removal=True)
        except ConfigurationError as error:
            print(error)
    """
    job.vendor.add_page(A, random.Random(0).randbytes(50_000).hex(" ", 4))
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        state = shutil.copy(job.state, folder)
        message = run_python(code, state, fault, A)
    assert state in message
    assert ("disk" if fault == "full" else "readonly") in message


def test_a_stores_own_sqlite_error_is_not_the_state_files(new_job, monkeypatch):
    monkeypatch.setattr(new_job.store, "add_documents", Mock(side_effect=sqlite3.OperationalError))
    with pytest.raises(sqlite3.OperationalError):
        new_job.run()


def test_a_first_dry_run_makes_no_file(new_job, tmp_path, monkeypatch):
    monkeypatch.setattr(new_job.store, "delete", delete := Mock())
    new_job.state = tmp_path / "new" / "state.db"
    report = new_job.run(urls=PAGES, queries="tides", dry_run=True)
    assert (report.added, report.cost_usd, new_job.vendor.requests) == (PAGES, 0, [])
    assert (list(tmp_path.iterdir()), new_job.store.texts, delete.called) == ([], [], False)


def test_a_dry_run_says_what_the_run_then_does(job):
    job.lastmod = {A: "2", B: "1", (new := f"{A}/new"): "1"}
    job.vendor.add_page(A, "a3")
    job.vendor.add_page(new, "n1")
    before = job.state.read_bytes()
    dry = job.run(dry_run=True)
    assert (dry.added, dry.changed, dry.unchanged, dry.removed) == ([new], [A], [B], [C])
    assert job.run(dry_run=True, chunk_size=3).changed == [A, B]
    assert (job.state.read_bytes(), job.fetched, job.store.texts) == (before, [], ALL)
    assert replace(job.run(), cost_usd=0) == dry


async def test_a_dry_run_of_an_index_waits_for_no_other_run(new_job):
    index, reader = SummaryIndex([], transformations=[TokenTextSplitter()]), DeepSeekSearchReader(A)
    assert (await reader.async_sync(index, state=new_job.state, dry_run=True)).added == [A]
    assert (index.docstore.docs, new_job.state.exists()) == ({}, False)
    with closing(sqlite3.connect(new_job.state)) as db:
        db.execute("BEGIN EXCLUSIVE")
        with pytest.raises(ConfigurationError, match="another sync"):
            reader.sync(index, state=new_job.state, dry_run=True)


async def test_the_cost_is_this_runs_own(fast_vendor, tmp_path):
    client = fast_vendor.client(cache_ttl=0)
    await client.afetch(A)
    price = client.usage.cost_usd
    one = DeepSeekSearchLoader(PAGES, client=client).async_sync(Store(), state=tmp_path / "1")
    two = DeepSeekSearchLoader(queries="tides", full_pages=True, client=client)
    pages, watch, _ = await asyncio.gather(
        one, two.async_sync(Store(), state=tmp_path / "2"), client.afetch(f"{A}/other")
    )
    assert pages.cost_usd == pytest.approx(3 * price) != 0
    assert pages.cost_usd + watch.cost_usd == pytest.approx(client.usage.cost_usd - 2 * price)


def by_heading(level="#", limit=9):
    headings = MarkdownHeaderTextSplitter([(level, "section")])
    return lambda page: headings.split_text(page.page_content)[:limit]


def test_a_functions_chunks_inherit_the_pages_metadata(new_job):
    new_job.vendor.add_page(A, "# Ebb\na1\n# Flood\na2")
    loader = DeepSeekSearchLoader({A: {"owner": "Ann"}})
    loader.sync(new_job.store, state=new_job.state, splitter=by_heading())
    chunks = [each["metadata"] for each in new_job.store.store.values()]
    kept = [(each["source"], each["owner"], each["section"]) for each in chunks]
    assert kept == [(A, "Ann", "Ebb"), (A, "Ann", "Flood")]


@pytest.mark.parametrize(
    ("other", "changed"),
    [
        (by_heading(), []),
        (by_heading(level="##"), [A]),
        (by_heading(limit=1), [A]),
        (lambda page: [page], [A]),
    ],
)
def test_a_change_to_a_function_is_noticed(new_job, other, changed):
    sync = partial(DeepSeekSearchLoader(A).sync, new_job.store, state=new_job.state)
    sync(splitter=by_heading())
    assert sync(splitter=other).changed == changed


def test_a_functions_code_counts_and_what_it_collects_does_not(new_job):
    sync = partial(DeepSeekSearchLoader(A).sync, new_job.store, state=new_job.state)
    seen = []
    sync(splitter=lambda page: seen.append(1) or [Document(page.page_content[:1]) for _ in "a"])
    same = lambda page: seen.append(1) or [Document(page.page_content[:1]) for _ in "a"]  # noqa: E731
    other = lambda page: seen.append(1) or [Document(page.page_content[:2]) for _ in "a"]  # noqa: E731
    assert (sync(splitter=same).changed, sync(splitter=other).changed) == ([], [A])


@pytest.mark.parametrize("splitter", [MarkdownHeaderTextSplitter([]), lambda page: ["text"]])
def test_a_splitter_of_the_wrong_kind_is_refused(new_job, splitter):
    with pytest.raises(ConfigurationError, match=r"splitter.*Document"):
        DeepSeekSearchLoader(A).sync(new_job.store, state=new_job.state, splitter=splitter)


def test_an_index_that_was_not_saved_after_a_sync_is_made_good(new_job, tmp_path):
    def sync(index):
        return DeepSeekSearchReader(url_file=new_job.sitemap()).sync(index, state=new_job.state)

    def saved():
        context = StorageContext.from_defaults(persist_dir=tmp_path / "index")
        return load_index_from_storage(context, **options)

    options = {"embed_model": MockEmbedding(4), "transformations": [TokenTextSplitter()]}
    sync(index := VectorStoreIndex([], **options))
    index.storage_context.persist(tmp_path / "index")
    new_job.vendor.add_page(A, "a3")
    new_job.lastmod[A] = "2"
    assert sync(saved()).changed == [A]
    index = saved()
    assert sync(index).added == [A]
    found = index.as_retriever(similarity_top_k=9).retrieve("a")
    assert sorted(each.text for each in found) == ["a3", "b1\n\nb2", "c1\n\nc2"]


def test_a_long_column_is_stored_but_takes_no_room_in_a_chunk(new_job):
    index = VectorStoreIndex(
        [], embed_model=MockEmbedding(4), transformations=[TokenTextSplitter()]
    )
    reader = DeepSeekSearchReader(urls={A: {"owner": "Ann", "notes": "word " * 2000}})
    assert reader.sync(index, state=new_job.state).added == [A]
    [node] = index.docstore.docs.values()
    assert len(node.metadata["notes"]) == 10_000
    assert "owner: Ann" in node.get_content("llm")
    assert "Ann" not in node.get_content("embed")


async def test_an_index_without_vectors_is_synced_too(new_job):
    index = SummaryIndex([], transformations=[TokenTextSplitter()])
    await DeepSeekSearchReader(PAGES).async_sync(index, state=new_job.state)
    new_job.vendor.add_page(A, "a3")
    await DeepSeekSearchReader([A, B]).async_sync(index, state=new_job.state)
    assert sorted(each.text for each in index.as_retriever().retrieve("a")) == ["a3", "b1\n\nb2"]


async def test_the_callers_loop_gets_a_turn_between_pages(fast_vendor, tmp_path):
    class Target(SyncTarget):
        """Its async methods never wait, like those of a store in memory."""

        split = add = find = delete = None

        async def asplit(self, record):
            turns.append(asyncio.create_task(asyncio.sleep(0)))
            return {}

    def note(_url):
        had_turn.append(len(turns) < 3 or turns[-3].done())
        return {}

    turns, had_turn = [], []
    loader = Loader(urls=urls(10), extra_metadata=note)
    assert len((await loader.async_sync(Target(), state=tmp_path / "state.db")).added) == 10
    assert had_turn == [True] * 10
