"""The commands and their flags."""

import re
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from ._terminal import complain, require, say

app = typer.Typer(
    help="DeepSeek's Search and Fetch API from the command line. Set DEEPSEEK_API_KEY first.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

BaseUrl = Annotated[str | None, Option(help="An https gateway to use in place of DeepSeek.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Refresh = Annotated[bool, Option("--refresh", help="Go past the cache.")]
Included = Annotated[
    list[str] | None,
    Option(
        "--include-domains", metavar="DOMAIN", help="Only these domains. Repeat it, or use commas."
    ),
]
Excluded = Annotated[
    list[str] | None, Option("--exclude-domains", metavar="DOMAIN", help="Not these domains.")
]


# No short flags, and unknown ones are words: so `-site:x` and `-word` need no quoting.
@app.command(context_settings={"ignore_unknown_options": True})
def search(
    context: typer.Context,
    query: Annotated[list[str], Argument(help="Words and operators, such as -site:example.com.")],
    focus: Annotated[str, Option(help="Read the hits, and show the passages about this.")] = "",
    more_queries: Annotated[
        list[str] | None, Option(metavar="QUERY", help="One more search. Up to four times.")
    ] = None,
    max_chars: Annotated[int, Option(help="The most that --focus keeps in all.")] = 8000,
    max_results: Annotated[int, Option(help="From 1 to 50.")] = 10,
    need_content: Annotated[bool, Option("--need-content", help="Add each page's text.")] = False,
    include_domains: Included = None,
    exclude_domains: Excluded = None,
    after: Annotated[str | None, Option(help="Published on or after this day.")] = None,
    before: Annotated[str | None, Option(help="Published before this day.")] = None,
    max_age_days: Annotated[int | None, Option(help="Published in the last N days.")] = None,
    languages: Annotated[str | None, Option(help="A hint, such as en,zh.")] = None,
    min_score: Annotated[float | None, Option(help="From 0 to 3; 1.5 is good.")] = None,
    min_authority: Annotated[int | None, Option(help="From 0 to 4; 3 is authoritative.")] = None,
    ori_question: Annotated[str | None, Option(help="The question behind the query.")] = None,
    localization: Annotated[str | None, Option(help="An IP address to localise for.")] = None,
    long_query: Annotated[
        Literal["condense", "error"], Option(help="For a query over 128 characters.")
    ] = "condense",
    sort: Annotated[Literal["relevance", "date"], Option(help="The order.")] = "relevance",
    refresh: Refresh = False,
    json: Json = False,
    base_url: BaseUrl = None,
) -> None:
    """Search the web."""
    flags = [word for word in query if re.fullmatch(r"--\S+|-h", word)]
    if flags and "--" not in sys.argv:
        raise typer.BadParameter(f"no such option {flags[0]}. To search for it, put -- before it")
    import asyncio

    from deepseek_search_core.components import SearchTool

    from ._search import show_results

    options = _options(context, "query", "focus", "more_queries", "max_chars", "refresh", "json")
    tool = SearchTool(max_chars=max_chars if focus else sys.maxsize, **options)
    asked = {"query": " ".join(query), "more_queries": more_queries, "focus": focus}
    # People type the vendor's syntax here, in which `-word` excludes.
    reply = asyncio.run(tool.acall(asked, plain_question=False, refresh=refresh))
    show_results(reply, focused=bool(focus), json=json)


@app.command()
def fetch(
    urls: Annotated[
        list[str] | None, Argument(help="URLs, or - for a list on standard input.")
    ] = None,
    files: Annotated[
        list[str] | None,
        Option("--from", metavar="FILE", help="A list: text, CSV, Markdown, a sitemap or a feed."),
    ] = None,
    site: Annotated[str | None, Option(help="Every listed page under this host and path.")] = None,
    max_pages: Annotated[int, Option(min=1, help="Refuse a site with more pages.")] = 10_000,
    focus: Annotated[str | None, Option(help="Keep only the passages about this.")] = None,
    max_chars: Annotated[int, Option(min=1, help="The most that --focus keeps of a page.")] = 2000,
    out: Annotated[Path | None, Option(help="Write one Markdown file a page here.")] = None,
    refresh: Annotated[
        bool, Option("--refresh", help="Go past the cache, and write pages in --out again.")
    ] = False,
    json: Json = False,
    base_url: BaseUrl = None,
) -> None:
    """Get the text of pages. Exits with 1 if any fails."""
    from deepseek_search_core import DeepSeekSearchClient

    from ._fetch import Fetch

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    job = Fetch(DeepSeekSearchClient(base_url=base_url), focus, max_chars, out, refresh, json)
    if not job.run(job.listed(urls or [], files or [], site, max_pages)):
        raise typer.Exit(1)


@app.command()
def doctor(
    live: Annotated[bool, Option("--live", help="Make one paid search and one fetch.")] = False,
    base_url: BaseUrl = None,
) -> None:
    """Check the set-up. Uses no network without --live."""
    from ._doctor import diagnose

    failed = []
    for finding in diagnose(base_url, live=live):
        mark, style = ("", "") if finding.ok else ("FAILED: ", "red")
        say(f"{finding.name:<18}{mark}{finding.text}", style)
        failed += [] if finding.ok else [finding.name]
    if failed:
        complain(f"these checks failed: {', '.join(failed)}.")
        raise typer.Exit(1)


@app.command()
def mcp(
    context: typer.Context,
    transport: Literal["stdio", "streamable-http"] = "stdio",
    host: Annotated[str, Option(help="Anything but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    token: Annotated[
        str | None,
        Option(envvar="DEEPSEEK_SEARCH_MCP_TOKEN", help="The bearer token that clients must send."),
    ] = None,
    include_domains: Included = None,
    exclude_domains: Excluded = None,
    max_results: Annotated[int, Option(help="Results a search gives by default.")] = 5,
    max_chars: Annotated[int, Option(help="The most text that one call gives.")] = 8000,
    text_only: Annotated[
        bool,
        Option("--text-only", help="No structured content, for hosts that show the model both."),
    ] = False,
    base_url: BaseUrl = None,
) -> None:
    """Serve the search and fetch tools to an MCP host."""
    require("mcp", "mcp")
    from deepseek_search_core.components import Toolkit

    from ._mcp_server import SearchServer, serve_http

    tools = Toolkit(**_options(context, "transport", "host", "port", "token", "text_only"))
    if transport == "stdio":
        # The SDK's thread that reads standard input would otherwise outlive a Ctrl-C.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        SearchServer(tools, text_only=text_only).run("stdio")
    else:
        serve_http(SearchServer(tools, text_only=text_only), host, port, token)


def _options(context: typer.Context, *own: str) -> dict[str, Any]:
    """The flags other than the command's `own`, which are named as the core's options are."""
    options = {name: value for name, value in context.params.items() if name not in own}
    for name in ("include_domains", "exclude_domains"):
        options[name] = ",".join(options[name]) if options[name] else None
    return options
