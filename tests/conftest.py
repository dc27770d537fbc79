import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from deepseek_search_core.testing import StandIn

from .support import RedisServer

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

_SETTINGS_OF_THIS_MACHINE = (
    *("DEEPSEEK_API", "DEEPSEEK_BASE", "DEEPSEEK_SEARCH", "LANGSMITH_", "LANGCHAIN_"),
    *("TAVILY_", "BRAVE_", "EXA_", "FIRECRAWL_", "JINA_", "KAGI_", "SEARXNG_", "TINYFISH_"),
)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory):
    """No real key, proxy or tracing reaches a test, or a process that it starts."""
    for name in list(os.environ):
        if name.startswith(_SETTINGS_OF_THIS_MACHINE) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "False")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def vendor(clean_environment, monkeypatch):
    """A stand-in with an account of its own, which objects built with no arguments use."""
    with StandIn() as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def client(vendor):
    return vendor.client()


@pytest.fixture
def fast_vendor(vendor, monkeypatch):
    """No limits on either side, for tests that are not about pacing."""
    vendor.search_qps = vendor.fetch_qps = None
    monkeypatch.setenv("DEEPSEEK_SEARCH_SEARCH_QPS", "5000")
    monkeypatch.setenv("DEEPSEEK_SEARCH_FETCH_QPS", "5000")
    return vendor


@pytest.fixture
def redis_server():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    server = RedisServer()
    server.start()
    yield server
    server.stop()
