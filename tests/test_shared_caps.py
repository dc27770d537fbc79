"""Caps that hold across clients, processes and restarts."""

import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import date

import pytest
import redis

from deepseek_search_core import BudgetExceededError, DeepSeekSearchClient
from deepseek_search_core.testing import Reply

from .support import free_port, run_python, urls

TEN = 0.0075
WORKER = """
    import sys
    from deepseek_search_core import DeepSeekSearchClient

    client = DeepSeekSearchClient(daily_spend_usd=0.0075)
    client.fetch_many(f"example.com/{sys.argv[1]}/{n}" for n in range(8))
    print(client.spent_today())
"""


@pytest.fixture(params=["file", "redis"])
def store(request, fast_vendor, monkeypatch, tmp_path):
    monkeypatch.setenv("DEEPSEEK_SEARCH_STATE_DIR", str(tmp_path / "state"))
    if request.param == "redis":
        monkeypatch.setenv("DEEPSEEK_SEARCH_REDIS_URL", request.getfixturevalue("redis_server").url)
    yield request.param
    assert (tmp_path / "state").exists() == (request.param == "file")


def test_the_variable_caps_the_account_however_many_clients_are_made(fast_vendor, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_SEARCH_MAX_SPEND_USD", str(TEN))

    def web_request(number):
        with suppress(BudgetExceededError):
            return fast_vendor.client().search(f"question {number}")

    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(web_request, range(40)))) == len(fast_vendor.requests) == 10
    fast_vendor.api_key = "another-account"
    assert web_request(0)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_cap_holds_across_copies_in_other_processes(fast_vendor, store, method):
    code = """
        import multiprocessing, sys, warnings
        from deepseek_search_core import DeepSeekSearchClient

        warnings.filterwarnings("ignore", "This process", DeprecationWarning)
        client = DeepSeekSearchClient(max_spend_usd=0.0075)
        client.fetch("example.com")
        for run in range(2):
            workers = [
                multiprocessing.get_context(sys.argv[1]).Process(
                    target=client.fetch_many, args=([f"a.com/{run}{share}{n}" for n in range(3)],)
                )
                for share in range(2)
            ]
            [each.start() for each in workers], [each.join() for each in workers]
            print(client.usage.billed_requests, client.usage.requests, client.usage.cost_usd)
        print(type(client.fetch_many(["b.com"])[0]).__name__)
    """
    printed = run_python(code, method).splitlines()
    assert printed == ["7 7 0.00525", "10 10 0.0075", "BudgetExceededError"]
    assert len(fast_vendor.requests) == 10


def test_the_daily_cap_holds_through_restarts_and_side_by_side(fast_vendor, store):
    assert run_python(WORKER, "first") == "0.006"
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda name: run_python(WORKER, name), "abc")) == {"0.0075"}
    assert len(fast_vendor.requests) == 10


def test_each_tenant_and_each_day_has_its_own_cap(fast_vendor, store, monkeypatch):
    def billed(name, **settings):
        client = fast_vendor.client(daily_spend_usd=0.0015, **settings)
        client.fetch_many(f"a.com/{name}/{n}" for n in range(3))
        return client.usage.billed_requests

    assert [billed(n, budget_id=id_) for n, id_ in enumerate([7, "7", "8", None])] == [2, 0, 2, 2]
    monkeypatch.setattr("deepseek_search_core._engine.spend.today", lambda: date(2100, 1, 1))
    assert billed("tomorrow", budget_id=7) == 2


def test_free_failures_do_not_count_against_a_shared_cap(fast_vendor, store):
    fast_vendor.script(*[Reply.error(404, delay=0.1)] * 3)
    client = fast_vendor.client(daily_spend_usd=0.0015)
    client.fetch_many(urls(9))
    assert [each.status for each in fast_vendor.requests] == [404] * 3 + [200] * 2
    assert client.spent_today() == client.usage.cost_usd == 0.0015


def test_entries_expire_and_hold_no_key_and_an_expired_cap_is_not_refilled(
    fast_vendor, store, tmp_path
):
    client = fast_vendor.client(max_spend_usd=0.0015)
    pickle.dumps(client)
    client.search("one")
    if store == "redis":
        with redis.Redis.from_url(client.redis_url.get_secret_value()) as server:
            [key] = server.keys("*:spend:*")
            assert 0 < server.ttl(key) <= 31 * 24 * 3600
            server.delete(key)
    else:
        path = tmp_path / "state" / "spend.db"
        assert fast_vendor.api_key.encode() not in path.read_bytes()
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE spend SET expires_at = 0, billed = 99")
    client.search("two")
    with pytest.raises(BudgetExceededError):
        client.search("three")


@pytest.mark.parametrize("broken", ["redis_url", "state_dir"])
def test_a_cap_that_cannot_reach_its_store_refuses_to_spend(vendor, tmp_path, broken):
    (tmp_path / "file").touch()
    stores = {"redis_url": f"redis://127.0.0.1:{free_port()}", "state_dir": tmp_path / "file" / "x"}
    client = vendor.client(daily_spend_usd=1, **{broken: stores[broken]})
    with pytest.raises(BudgetExceededError, match=f"cannot be used.*{broken}"):
        client.search("tides")
    assert (vendor.requests, client.usage.billed_requests) == ([], 0)


def test_nothing_is_written_unless_a_cap_needs_it(vendor, tmp_path):
    uncapped = pickle.loads(pickle.dumps(vendor.client(state_dir=tmp_path)))
    never_copied = vendor.client(state_dir=tmp_path, max_spend_usd=1)
    for number, client in enumerate([uncapped, never_copied]):
        client.search(f"question {number}")
        assert (client.usage.billed_requests, client.spent_today()) == (1, 0)
    assert list(tmp_path.iterdir()) == []


def test_the_doctor_shows_todays_spend(fast_vendor, store, monkeypatch):
    run_python(WORKER, "a")
    monkeypatch.setenv("DEEPSEEK_SEARCH_DAILY_SPEND_USD", "2")
    shown = run_python("from deepseek_search_cli import main; main()", "doctor")
    assert "spent today       $0.00600 of $2" in shown


def test_llama_indexs_workers_share_the_cap(fast_vendor, tmp_path):
    (tmp_path / "job.py").write_text(
        """
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.schema import Document, TransformComponent
from deepseek_search_core import DeepSeekSearchClient

class Enrich(TransformComponent):
    client: DeepSeekSearchClient

    def __call__(self, nodes, **_):
        self.client.fetch_many(node.text for node in nodes)
        return nodes

def main():
    client = DeepSeekSearchClient(max_spend_usd=0.0075)
    pipeline = IngestionPipeline(transformations=[Enrich(client=client)], disable_cache=True)
    pipeline.run(documents=[Document(text=f"a.com/{n}") for n in range(30)], num_workers=2)
    print(client.usage.billed_requests)
"""
    )
    code = "import sys; sys.path.append(sys.argv[1]); import job; job.main()"
    assert run_python(code, tmp_path) == str(len(fast_vendor.requests)) == "10"


def test_the_stored_count_keeps_its_format(vendor, tmp_path, monkeypatch):
    """A release that read another key or table would refill the day's cap."""
    monkeypatch.setattr("deepseek_search_core._engine.spend.today", lambda: date(2027, 1, 2))
    key = "day:2027-01-02:920ab3e6fc898eb3f7b7d79a69210bd1"
    with closing(sqlite3.connect(tmp_path / "spend.db")) as database, database:
        database.execute("CREATE TABLE spend (key TEXT PRIMARY KEY, billed, sent, expires_at)")
        database.execute("INSERT INTO spend VALUES (?, 4, 5, 1e12)", (key,))
    client = DeepSeekSearchClient("key", base_url="http://127.0.0.1:9", state_dir=tmp_path)
    assert client.spent_today() == 0.003
