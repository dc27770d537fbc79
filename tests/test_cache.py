"""Paying only for what is new: calls in flight, memory and the cache file."""

import asyncio
import json
import os
import sqlite3
import subprocess
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from pydantic import ValidationError

from deepseek_search_core import ConfigurationError, DeepSeekSearchClient, PageUnavailableError
from deepseek_search_core.testing import Reply

from .support import ROOT, always, hit, page, python_command, results, run_python, sent, wait_until

FETCH = """
    import sys
    from deepseek_search_core import DeepSeekSearchClient

    client = DeepSeekSearchClient(cache_path=sys.argv[1])
    pages = client.fetch_many(f"https://example.com/{n}" for n in range(int(sys.argv[2])))
    assert all(page.url in page.content for page in pages)
    print(client.usage.billed_requests)
"""


def test_identical_calls_from_threads_and_loops_share_one_request(vendor):
    vendor.search_latency = 1.5
    client = vendor.client(cache_ttl=0)

    def ask(number):
        return asyncio.run(client.asearch("tides")) if number % 2 else client.search("tides")

    with ThreadPoolExecutor(50) as pool:
        assert [len(hits) for hits in pool.map(ask, range(50))] == [10] * 50
    assert len(vendor.requests) == client.usage.billed_requests == 1
    assert client.usage.cache_hits == 49


async def test_the_first_callers_cancellation_does_not_hurt_the_others(vendor, client):
    vendor.search_latency = 0.5
    first, second = (asyncio.create_task(client.asearch("tides")) for _ in range(2))
    await asyncio.to_thread(wait_until, lambda: vendor.requests)
    first.cancel()
    assert len(await second) == 10
    assert len(vendor.requests) == 1


def test_a_repeat_is_free_for_any_client_of_the_account(vendor, client):
    client.search("tides", 3)
    other = vendor.client()
    assert len(other.search(" tides ", 5, min_score=1)) == 5
    assert (len(vendor.requests), other.usage.cache_hits, other.usage.cost_usd) == (1, 1, 0)
    other.search("tides", 5, need_content=True)
    assert len(vendor.requests) == 2


def test_accounts_do_not_share_answers(vendor, client):
    client.search("tides")
    vendor.api_key = "another-account"
    vendor.client().search("tides")
    assert len(vendor.requests) == 2


def test_refresh_goes_past_the_cache_and_renews_it(vendor, client):
    vendor.script(page("Old"), page("New"))
    contents = [client.fetch("a.com", refresh=refresh).content for refresh in (False, True, False)]
    assert contents == ["Old", "New", "New"]


def test_each_client_judges_freshness_by_its_own_ttl(vendor, client):
    client.search("tides")
    time.sleep(0.1)
    for ttl, requests in [(300, 1), (0.05, 2), (0, 3)]:
        vendor.client(cache_ttl=ttl).search("tides")
        assert len(vendor.requests) == requests


async def test_a_client_with_no_cache_does_not_share_anothers_look_up(vendor, client):
    client.search("tides")
    await asyncio.gather(client.asearch("tides"), vendor.client(cache_ttl=0).asearch("tides"))
    assert len(vendor.requests) == 2


def test_failures_are_not_cached(vendor, client):
    vendor.script(Reply.error(404))
    with pytest.raises(PageUnavailableError):
        client.fetch("a.com")
    assert client.fetch("a.com").content


def test_a_caller_cannot_change_what_is_cached(client):
    hits = client.search("tides")
    with pytest.raises(ValidationError):
        hits[0].title = "Edited"
    hits.clear()
    assert len(client.search("tides")) == 10


def test_memory_is_bounded_in_bytes(fast_vendor):
    fast_vendor.override = always(page("x" * 10_000_000))
    client = fast_vendor.client()
    for number in [*range(8), 7, 0]:
        client.fetch(f"a.com/{number}")
    assert sent(fast_vendor, "url") == [f"https://a.com/{number}" for number in [*range(8), 0]]


def test_a_killed_load_resumes_without_paying_again(vendor, tmp_path):
    path = tmp_path / "new folder" / "cache.db"
    with subprocess.Popen(python_command(FETCH, str(path), "60"), cwd=ROOT) as load:
        wait_until(lambda: len(vendor.requests) >= 30)
        load.kill()
    paid = len(vendor.requests)
    assert paid < 60
    assert int(run_python(FETCH, path, 60)) <= 60 - paid + 5  # those in flight at the kill are lost
    assert run_python(FETCH, path, 60) == "0"
    assert vendor.api_key.encode() not in path.read_bytes()


def test_processes_can_create_and_share_one_file(fast_vendor, tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: run_python(FETCH, tmp_path / "cache.db", 100), range(4)))
    assert run_python(FETCH, tmp_path / "cache.db", 100) == "0"


def test_what_is_already_in_memory_reaches_the_file_too(vendor, client, tmp_path):
    client.fetch("https://example.com/0")
    vendor.client(cache_path=tmp_path / "cache.db").fetch("https://example.com/0")
    assert run_python(FETCH, tmp_path / "cache.db", 1) == "0"


@pytest.mark.parametrize(
    ("value", "billed"),
    [
        ("json_set(value, '$.stored_at', strftime('%s') - 3600)", "0"),
        ("json_set(value, '$.stored_at', strftime('%s') - 90000)", "1"),
        ("json_set(value, '$.format', 99)", "1"),
        ("replace(value, 'made-up', 'mode-up')", "1"),
        ("substr(value, 1, 40)", "1"),
        ("x'fffe00'", "1"),
        ("NULL", "1"),
    ],
)
def test_a_page_lasts_a_day_and_a_damaged_entry_is_a_miss(vendor, tmp_path, value, billed):
    run_python(FETCH, tmp_path / "cache.db", 1)
    with closing(sqlite3.connect(tmp_path / "cache.db")) as database, database:
        database.execute(f"UPDATE answers SET value = {value}")
    assert run_python(FETCH, tmp_path / "cache.db", 1) == billed


def test_a_damaged_file_is_replaced(vendor, tmp_path, caplog):
    path = tmp_path / "cache.db"
    run_python(FETCH, path, 1)
    path.write_bytes(path.read_bytes()[:100] + b"\xff" * 9000)
    assert vendor.client(cache_path=path).fetch("https://example.com/0").content
    assert "cache.db is damaged" in caplog.text
    wait_until(lambda: b"made-up" in path.read_bytes())
    assert run_python(FETCH, path, 1) == "0"


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_locked_file_fails_no_call_and_is_used_again_once_it_is_free(vendor, tmp_path, lock):
    path = tmp_path / "cache.db"
    run_python(FETCH, path, 1)
    holder = f"""
        import sqlite3, sys
        (database := sqlite3.connect(sys.argv[1])).execute("BEGIN {lock}")
        print(flush=True), input(), database.close()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(python_command(holder, str(path)), **pipes) as other:
        other.stdout.readline()
        client = vendor.client(cache_path=path)
        assert all(client.fetch(f"https://example.com/{n}") for n in range(1, 5))
        other.communicate(b"\n")
    client.fetch("https://example.com/5")
    assert b"example.com/5" in path.read_bytes()


def test_the_file_is_private_and_shrinks_when_entries_expire(vendor, tmp_path):
    path = tmp_path / "cache.db"
    vendor.script(page("x" * 2_000_000))
    run_python(FETCH.replace("page.url in ", ""), path, 1)
    with closing(sqlite3.connect(path)) as database:
        database.executescript("UPDATE answers SET expires_at = 0")
    path.chmod(0o644)
    assert path.stat().st_size > 2_000_000
    vendor.client(cache_path=path).fetch("a.com")
    wait_until(lambda: path.stat().st_size < 100_000)
    wait_until(lambda: os.name == "nt" or path.stat().st_mode & 0o777 == 0o600)


@pytest.mark.parametrize("kind", ["text", "database", "folder"])
def test_someone_elses_data_is_refused_and_left_untouched(vendor, tmp_path, kind):
    path = tmp_path / "theirs"
    if kind == "database":
        with closing(sqlite3.connect(path)) as database:
            database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE answers (x)")
    else:
        path.write_text("notes") if kind == "text" else path.mkdir()

    def snapshot():
        return {each: each.is_file() and each.read_bytes() for each in tmp_path.rglob("*")}

    before = snapshot()
    with pytest.raises(ConfigurationError, match="cache_path"):
        vendor.client(cache_path=path)
    assert snapshot() == before


def test_format_1_is_still_read(tmp_path):
    """Users keep these files. The key, the table and the value are all part of the format."""
    stored = {
        "url": "https://example.com/a",
        "title": "T",
        "content": "Kept",
        "provider": "deepseek",
    }
    answer = json.dumps({"page": stored})
    value = json.dumps(
        {
            "format": 1,
            "stored_at": time.time(),
            "answer": answer,
            "crc32": zlib.crc32(answer.encode()),
        }
    )
    key = "92378624f07ce386949ba49e5ef875290a1b182ea2fe4a47e37730d7aaa53fa4"
    with closing(sqlite3.connect(tmp_path / "cache.db")) as database, database:
        database.execute("PRAGMA application_id = 1146319715")
        database.execute("CREATE TABLE answers (key TEXT PRIMARY KEY, expires_at REAL, value TEXT)")
        database.execute("INSERT INTO answers VALUES (?, ?, ?)", (key, time.time() + 60, value))
    client = DeepSeekSearchClient(
        "key", base_url="http://127.0.0.1:9", cache_path=tmp_path / "cache.db"
    )
    assert client.fetch("example.com/a").content == "Kept"


def test_a_searchs_key_is_fixed_too(tmp_path):
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=results(hit()).body))
    path = tmp_path / "cache.db"
    DeepSeekSearchClient(
        "key", base_url="http://127.0.0.1:9", cache_path=path, transport=transport
    ).search("tides", refresh=True)
    with closing(sqlite3.connect(path)) as database:
        [(key,)] = database.execute("SELECT key FROM answers")
    assert key == "9bb997108d050b6546a04938c7b7a6289314bfd8267656894aec94dd46e70e94"
