"""Loops, forks, signals, start-up and exit. Each program must also end without a warning."""

import asyncio
import os

import httpx
import pytest

import deepseek_search_core
import langchain_deepseek_search
import llama_index_deepseek_search
from deepseek_search_core import DeepSeekSearchClient, providers, testing

from .support import run_python, sent


def test_repeated_asyncio_run_sends_nothing_twice(vendor, client):
    questions = [f"question {number}" for number in range(6)]
    assert all(asyncio.run(client.asearch(question)) for question in questions)
    assert sent(vendor) == questions


async def test_a_sync_call_works_inside_a_running_loop(client):
    assert len(client.search("tides")) == 10


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_parent_and_children_get_their_own_answers_after_fork(vendor, tmp_path):
    run_python(
        """
        import gc, os, sys, warnings
        from deepseek_search_core import DeepSeekSearchClient

        warnings.filterwarnings("ignore", "This process", DeprecationWarning)
        client = DeepSeekSearchClient(cache_path=sys.argv[1], max_spend_usd=1, timeout=10)

        def ask(name):
            for number in range(5):
                assert f"{name} {number}" in client.search(f"{name} {number}")[0].title

        ask("before")
        children = []
        for child in range(3):
            if not (pid := os.fork()):
                ask(f"child{child}")
                gc.collect()
                sys.exit()
            children.append(pid)
        ask("during")
        assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0, 0]
        ask("after")
        """,
        tmp_path / "cache.db",
    )
    assert len(sent(vendor)) == len(set(sent(vendor))) == 30


def test_ctrl_c_cancels_what_is_queued_and_the_client_goes_on(vendor):
    printed = run_python(
        """
        import os, signal, threading, time
        from deepseek_search_core import DeepSeekSearchClient

        signal.signal(signal.SIGINT, signal.default_int_handler)
        client = DeepSeekSearchClient()
        client.search("warm up")

        def interrupt():
            while client.usage.requests < 5:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt).start()
        try:
            client.fetch_many(f"example.com/{number}" for number in range(1000))
        except KeyboardInterrupt:
            client.search("after")
            before = client.usage.requests
            time.sleep(0.3)
            print(client.usage.requests - before)
        """
    )
    assert printed == "0"


def test_ctrl_c_stops_a_langchain_batch(vendor):
    vendor.search_latency = 1000  # so it ends only if the calls under way are abandoned
    code = """
        import os, signal, threading, time
        from deepseek_search_core import DeepSeekSearchClient
        from langchain_deepseek_search import DeepSeekSearchTool

        def interrupt():
            while client.usage.requests < 5:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        client = DeepSeekSearchClient(timeout=1000, search_qps=5)
        threading.Thread(target=interrupt).start()
        try:
            DeepSeekSearchTool(client=client).batch([f"q{n}" for n in range(1000)])
        except KeyboardInterrupt:
            print(client.usage.requests < 200)
    """
    assert run_python(code) == "True"


def test_system_exit_reaches_the_caller_and_the_loop_survives(client):
    def leave(_request):
        raise SystemExit(3)

    leaving = DeepSeekSearchClient(transport=httpx.MockTransport(leave))
    with pytest.raises(SystemExit):
        leaving.search("one")
    assert client.search("two")


def test_a_thread_can_go_on_calling_after_the_main_thread_ends(vendor, tmp_path):
    printed = run_python(
        """
        import sys, threading
        from deepseek_search_core import DeepSeekSearchClient

        client = DeepSeekSearchClient(cache_path=sys.argv[1])

        def late():
            threading.main_thread().join()
            print(len(client.search("tides")))

        threading.Thread(target=late).start()
        """,
        tmp_path / "cache.db",
    )
    assert printed == "10"


def test_a_wrong_key_is_seen_even_where_logging_was_never_set_up(vendor):
    code = """
        import contextlib, sys
        from llama_index_deepseek_search import DeepSeekSearchToolSpec

        with contextlib.redirect_stderr(sys.stdout), contextlib.suppress(Exception):
            DeepSeekSearchToolSpec(api_key="wrong").deepseek_search("tides")
    """
    assert "HTTP 401" in run_python(code)


def test_exit_is_quiet_with_a_load_half_done(vendor):
    printed = run_python(
        """
        from langchain_deepseek_search import DeepSeekSearchLoader

        pages = DeepSeekSearchLoader([f"example.com/{n}" for n in range(500)]).lazy_load()
        print(next(pages).metadata["url"])
        """
    )
    assert printed == "https://example.com/0"


@pytest.mark.parametrize(
    ("package", "build", "absent"),
    [
        ("deepseek_search_core", "DeepSeekSearchClient()", "langchain_core llama_index aiohttp"),
        ("langchain_deepseek_search", "DeepSeekSearchTool()", "llama_index"),
        ("llama_index_deepseek_search", "DeepSeekSearchReader()", "langchain_core"),
    ],
)
def test_start_up_makes_no_thread_and_imports_no_other_framework(vendor, package, build, absent):
    code = f"import sys, threading; from {package} import *; {build}\n"
    code += "print(threading.active_count(), set(sys.argv[1:]) & set(sys.modules))"
    assert run_python(code, *absent.split()) == "1 set()"
    assert vendor.requests == []


@pytest.mark.parametrize(
    ("package", "framework", "extra"),
    [
        ("langchain_deepseek_search", "langchain_core", "langchain"),
        ("llama_index_deepseek_search", "llama_index", "llamaindex"),
    ],
)
def test_an_adapter_without_its_framework_names_the_extra(package, framework, extra):
    code = f"import sys; sys.modules['{framework}'] = None\n"
    code += f"try: import {package}\nexcept ImportError as error: print(error)"
    assert f"[{extra}]" in run_python(code)


@pytest.mark.parametrize(
    "package",
    [
        deepseek_search_core,
        providers,
        testing,
        langchain_deepseek_search,
        llama_index_deepseek_search,
    ],
)
def test_every_public_name_exists_and_is_documented(package):
    assert all(getattr(package, name).__doc__ for name in package.__all__)
