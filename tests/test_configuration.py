"""Settings, and where the key may and may not go."""

import copy
import logging
import pickle
import traceback

import pytest
from langchain_core.load import dumps
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

import deepseek_search_core as core
import langchain_deepseek_search as langchain
import llama_index_deepseek_search as llama_index
from deepseek_search_core import ConfigurationError, DeepSeekSearchClient
from deepseek_search_core.testing import Reply, StandIn

from .support import always

VENDOR = "https://api.deepseek.com"
CLASSES = [
    langchain.DeepSeekSearchTool,
    langchain.DeepSeekFetchTool,
    langchain.DeepSeekSearchToolkit,
    langchain.DeepSeekSearchRetriever,
    langchain.DeepSeekSearchLoader,
    llama_index.DeepSeekSearchToolSpec,
    llama_index.DeepSeekSearchRetriever,
    llama_index.DeepSeekSearchReader,
]


@pytest.mark.parametrize("kind", [DeepSeekSearchClient, *CLASSES])
def test_a_missing_key_is_an_error_at_construction(kind):
    with pytest.raises(ConfigurationError, match="DEEPSEEK_API_KEY"):
        kind()


@pytest.mark.parametrize("form", [" {}\r\n", '"{}"', "\ufeff{}\u00a0"])
def test_a_key_is_taken_as_people_paste_it(vendor, form):
    assert DeepSeekSearchClient(form.format(vendor.api_key)).search("tides")


@pytest.mark.parametrize("key", ["", "sk-secret\nX-Other: 1", "sk-secret…"])
def test_an_unusable_key_is_refused_without_being_shown(vendor, key):
    with pytest.raises(ConfigurationError) as caught:
        DeepSeekSearchClient(key)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("variables", "arguments", "base_url"),
    [
        ({}, {}, VENDOR),
        *(
            ({"BASE_URL": VENDOR + path}, {}, VENDOR)
            for path in ("/", "/v1", "/beta/", "/anthropic")
        ),
        ({"BASE_URL": "http://localhost:8000/v1"}, {}, "http://localhost:8000"),
        ({"API_BASE": f"{VENDOR}/v1"}, {}, VENDOR),
        ({"API_BASE": "https://gateway.example"}, {"api_key": "own"}, VENDOR),
        ({"API_BASE": "https://gateway.example", "BASE_URL": VENDOR}, {}, VENDOR),
        ({}, {"base_url": "https://gateway.example/beta/v1/"}, "https://gateway.example/beta"),
    ],
)
def test_base_urls_that_are_allowed(monkeypatch, variables, arguments, base_url):
    for name, value in {"API_KEY": "key", **variables}.items():
        monkeypatch.setenv(f"DEEPSEEK_{name}", value)
    assert DeepSeekSearchClient(**arguments).base_url == base_url


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("BASE_URL", "https://gateway.example"),
        ("BASE_URL", "https://api.deepseek.com.gateway.example"),
        ("BASE_URL", "https://api.deepseek.com@gateway.example"),
        ("BASE_URL", "http://api.deepseek.com"),
        ("API_BASE", "https://gateway.example/v1"),
        ("API_BASE", "http://localhost:4000"),
    ],
)
def test_only_code_may_name_a_gateway(monkeypatch, variable, value):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key")
    monkeypatch.setenv(f"DEEPSEEK_{variable}", value)
    with pytest.raises(ConfigurationError, match="base_url="):
        DeepSeekSearchClient()


def test_a_saved_object_does_not_send_another_environments_gateway_key_to_deepseek(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key")
    reader = llama_index.DeepSeekSearchReader()
    as_pickle, as_json = pickle.dumps(reader.client), reader.to_json()
    monkeypatch.setenv("DEEPSEEK_API_BASE", "https://gateway.example")
    with pytest.raises(ConfigurationError, match="gateway"):
        pickle.loads(as_pickle)
    with pytest.raises(ConfigurationError, match="gateway"):
        type(reader).from_json(as_json)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"base_url": "http://gateway.example"}, "https"),
        ({"base_url": "https://ann:secret@gateway.example"}, "credentials"),
        ({"timeout": 0}, "timeout"),
        ({"max_spend_usd": float("nan")}, "max_spend_usd"),
        ({"redis_url": "ann:secret@localhost"}, "redis://"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(ConfigurationError, match=cause) as caught:
        DeepSeekSearchClient("key", **settings)
    assert "secret" not in str(caught.value)


def test_settings_come_from_variables_unless_code_gives_them(vendor, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_SEARCH_MAX_SPEND_USD", " 0 ")
    with pytest.raises(core.BudgetExceededError):
        vendor.client().search("tides")
    assert vendor.client(max_spend_usd=1).search("tides")
    monkeypatch.setenv("DEEPSEEK_SEARCH_TIMEOUT", "soon")
    with pytest.raises(ConfigurationError, match="DEEPSEEK_SEARCH_TIMEOUT"):
        vendor.client()


@pytest.mark.parametrize("kind", CLASSES)
def test_objects_show_no_key_and_pickle_it_only_if_it_was_passed(vendor, kind):
    passed, inherited = kind(api_key=vendor.api_key), kind()
    shown = [repr(passed), repr(vars(passed)), repr(vars(passed.client))]
    shown += [passed.model_dump_json()] if hasattr(passed, "model_dump_json") else []
    shown += [dumps(passed)] if hasattr(passed, "invoke") else []
    assert vendor.api_key not in "".join(shown)
    assert vendor.api_key.encode() in pickle.dumps(passed)
    assert vendor.api_key.encode() not in pickle.dumps(inherited)
    for twin in (pickle.loads(pickle.dumps(inherited)), copy.deepcopy(passed)):
        assert twin.client.search("tides")


@pytest.mark.parametrize("kind", CLASSES)
def test_a_misspelt_option_is_refused_without_showing_its_value(vendor, kind):
    with pytest.raises(core.InvalidRequestError, match="apikey: no such option") as caught:
        kind(apikey=vendor.api_key)
    assert caught.value.__context__ is None


def test_objects_built_without_a_client_share_a_usage(vendor):
    langchain.DeepSeekSearchTool(api_key=vendor.api_key).invoke("tides")
    assert llama_index.DeepSeekSearchReader().client.usage.requests == 1
    with pytest.raises(ConfigurationError, match="either"):
        langchain.DeepSeekSearchTool(client=vendor.client(), api_key="other")


@pytest.mark.parametrize("status", [200, 401, 500, None])
def test_the_key_is_in_no_error_log_or_trace_even_when_echoed(vendor, caplog, status):
    caplog.set_level(logging.DEBUG)
    echo = "x" * 140 + vendor.api_key
    vendor.override = always(Reply(status, {"error": echo}) if status else Reply(fault="reset"))
    retriever = langchain.DeepSeekSearchRetriever(client=vendor.client(max_retries=1))
    tracer = RunCollectorCallbackHandler()
    with pytest.raises(core.DeepSeekSearchError) as caught:
        retriever.invoke("tides", {"callbacks": [tracer]})
    error = caught.value
    shown = [*traceback.format_exception(error), str(pickle.dumps(error)), caplog.text]
    assert vendor.api_key[:15] not in "".join([*shown, repr(tracer.traced_runs)])
    assert error.__cause__ is error.__context__ is None


def test_redirects_are_not_followed(vendor, client):
    with StandIn() as elsewhere:
        vendor.script(Reply(307, headers={"Location": f"{elsewhere.base_url}/v1/tools/search"}))
        with pytest.raises(ConfigurationError, match="redirects"):
            client.search("tides")
        assert elsewhere.requests == []
