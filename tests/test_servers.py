"""Real gunicorn and Django under gevent, and real Celery workers."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest

from .support import ROOT, free_port, is_listening, refusals, run_python, sent, urls, wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these servers need fork")


@contextmanager
def running(log, *command):
    with (
        log.open("w") as output,
        subprocess.Popen(
            [sys.executable, "-m", *command],
            cwd=ROOT,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize("options", [[], ["--preload"]])
def test_django_under_gevent_serves_searches_together_and_its_other_views(
    vendor, monkeypatch, tmp_path, options
):
    vendor.search_latency, port = 1, free_port()
    monkeypatch.setenv("DEEPSEEK_BASE_URL", f"http://localhost:{vendor.port}")  # needs a look-up
    monkeypatch.setenv("DEEPSEEK_SEARCH_CACHE_PATH", str(tmp_path / "cache.db"))
    command = ["gunicorn", "-k", "gevent", "-b", f"127.0.0.1:{port}", *options, "tests.django_site"]
    with (
        running(tmp_path / "log", *command),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30) as site,
        ThreadPoolExecutor(20) as pool,
    ):
        wait_until(lambda: is_listening(port))
        titles = pool.map(lambda number: site.get(f"/search/q{number}").text, range(20))
        assert list(titles) == [f"Stand-in: q{number}" for number in range(20)]
        assert site.get("/query").text == "42"
    assert len({request.connection for request in vendor.requests}) > 10
    assert "on_call raised" not in (tmp_path / "log").read_text()


@pytest.mark.parametrize("patched", ["before", "after"])
def test_greenlets_can_call_and_be_killed_and_the_process_ends(vendor, patched):
    vendor.search_latency = 0.3
    code = """
        import sys, warnings
        from gevent import monkey, spawn, Timeout

        warnings.simplefilter("ignore", monkey.MonkeyPatchWarning)
        sys.argv[1] == "before" and monkey.patch_all()
        from deepseek_search_core import DeepSeekSearchClient

        client = DeepSeekSearchClient()
        client.search("first")
        sys.argv[1] == "after" and monkey.patch_all()
        with Timeout(0.1, False):
            client.search("abandoned")
        print(sum(len(each.get()) for each in [spawn(client.search, f"q{n}") for n in range(30)]))
    """
    assert run_python(code, patched) == "300"


def test_celery_workers_share_the_pace_the_cache_and_the_daily_cap(
    vendor, redis_server, monkeypatch, tmp_path
):
    vendor.fetch_qps = 130
    monkeypatch.setenv("DEEPSEEK_SEARCH_FETCH_QPS", "100")
    monkeypatch.setenv("DEEPSEEK_SEARCH_REDIS_URL", redis_server.url)
    monkeypatch.setenv("PAGES_FOLDER", str(tmp_path))
    monkeypatch.setenv("C_FORCE_ROOT", "1")

    def worker(pool):
        options = f"--pool {pool} -c 2 -n {pool} -l info --prefetch-multiplier 1 --without-mingle"
        return running(
            tmp_path / pool, "celery", "-A", "examples.celery_job", "worker", *options.split()
        )

    def load(pages):
        command = [sys.executable, "-m", "examples.celery_job", *pages]
        return subprocess.check_output(command, cwd=ROOT, text=True, timeout=120)

    logs, pages = [tmp_path / "prefork", tmp_path / "gevent"], urls(330, hosts=5)
    with worker("prefork"), worker("gevent"):
        wait_until(lambda: all("ready" in log.read_text() for log in logs))
        assert load(pages[:310]) == "310 pages loaded, $0.23250 spent today.\n"
        # Another client of the account takes all but ten requests of the day's $5.
        with redis_server.client() as store:
            store.hset(*store.keys("*:spend:day:*"), "billed", 6666 - 10)
        assert load(pages).count("spend cap of $5") == 10
    assert all("succeeded" in log.read_text() for log in logs)
    assert len(set(sent(vendor, "url"))) == len(vendor.requests) == 320
    assert (len(list(tmp_path.glob("*.md"))), refusals(vendor)) == (320, 0)
