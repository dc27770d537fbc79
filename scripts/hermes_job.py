"""Set Hermes up as its page of the docs says, and use its own web tools. Run by check-hermes."""

import json
import os
import random
import re
import shlex
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from deepseek_search_core.testing import Reply, StandIn

HOME = Path.home() / ".hermes"
# Hermes's own downloads are switched off, so that nothing leaves this machine.
CONFIG = """
model_catalog: {enabled: false}
security:
  tirith_enabled: false
  allow_lazy_installs: false
  website_blocklist:
    enabled: true
    domains: [blocked.example.com, "*.example.net", "*.www.example.com"]
"""
FACT = "High tide is at noon."
PAGE = "\n\n".join([*(f"Paragraph {n} is about upkeep of the harbour." for n in range(100)), FACT])


def keep_to_loopback():
    """Hermes looks up each page's host before it calls us. It connects to none of them."""
    real = socket.getaddrinfo

    def getaddrinfo(host, *rest, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if not re.fullmatch(r"127\.0\.0\.1|(\w+\.)?example\.(com|net|org)", name):
            raise socket.gaierror(socket.EAI_NONAME, f"{name} is not a test's host")
        return real("127.0.0.1", *rest, **options)

    socket.getaddrinfo = getaddrinfo
    os.environ["HERMES_ALLOW_PRIVATE_URLS"] = "true"


def follow(section):
    manual = Path(sys.argv[1]).read_text("utf-8").split(f"## {section}\n")[1].split("\n## ")[0]
    for command in re.findall(r"^hermes .*", manual, re.MULTILINE):
        subprocess.run(
            shlex.split(command), check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )


def use(tool, **arguments):
    from model_tools import handle_function_call

    return json.loads(handle_function_call(tool, arguments))


def check_search(web):
    [hit] = use("web_search", query="high tide")["data"]["web"]
    assert hit["url"] == "https://example.com/tides", hit
    assert (hit["rerank_score"], hit["authority"], hit["date"]) == (2.5, 4, "2026-10-27"), hit

    # The best hit is blocked, and must not take the only place.
    assert use("web_search", query="high tide", limit=1)["data"]["web"] == [hit]
    assert "blocked" not in str(web.requests)

    question = "When is high tide? " + "I ask since we hope to leave for the islands soon. " * 6
    assert use("web_search", query=question)["data"]["web"]
    assert len(web.requests[-1].body["query"]) <= 128

    for limit, count, budget in [(5, 5, 8000), (100, 50, 40_000)]:
        hits = use("web_search", query="noon ferry", limit=limit)["data"]["web"]
        assert len(hits) == count, len(hits)
        assert sum(len(hit["description"]) for hit in hits) <= budget
        assert all("ferry leaves" in hit["description"] for hit in hits)

    assert use("web_search", query="zzz") == {"success": True, "data": {"web": []}}
    assert use("web_search", query="")["success"] is False


def check_extract(web):
    use("web_search", query="almanac")
    pages = ["example.com/gone", "example.com/tides", "example.com/a.pdf", "example.net/"]
    gone, page, pdf, apex = use("web_extract", urls=[f"https://{each}" for each in pages])[
        "results"
    ]
    assert "404" in gone["error"], gone
    assert "blocked_by_policy" not in gone, gone
    assert (page["title"], page["content"], page["error"]) == ("Tides", PAGE, None), page
    assert re.fullmatch(r"\(.*search index.*\)\n\nThe almanac\.", pdf["content"]), pdf
    assert apex["content"] == "The front page.", apex

    before = len(web.requests)
    blocked = ["https://blocked.example.com/", "https://a.example.net/"]
    assert all(each["blocked_by_policy"] for each in use("web_extract", urls=blocked)["results"])
    [private] = use("web_extract", urls=[f"{web.base_url}/wiki"])["results"]
    assert "private" in private["error"], private
    assert private["blocked_by_policy"], private
    assert len(web.requests) == before

    for path in ["?u=https://example.org/a,https://example.org/b", "v1.", "a_(b)", "a)b", "x,"]:
        web.add_page(url := f"https://example.com/{path}", f"The page at {path} and no other.")
        [exact] = use("web_extract", urls=[url])["results"]
        assert exact["content"] == f"The page at {path} and no other.", exact
    assert use("web_extract", urls=["https://example.net./"])["results"][0]["error"] is None

    from hermes_deepseek_search._blocklist import blocked_domains

    # What the local provider may not be redirected to.
    assert blocked_domains("https://example.org/") == ["blocked.example.com", "example.net"]


def check_settings(web):
    web.script(Reply.error(402))
    empty = use("web_search", query="balance")
    assert "inform the user" in empty["error"], empty
    assert "blocked_by_policy" not in empty, empty

    os.environ["DEEPSEEK_SEARCH_TIMEOUT"] = "soon"
    assert "DEEPSEEK_SEARCH_TIMEOUT" in use("web_search", query="tide")["error"]
    del os.environ["DEEPSEEK_SEARCH_TIMEOUT"]

    found = Reply(body={"results": [{"url": "https://example.org/", "content": "Found."}]})
    with StandIn(override=lambda _request: found) as searxng:
        os.environ.update(DEEPSEEK_SEARCH_FALLBACKS="searxng", SEARXNG_URL=searxng.base_url)
        [hit] = use("web_search", query="yyy")["data"]["web"]
        assert (hit["description"], hit["provider"]) == ("Found.", "searxng"), hit
        del os.environ["DEEPSEEK_SEARCH_FALLBACKS"], os.environ["SEARXNG_URL"]

    # These are now only in the file, as in a process of Hermes's that has not loaded it.
    for name in web.environment:
        os.environ.pop(name, None)
    with (HOME / ".env").open("a") as file:
        print("DEEPSEEK_SEARCH_MAX_SPEND_USD=0.001", file=file)
    assert use("web_search", query="tide one")["success"]
    search = use("web_search", query="tide two")
    [page] = use("web_extract", urls=["https://example.com/unread"])["results"]
    for refused in (search, page):
        assert "max_spend_usd" in refused["error"], refused
        assert refused["blocked_by_policy"], refused
    assert use("web_search", query="tide one")["success"], "the cache outlasts a call's client"


@contextmanager
def many_profiles(process_variables):
    """As from Hermes 0.21, where a profile's secrets are all that `get_provider_env` gives.

    Hermes 0.19 has those secrets, but its `get_provider_env` does not ask them yet.
    """
    from agent.secret_scope import get_secret

    def get_env_value(name):
        return get_secret(name) or ""

    with (
        patch.dict(os.environ, process_variables),
        patch("agent.secret_scope._MULTIPLEX_ACTIVE", new=True),
        patch("hermes_cli.config.get_env_value", get_env_value),
    ):
        yield


def use_as(profile, subject):
    """Search and extract for one profile. Each request that this sends holds `subject`."""
    from agent.secret_scope import reset_secret_scope, set_secret_scope
    from agent.web_search_registry import get_provider
    from model_tools import _run_async

    token, provider = set_secret_scope(profile), get_provider("deepseek-search")
    try:
        # Not through Hermes's tools, which would give a profile with no key to another backend.
        found = provider.search(subject)
        [page] = _run_async(provider.extract([f"https://example.com/{subject}"]))
    finally:
        reset_secret_scope(token)
    return found, page


def check_profiles():
    """Whatever a profile lacks, its requests go only to its own accounts, under its own caps."""
    choose = random.Random(0)
    nothing = Reply(body={"results": [], "title": "A page", "content": "Its text."})
    with ExitStack() as stack:
        # One server for each owner, so that a request shows whose address and key it used.
        servers = [stack.enter_context(StandIn(override=lambda _: nothing)) for _ in range(9)]
        own, *others = servers
        process = own.environment | {
            "SEARXNG_URL": own.base_url,
            "DEEPSEEK_SEARCH_FALLBACKS": "searxng",
            "DEEPSEEK_SEARCH_DAILY_SPEND_USD": "0",
            "DEEPSEEK_SEARCH_CACHE_PATH": str(HOME / "process.sqlite"),
        }
        profiles = []
        for number, server in enumerate(others):
            optional = {
                "DEEPSEEK_API_KEY": server.api_key,
                "SEARXNG_URL": server.base_url,
                "DEEPSEEK_SEARCH_FALLBACKS": "searxng",
            }
            # The eight profiles have every combination.
            kept = [name for bit, name in enumerate(optional) if number >> bit & 1]
            profiles.append(
                {name: optional[name] for name in kept} | {"DEEPSEEK_BASE_URL": server.base_url}
            )
        calls = [(profiles[n], f"profile{n}x{turn}") for n in range(8) for turn in range(3)]
        choose.shuffle(calls)
        with many_profiles(process), ThreadPoolExecutor(8) as pool:
            outcomes = list(pool.map(use_as, *zip(*calls, strict=True)))

    assert own.requests == []
    assert not (HOME / "process.sqlite").exists()
    for (profile, _), (found, page) in zip(calls, outcomes, strict=True):
        if "DEEPSEEK_API_KEY" in profile:
            assert (found["success"], page["content"]) == (True, "Its text."), (found, page)
        else:
            assert all("No DeepSeek API key" in each["error"] for each in (found, page))
    for number, (profile, server) in enumerate(zip(profiles, others, strict=True)):
        falls_back = len(profile) == 4
        assert len(server.requests) == 3 * ("DEEPSEEK_API_KEY" in profile) * (2 + falls_back)
        for request in server.requests:
            assert f"profile{number}x" in str(vars(request)), request
            assert request.headers.get("authorization") in (None, f"Bearer {server.api_key}")


def check_fallback_keys():
    """A fallback whose key only the process has is skipped."""
    from agent.secret_scope import reset_secret_scope, set_secret_scope

    from hermes_deepseek_search._provider import _client

    with many_profiles({"TAVILY_API_KEY": "the-process-key"}):
        for key in ("", "the-profile-key"):
            token = set_secret_scope({"DEEPSEEK_SEARCH_PROVIDERS": "tavily", "TAVILY_API_KEY": key})
            lacks = _client().provider_status()["tavily"]
            reset_secret_scope(token)
            assert bool(lacks) != bool(key), lacks


def check_redirect(web):
    """Only the `local` provider sees a redirect. No later provider may follow it unseen."""

    def answer(request):
        moved = Reply(302, headers={"Location": f"http://blocked.example.com:{site.port}/"})
        return Reply(404) if request.path == "/robots.txt" else moved

    settings = {
        "DEEPSEEK_SEARCH_PROVIDERS": "local,deepseek",
        "DEEPSEEK_SEARCH_PRIVATE_HOSTS": "www.example.org,blocked.example.com",
    }
    before = len(web.requests)
    with StandIn(override=answer) as site, patch.dict(os.environ, settings):
        [page] = use("web_extract", urls=[f"http://www.example.org:{site.port}/old"])["results"]
    assert "redirects outside" in page["error"], page
    assert page["blocked_by_policy"], page
    assert [request.path for request in site.requests] == ["/robots.txt", "/old"]
    assert len(web.requests) == before


def rescue_setting():
    from hermes_cli.config import load_config

    return load_config()["web"].get("keyless_rescue")


def main():
    keep_to_loopback()
    with StandIn() as web:
        known = {"date": "2026-10-27", "authority": 4, "rerank_score": 2.5}
        web.add_page("example.com/tides", PAGE, title="Tides", summary=FACT, **known)
        web.add_page("blocked.example.com/", "High tide is early.", rerank_score=2.9)
        web.add_page("example.net/", "The front page.")
        web.add_page("example.com/a.pdf", "The almanac.", fetch_status=404)
        for number in range(60):
            text = PAGE.replace(FACT, f"The ferry leaves from berth {number}.")
            web.add_page(f"example.org/{number}", text, summary=text, rerank_score=2.8)

        HOME.mkdir()
        (HOME / "config.yaml").write_text(CONFIG)
        (HOME / ".env").write_text("".join(f"{k}={v}\n" for k, v in web.environment.items()))
        follow("Set it up")
        from hermes_cli.env_loader import load_hermes_dotenv
        from tools.web_tools import check_web_api_key

        load_hermes_dotenv()
        import model_tools  # noqa: F401  (it loads the plugins)

        assert check_web_api_key()
        assert web.requests == []
        assert rescue_setting() is False
        check_search(web)
        check_extract(web)
        if find_spec("trafilatura"):
            check_redirect(web)
        check_profiles()
        check_fallback_keys()
        check_settings(web)

        follow("Undo it")
        assert rescue_setting() is None
        code = "import model_tools, tools.web_tools as web; assert not web.check_web_api_key()"
        subprocess.run([sys.executable, "-c", code], check=True)
    print("Hermes's web_search and web_extract work through deepseek-search.")


main()
