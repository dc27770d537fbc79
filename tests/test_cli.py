"""`dsearch`, run as a process."""

import json
import os
import signal
import subprocess
import sys

import pytest

from deepseek_search_core.testing import Reply

from .local_site import Site
from .support import ROOT, always, article, hit, page, results, sent, urls, wait_until

DSEARCH = [sys.executable, "-m", "deepseek_search_cli"]
HOSTILE = "Tides \x1b]0;owned\x07\x1b[2J\x9b31m\r [red]潮汐[/red]"


def dsearch(*arguments, stdin=b"", status=0):
    done = subprocess.run(
        [*DSEARCH, *map(str, arguments)], input=stdin, capture_output=True, cwd=ROOT, timeout=120
    )
    out, err = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, err
    assert "Traceback" not in err
    return out, err


def in_a_terminal(*arguments):
    pty = pytest.importorskip("pty")
    termios = pytest.importorskip("termios")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    environment = {name: it for name, it in os.environ.items() if name != "NO_COLOR"} | {
        "TERM": "xterm"
    }
    subprocess.run(
        [*DSEARCH, *arguments], stdout=theirs, stderr=theirs, check=True, env=environment, cwd=ROOT
    )
    shown = os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    return shown


def test_search_is_plain_when_piped(vendor):
    vendor.script(results(hit()))
    assert dsearch("search", "tides")[0] == (
        "1. A title\n   https://example.com/a\n"
        "   2026-10-27 | score 2.00 (good) | authority 3 (authoritative)\n   A snippet.\n\n"
    )


def test_search_takes_the_options_as_flags_and_prints_json(vendor):
    flags = "--json --max-results 2 --include-domains a.com --include-domains b.com --after 2026"
    answer = json.loads(dsearch("search", "tides", *flags.split(), "--min-authority=3")[0])
    assert answer["query"] == "tides site:a.com OR site:b.com after:2026-01-01"
    assert [each["authority"] for each in answer["results"]] == [4, 3]


@pytest.mark.parametrize(
    "words", [["-site:x.com tides"], ["-site:x.com", "tides"], ["--", "-site:x.com", "tides"]]
)
def test_a_query_may_start_with_an_exclusion(vendor, words):
    dsearch("search", *words)
    assert sent(vendor) == ["-site:x.com tides"]


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        (["search", "tides", "--jsno"], 2, "no such option --jsno"),
        (["search", "tides", "--after", "soon"], 1, "YYYY-MM-DD"),
        (["search", "tides", "--base-url", "http://gateway.example"], 1, "https"),
        (["search"], 2, "--help"),
        (["search", "-h"], 2, "--help"),
        (["fetch", "urls.txt"], 1, "--from urls.txt"),
        (["fetch", "-"], 1, "No URLs"),
        (["fetch", "a.com", "--out", "pyproject.toml"], 1, "pyproject.toml"),
        (
            ["mcp", "--transport", "streamable-http", "--host", "0.0.0.0"],
            1,
            "DEEPSEEK_SEARCH_MCP_TOKEN",
        ),
    ],
)
def test_an_error_is_one_line_that_says_what_to_do(vendor, arguments, status, advice):
    out, err = dsearch(*arguments, status=status)
    assert (out, err.count("\n"), vendor.requests) == ("", 1, [])
    assert advice in err


@pytest.mark.parametrize(
    ("module", "command", "extra"), [("typer", "doctor", "[cli]"), ("mcp", "mcp", "[mcp]")]
)
def test_a_missing_extra_is_named_in_one_line(module, command, extra):
    code = f"import sys; sys.modules['{module}'] = None; import deepseek_search_cli as c; c.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, command], capture_output=True, text=True, cwd=ROOT
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert extra in done.stderr


def test_help_does_not_import_the_core():
    command = [sys.executable, "-X", "importtime", *DSEARCH[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert "doctor" in done.stdout
    assert "deepseek_search_core" not in done.stderr


def test_web_text_injects_no_escapes_or_markup(vendor):
    body = results(hit(title=HOSTILE, snippet=HOSTILE)).body | page(HOSTILE, HOSTILE).body
    vendor.override = always(Reply(body=body))
    for command in ("search", "fetch"):
        for shown in (dsearch(command, "a.com")[0], dsearch(command, "a.com", "--json")[0]):
            assert not set(shown) & set("\x1b\x07\x9b\r")
        shown = in_a_terminal(command, "a.com")
        assert "[red]潮汐[/red]" in shown
        assert not any(escape in shown for escape in ("\x1b]", "\x1b[2J", "\x9b"))
    assert json.loads(dsearch("fetch", "a.com", "--json")[0])[0]["content"] == HOSTILE


def test_a_terminal_gets_styles_and_a_progress_bar(vendor):
    assert "\x1b[1m1. " in in_a_terminal("search", "tides", "--max-results", "1")
    assert "2/2" in in_a_terminal("fetch", "a.com", "b.com")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_of_urls_is_read_as_people_save_it(vendor, encoding):
    listed = (
        "# Reading list\r\n\r\n  https://a.com/潮#windows  \r\nb.com/x # later\r\n\t\r\nb.com/x"
    )
    out, err = dsearch("fetch", "-", "--json", stdin=listed.encode(encoding))
    assert [each["url"] for each in json.loads(out)] == [
        "https://a.com/潮#windows",
        "https://b.com/x",
    ]
    assert err == "2 fetched, 0 failed, $0.00150 spent.\n"


def test_a_failed_url_does_not_stop_the_others(vendor):
    vendor.add_page("https://a.com/", article(500, "The keeper retired in 1962.", 400))
    out, err = dsearch("fetch", "gone.com", "https://a.com/", "--focus", "keeper", status=1)
    assert "The keeper retired in 1962." in out
    assert len(out) < 2100
    assert "gone.com" in err


def test_long_urls_that_fail_are_each_reported_whole(vendor):
    vendor.override = always(Reply.error(404))
    asked = [f"https://a.com/{'x' * 200}/{number}" for number in range(2)]
    out, err = dsearch("fetch", *asked, "--json", status=1)
    assert [row["url"] for row in json.loads(out)] == asked
    assert "0 fetched, 2 failed" in err


def test_pages_that_were_paid_for_are_printed_when_the_balance_runs_out(vendor):
    vendor.script(page("Paid for"), Reply.error(404), Reply.error(402, delay=1))
    out, err = dsearch("fetch", "a.com", "gone.com", "b.com", "--json", status=1)
    assert [row.get("content") for row in json.loads(out)] == ["Paid for", None]
    assert all(words in err for words in ("gone.com", "$0.00075", "Top up"))


def test_each_page_gets_a_safe_file_of_its_own(vendor, tmp_path):
    paths = [
        "a/b",
        "a-b",
        "A/B",
        "../../up",
        "a/b?x=1",
        "潮",
        "汐",
        "x" * 900 + "1",
        "x" * 900 + "2",
    ]
    out, _ = dsearch(
        "fetch", *(f"https://a.com/{path}" for path in paths), "--out", tmp_path / "new"
    )
    files = list((tmp_path / "new").iterdir())
    assert len({file.name.lower() for file in files}) == len(paths)
    assert sorted(out.splitlines()) == sorted(map(str, files))
    assert {file.suffix for file in files} == {".md"}
    assert any("Source: https://a.com/潮\n" in file.read_text("utf-8") for file in files)


def test_a_table_is_fetched_once_into_a_folder(vendor, tmp_path):
    (table := tmp_path / "pages.csv").write_text("url,owner\na.com/1,Ann\nN/A,Bo\n")
    into = ["--out", tmp_path / "out"]
    first, err = dsearch("fetch", "--from", table, *into, status=1)
    assert err.startswith('dsearch: Row 3 of pages.csv: "N/A" is not a URL.\n')
    out, err = dsearch("fetch", "a.com/1", "-", *into, stdin=b"https://a.com/2,Home page,Ann")
    assert out.startswith(first)
    assert err == "1 fetched, 1 already written, 0 failed, $0.00075 spent.\n"
    dsearch("fetch", "a.com/1", "--refresh", *into)
    assert sent(vendor, "url") == ["https://a.com/1", "https://a.com/2", "https://a.com/1"]


def test_a_site_past_the_limit_is_refused(vendor, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_SEARCH_PRIVATE_HOSTS", "127.0.0.1")
    with Site() as site:
        site.serve("/llms.txt", "- [A](/a)\n- [B](/b)")
        address = site.url(host="127.0.0.1")
        assert (
            "more than 1 pages"
            in dsearch("fetch", "--site", address, "--max-pages", 1, status=1)[1]
        )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_pages_that_came_out_of_turn_are_kept_when_it_is_stopped(fast_vendor, tmp_path, stop):
    asked, slow = urls(4), Reply.error(404, delay=60)

    def answer(request):
        url = request.body["url"]
        if url == asked[0] or sent(fast_vendor, "url").count(url) > 1:
            return slow
        # Its retry shows that the other answers have had time to arrive.
        return Reply.error(503, delay=0.3) if url == asked[3] else None

    fast_vendor.override = answer
    with subprocess.Popen(
        [*DSEARCH, "fetch", *asked, "--json", "--out", tmp_path],
        stdout=subprocess.PIPE,
        cwd=ROOT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: len(fast_vendor.requests) == 5)
        process.send_signal(stop)
        rows = json.loads(process.stdout.read())
    assert sorted(row["url"] for row in rows) == asked[1:3]
    assert (process.returncode, len(list(tmp_path.iterdir()))) == (130, 2)


@pytest.mark.parametrize("how", ["closed pipe", "Ctrl-C"])
def test_a_closed_pipe_and_ctrl_c_end_quietly(vendor, how):
    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*DSEARCH, "fetch", *urls(300)], **pipes, cwd=ROOT, preexec_fn=hear_ctrl_c
    ) as process:
        wait_until(lambda: len(vendor.requests) > 2)
        process.stdout.close() if how == "closed pipe" else process.send_signal(signal.SIGINT)
        assert process.stderr.read() == b""
    assert process.returncode != 0
    assert len(vendor.requests) < 300


def test_doctor_shows_the_set_up_without_the_network_or_secrets(vendor, monkeypatch, tmp_path):
    monkeypatch.setenv("DEEPSEEK_SEARCH_CACHE_PATH", str(tmp_path / "cache.db"))
    dsearch("fetch", "a.com")
    monkeypatch.setenv(
        "DEEPSEEK_SEARCH_REDIS_URL",
        f"redis://ann:hunter2@127.0.0.1:{vendor.port}/0?password=hunter2",
    )
    monkeypatch.setenv("DEEPSEEK_SEARCH_FALLBACKS", "tavily,exa")
    monkeypatch.setenv("EXA_API_KEY", "hunter2")
    out, _ = dsearch("doctor")
    for words in (
        f"****{vendor.api_key[-4:]} (from DEEPSEEK_API_KEY)",
        "tavily, exa (from DEEPSEEK_SEARCH_FALLBACKS)",
        "100 (default)",
        "llama-index-core  0.",
        "cache.db: 0.",
        "--live checks it",
        "TAVILY_API_KEY is not set",
        "exa: configured",
    ):
        assert words in out
    assert "hunter2" not in out
    assert vendor.api_key not in out
    assert len(vendor.requests) == 1


def test_doctor_reports_every_problem_at_once(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", "https://gateway.example")
    monkeypatch.setenv("DEEPSEEK_SEARCH_FALLBACKS", "bing")
    monkeypatch.setenv("DEEPSEEK_SEARCH_TIMEOUT", "soon")
    monkeypatch.setenv("DEEPSEEK_SEARCH_MAX_SPEND", "1")
    out, err = dsearch("doctor", status=1)
    assert err.endswith("failed: api_key, base_url, timeout, fallbacks, variable.\n")
    assert "DEEPSEEK_SEARCH_MAX_SPEND is no setting" in out


def test_live_doctor_spends_nothing_while_a_cap_is_unreadable(vendor, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_SEARCH_MAX_SPEND_USD", "none at all")
    _, err = dsearch("doctor", "--live", status=1)
    assert err.endswith("failed: max_spend_usd, live.\n")
    assert vendor.requests == []


@pytest.mark.parametrize("broken", ["search", "fetch"])
def test_live_checks_are_judged_apart_with_no_cache_or_fallback(
    vendor, monkeypatch, tmp_path, broken
):
    monkeypatch.setenv("DEEPSEEK_SEARCH_CACHE_PATH", str(tmp_path / "cache.db"))
    monkeypatch.setenv("DEEPSEEK_SEARCH_FALLBACKS", "searxng")
    monkeypatch.setenv("SEARXNG_URL", vendor.base_url)
    out, _ = dsearch("doctor", "--live")
    assert all(words in out for words in ("10 results (", "$0.00150", "10.00 USD"))

    vendor.override = lambda request: Reply.error(503) if request.path.endswith(broken) else None
    out, err = dsearch("doctor", "--live", status=1)
    assert err == f"dsearch: these checks failed: live {broken}.\n"
    assert "$0.00075" in out
    assert len(vendor.requests) == 6


def test_live_doctor_checks_redis(vendor, redis_server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_SEARCH_REDIS_URL", redis_server.url)
    assert " reachable" in dsearch("doctor", "--live")[0]
    redis_server.stop()
    assert "unreachable" in dsearch("doctor", "--live")[0]
