"""Time every interface against the stand-in, beside the peers: `python benchmarks/speed.py`.

Each row runs in a fresh process with default settings, so its first, cold call is included.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import certifi
import clients
import trustme
from service import KEY, question, service

SPAWN = multiprocessing.get_context("spawn")
SEARCH_LATENCY, FETCH_LATENCY = 0.45, 3.0
CPU_ROWS = [
    "retriever invoke",
    "tool tool_call",
    "parallel_search tool_call",
    "tavily_search tool_call",
]


def _work(name, how, url, inputs, warm_up, barrier, settings):
    call = getattr(clients, name)(url, how, **settings)
    if warm_up:
        call(warm_up)
    if barrier:
        barrier.wait()
    started, cpu = time.monotonic(), time.process_time()
    succeeded = call(inputs)
    return succeeded, started, time.monotonic(), time.process_time() - cpu


def measure(name, how, url, *shares, warm_up=(), **settings):
    """Run each share of the inputs in a process of its own, all starting together."""
    with SPAWN.Manager() as manager, ProcessPoolExecutor(len(shares), SPAWN) as pool:
        barrier = manager.Barrier(len(shares))
        jobs = [pool.submit(_work, name, how, url, s, warm_up, barrier, settings) for s in shares]
        succeeded, starts, ends, cpu = zip(*(job.result() for job in jobs), strict=True)
    return sum(succeeded), min(starts), max(ends) - min(starts), sum(cpu)


def table(title, rows, shares, limit, latency, *, floor_calls=None, settings=None, **served_with):
    calls = sum(map(len, shares))
    floor = ((floor_calls or calls) - 1) / limit + latency
    print(f"\n{title} (floor {floor:.2f} s)")
    for row in rows:
        with service(**served_with) as served:
            done, started, seconds, _ = measure(
                *row.split(), served.base_url, *shares, **settings or {}
            )
        print(
            f"  {row:<28}{done:>5}/{calls} {seconds:7.2f} s {seconds / floor:6.2f}x "
            f"{served.refused:>5} 429s {len(served.requests):>5} requests",
            flush=True,
        )
    return served, started


def questions(count):
    return [question(number) for number in range(count)]


def pages(count, hosts):
    return [f"https://site{number % hosts}.example.com/{number}" for number in range(count)]


def searches(scale):
    rows = ["tool batch", "tool abatch", "retriever batch", "retriever abatch"]
    rows += ["tool_spec acall", "llama_retriever aretrieve"]
    if scale == 1:
        rows += ["tavily_search batch", "tavily_search abatch", "parallel_search batch"]
        rows += ["parallel_search abatch", "llama_tavily search"]
    shares = [questions(300 * scale)]
    table("Searches, limit 100/s", rows, shares, 100, SEARCH_LATENCY, search_latency=SEARCH_LATENCY)


def fetches(scale):
    rows = ["client fetch_many", "client afetch_many", "reader load_data", "reader aload_data"]
    rows += ["reader lazy_load_data", "loader load", "loader aload"]
    if scale == 1:
        rows += ["tavily_extract batch", "tavily_extract abatch", "parallel_extract batch"]
        rows += ["parallel_extract abatch", "llama_tavily extract"]
    shares = [pages(100 * scale, hosts=10)]
    table("Fetches, limit 25/s", rows, shares, 25, FETCH_LATENCY, fetch_latency=FETCH_LATENCY)


def low_limit(scale):
    title, shares = "Searches when the limit turns out to be 5/s", [questions(30 * scale)]
    table(title, ["tool batch"], shares, 5, SEARCH_LATENCY, search_qps=5, search_latency=0.45)


def slow_domain(scale):
    slow = [f"https://slow.example.com/{number}" for number in range(40 * scale)]
    others = pages(40 * scale, hosts=10)
    served, started = table(
        "One domain limited to 5/s, then as many pages of other domains",
        ["reader load_data"],
        [slow + others],
        5,
        FETCH_LATENCY,
        floor_calls=len(slow),
        domain_qps={"slow.example.com": 5},
        fetch_latency=FETCH_LATENCY,
    )
    last = max(each.time for each in served.requests if each.body["url"] in others)
    # The slow domain takes its 5 of the account's 25 a second.
    print(
        f"  the last other page left after {last - started:.2f} s (floor {len(others) / 20:.2f} s)"
    )


@contextmanager
def redis_server():
    if not shutil.which("redis-server"):
        print("\nRedis: skipped, as redis-server is not installed")
        yield None
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            yield f"redis://127.0.0.1:{port}"
        finally:
            redis.terminate()


def shared_redis(scale):
    with redis_server() as url:
        if url:
            table(
                "Searches from 4 processes sharing Redis",
                ["client asearch"],
                [questions(400 * scale)[worker::4] for worker in range(4)],
                100,
                SEARCH_LATENCY,
                settings={"redis_url": url},
                search_latency=SEARCH_LATENCY,
            )


def identical(scale):
    title, shares = "Identical calls from threads and loops, cache off", [["same"] * 50 * scale]
    rows = ["threads_and_loops search"]
    table(title, rows, shares, 100, SEARCH_LATENCY, floor_calls=1, search_latency=SEARCH_LATENCY)


def _single_calls(kind, url, count, settings, stop=None):
    """The seconds that each of a chat's calls takes, one call every 0.3 s or so."""
    call, pause = clients.single(url, kind, **settings), random.Random(0)

    def timed(number):
        started = time.monotonic()
        call(f"{os.getpid()}-{count}-{number}")
        return time.monotonic() - started

    timed("first")
    with ThreadPoolExecutor(50) as pool:
        calls = []
        while len(calls) < count and not (stop and stop()):
            calls.append(pool.submit(timed, len(calls)))
            time.sleep(pause.uniform(0.2, 0.4))
    return [each.result() for each in calls]


def _beside(kind, row, url, inputs, settings):
    """Single calls alone, then beside a job: in this process, or with Redis in four others."""
    alone = _single_calls(kind, url, 30, settings)
    with ThreadPoolExecutor() as pool:
        if settings:
            shares = [inputs[worker::4] for worker in range(4)]
            job = pool.submit(measure, *row.split(), url, *shares, **settings)
            time.sleep(4)  # the workers are starting
        else:
            job = pool.submit(_work, *row.split(), url, inputs, (), None, {})
        beside = _single_calls(kind, url, 10_000, settings, job.done)
    done, first, end, _ = job.result()
    return alone, beside, done, end if settings else end - first


def _beside_table(rows, settings):
    for kind, row, inputs in rows:
        limit, latency = (100, SEARCH_LATENCY) if kind == "search" else (25, FETCH_LATENCY)
        with (
            service(search_latency=SEARCH_LATENCY, fetch_latency=FETCH_LATENCY) as served,
            ProcessPoolExecutor(1, SPAWN) as pool,
        ):
            running = pool.submit(_beside, kind, row, served.base_url, inputs, settings)
            alone, beside, done, seconds = running.result()
        p95 = [statistics.quantiles(each, n=20)[-1] for each in (alone, beside)]
        floor = (len(inputs) - 1) / limit + latency
        print(
            f"  {kind} beside {row} {len(inputs)}: p95 {p95[0]:.3f} s alone, {p95[1]:.3f} s beside "
            f"({p95[1] / p95[0]:.2f}x of {len(beside)} calls); job {done}/{len(inputs)} "
            f"{seconds / floor:.2f}x floor, {(seconds - len(beside) / limit) / floor:.2f}x without "
            f"the single calls' turns; {served.refused} 429s",
            flush=True,
        )


def beside_a_job(scale):
    print("\nSingle calls beside a job")
    many = questions(2000 * scale)
    rows = [("search", "tool batch", many), ("search", "tool abatch", many)]
    rows += [("fetch", "loader load", pages(500 * scale, hosts)) for hosts in (1, 100)]
    _beside_table(rows, {})
    with redis_server() as url:
        if url:
            print("The same, with the job in four other processes that share Redis")
            _beside_table([("search", "client asearch", many)], {"redis_url": url})


def outage(scale):
    title = "A load that meets 80 s of 503s after its 50th request"
    served = {"outage": (50, 80), "fetch_latency": FETCH_LATENCY}
    table(title, ["loader load"], [pages(600 * scale, hosts=10)], 25, FETCH_LATENCY, **served)


def cpu_at_full_rate(scale):
    calls = 1000 * scale
    print("\nCPU per completed search, all offered at once, limit 100/s (median of 3)")
    rows = ["tool batch", "tool abatch", "retriever abatch", "parallel_search abatch"]
    for size in (300, calls):
        runs = defaultdict(list)
        for row in rows * 3:
            with service(search_latency=SEARCH_LATENCY) as served:
                done, _, seconds, used = measure(*row.split(), served.base_url, questions(size))
            runs[row].append((used / done * 1000, done, seconds))
        for row, figures in runs.items():
            took, done, seconds = sorted(figures)[1]
            print(f"  {row:<28}{done:>5}/{size} {took:7.2f} ms {seconds:7.2f} s", flush=True)


def cpu(scale):
    authority, calls = trustme.CA(), 100 * scale
    inputs = questions(calls + 5)
    usual = Path(certifi.where()).read_bytes()
    cases = {
        "long summaries, usual CA bundle": (False, usual),
        "long summaries, one CA": (False, b""),
        "short summaries, usual CA bundle": (True, usual),
    }
    with tempfile.TemporaryDirectory() as folder:
        certificate, trusted = f"{folder}/server.pem", Path(folder, "trusted.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
        os.environ.update(SSL_CERT_FILE=str(trusted), REQUESTS_CA_BUNDLE=str(trusted))
        for label, (short, bundle) in cases.items():
            trusted.write_bytes(bundle + authority.cert_pem.bytes())
            print(f"\nCPU per uncached search, {calls} in turn over TLS: {label}")
            served_with = {"search_qps": None, "search_latency": 0.01, "short_summaries": short}
            runs = defaultdict(list)
            # Rows take turns, so that a busy moment on the machine falls on all alike.
            for row in CPU_ROWS * 5:
                with service(certificate, **served_with) as served:
                    url = served.base_url
                    done, *_, used = measure(*row.split(), url, inputs[5:], warm_up=inputs[:5])
                runs[row].append((used / calls * 1000, done, served.connections))
            for row, figures in runs.items():
                took, done, connections = sorted(figures)[2]
                print(f"  {row:<28}{done:>5}/{calls} {took:7.2f} ms {connections:>5} connections")
    del os.environ["SSL_CERT_FILE"], os.environ["REQUESTS_CA_BUNDLE"]


def _in_turn(name, url, inputs, pause):
    call, succeeded = getattr(clients, name)(url, "tool_call"), 0
    for number, each in enumerate(inputs):
        time.sleep(pause if number else 0)
        succeeded += call([each])
    return succeeded


def connections(_scale):
    """A chat's calls are seconds apart, and each new connection costs it a handshake."""
    calls, pause = 10, 6
    print(f"\nConnections for {calls} searches, {pause} s apart")
    for name in ("tool", "parallel_search"):
        with service() as served, ProcessPoolExecutor(1, SPAWN) as pool:
            done = pool.submit(_in_turn, name, served.base_url, questions(calls), pause).result()
        print(f"  {name:<28}{done:>5}/{calls} {served.connections:>5} connections", flush=True)


START_UP = """
import sys, threading, time
{framework}
sockets, threads = [], threading.active_count()
network = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in network and sockets.append(event))
started = time.perf_counter()
from {package} import *
for kind in ({classes}):
    kind(api_key="{key}", base_url="http://127.0.0.1:9")
print((time.perf_counter() - started) * 1000, threading.active_count() - threads, len(sockets))
"""


def start_up(_scale):
    print("\nImport and construction, on top of the framework (median of 5)")
    for package, classes, framework in [
        (
            "langchain_deepseek_search",
            "DeepSeekSearchTool, DeepSeekFetchTool, DeepSeekSearchRetriever, DeepSeekSearchLoader",
            "from langchain_core.tools import BaseTool\n"
            "from langchain_core.retrievers import BaseRetriever",
        ),
        (
            "llama_index_deepseek_search",
            "DeepSeekSearchToolSpec, DeepSeekSearchRetriever, DeepSeekSearchReader",
            "import llama_index.core",
        ),
    ]:
        code = START_UP.format(framework=framework, package=package, classes=classes, key=KEY)
        runs = [subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(5)]
        took, threads, sockets = sorted(tuple(map(float, run)) for run in runs)[2]
        print(f"  {package:<28}{took:7.0f} ms {threads:.0f} threads {sockets:.0f} connections")


BENCHMARKS = {
    each.__name__: each
    for each in (
        searches,
        fetches,
        low_limit,
        slow_domain,
        shared_redis,
        identical,
        beside_a_job,
        outage,
        cpu_at_full_rate,
        cpu,
        connections,
        start_up,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(BENCHMARKS), default=list(BENCHMARKS))
    parser.add_argument(
        "--scale", type=int, default=1, help="multiplies the work; omits slow peers"
    )
    arguments = parser.parse_args()
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(
            ("DEEPSEEK_", "LANGSMITH_", "LANGCHAIN_")
        ):
            del os.environ[name]
    print("All figures come from a stand-in on loopback, not from any provider's service.")
    for name in arguments.only:
        BENCHMARKS[name](arguments.scale)
