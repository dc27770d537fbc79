"""Set Hermes up as its page of the docs says, and use its own web tools. Run by check-hermes."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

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
    assert (page["title"], page["content"], page["error"]) == ("Tides", PAGE, None), page
    assert re.fullmatch(r"\(.*search index.*\)\n\nThe almanac\.", pdf["content"]), pdf
    assert apex["content"] == "The front page.", apex

    before = len(web.requests)
    blocked = ["https://blocked.example.com/", "https://a.example.net/"]
    assert all(each["blocked_by_policy"] for each in use("web_extract", urls=blocked)["results"])
    assert len(web.requests) == before

    for path in ["?u=https://example.org/a,https://example.org/b", "v1.", "a_(b)", "x,"]:
        web.add_page(url := f"https://example.com/{path}", f"The page at {path} and no other.")
        [exact] = use("web_extract", urls=[url])["results"]
        assert exact["content"] == f"The page at {path} and no other.", exact
    assert use("web_extract", urls=["https://example.net./"])["results"][0]["error"] is None

    from hermes_deepseek_search._blocklist import blocked_domains

    # What the local provider may not be redirected to.
    assert blocked_domains("https://example.org/") == ["blocked.example.com", "example.net"]


def check_settings(web):
    web.script(Reply.error(402))
    assert "inform the user" in use("web_search", query="balance")["error"]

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
    assert "max_spend_usd" in use("web_search", query="tide two")["error"]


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
        check_search(web)
        check_extract(web)
        check_settings(web)

        follow("Undo it")
        code = "import model_tools, tools.web_tools as web; assert not web.check_web_api_key()"
        subprocess.run([sys.executable, "-c", code], check=True)
    print("Hermes's web_search and web_extract work through deepseek-search.")


main()
