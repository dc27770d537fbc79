"""What the `local` provider keeps of a page, leaves out, and refuses."""

import socket
import threading

import pytest

import deepseek_search_core as core
from deepseek_search_core._local import manners

from .local_site import Site, resolve_to_loopback
from .test_local import OTHER, PRIVATE, PROSE, local

MENU = "<a href=/one>First page</a> <a href=/two>Second page</a>"
NEWS = '<script type="application/ld+json">{"@type": "NewsArticle"}</script>'
ARTICLE = '<meta property="og:type" content="article">'


@pytest.fixture
def site(monkeypatch):
    resolve_to_loopback(monkeypatch, OTHER, PRIVATE)
    manners.manners().__init__()  # ports and names are used again
    with Site() as server:
        yield server


@pytest.fixture
def read(site):
    def read(html):
        return local().fetch(site.serve("/docs/a", html)).content.replace(site.url(""), "SITE")

    return read


@pytest.mark.parametrize("frame", ["<main>{}</main>", "<div role=main>{}</div>", "<div>{}</div>"])
def test_a_manual_keeps_every_section_whatever_its_name(read, frame):
    names = ["cookies", "comments", "navigation", "footer", "sidebar", "search", "menu"]
    sections = (f"<div id={n}><h2>{n}</h2><p>Default: None</p><p>{PROSE}</p></div>" for n in names)
    html = f"""<title>Site</title><div>{MENU}</div><nav>Go to {MENU}</nav>
        {frame.format(f"<h1>Settings</h1><ul class=breadcrumbs>{MENU}</ul>{''.join(sections)}")}
        <div class=sidebar><h3>See</h3>{MENU}</div><footer>Copyright the office</footer>"""
    kept = [f"## {name}\n\nDefault: None\n\n{PROSE}" for name in names]
    assert read(html) == "\n\n".join(["# Settings", *kept])


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<p>Set <a href=b title=T><code>x</code></a> on.</p>", "Set [`x`](SITE/docs/b) on."),
        ("<base href=/v2/><p><a href=b>B</a></p>", "[B](SITE/v2/b)"),
        ("<p><a href=#add><code>#</code></a></p>", "[`#`](SITE/docs/a#add)"),
        ("<p><a href='javascript:go()'>Go</a></p>", "Go"),
        ("<h2>Use<a href=#use title=Permalink>¶</a></h2>", "## Use"),
        ("<h2><a href=#use>Use</a></h2>", "## Use"),
        ("<a href=#use><h2>Use</h2></a>", "## Use"),
        ("<details><summary><h2>Use</h2></summary>Yes</details>", "## Use\n\nYes"),
        ("<p>2<sup>32</sup></p>", "2<sup>32</sup>"),
        ("<p>A<img src='data:image/png;base64,AAAA'><svg><text>B</text></svg></p>", "A"),
        ("<p>A<script>b()</script><button>Copy</button><noscript>C</noscript></p>", "A"),
        ("<p>A<i hidden>B</i><i style='display: none'>C</i><i aria-hidden=true>D</i></p>", "A"),
        ("<div role=tabpanel hidden>Closed tab</div>", "Closed tab"),
        ("<details><summary>Q</summary><div style='display:none'><p>A</div></details>", "Q\n\nA"),
        ("<div><button aria-expanded=false>Q</button></div><div hidden><p>A</div>", "Q\n\nA"),
        ("<p>Click <button>Save</button> now.</p>", "Click Save now."),
        ("<aside>A note.</aside>", "A note."),
        ("<table><tr><th>A<th>B<tr><td>1<td>2</table>", "| A | B |\n| --- | --- |\n| 1 | 2 |"),
        ("<table><tr><td><h2>A</h2><td><pre>b\n c</pre></table>", "## A\n\n```\nb\n c\n```"),
        ("<table><tr><td><pre>1\n2</pre><td><pre>b\nc</pre></table>", "```\nb\nc\n```"),
        ("<ul><li><ul><li><pre>a</pre><h3>B</h3></ul></ul>", "```\na\n```\n\n### B"),
        ("<blockquote><pre>a\n\tb</pre></blockquote>", "```\na\n\tb\n```"),
        ("<div class=highlight-c><div><pre>  a</pre></div></div>", "```c\n  a\n```"),
        ("<pre data-language=go>a<sup>2</sup>_*b*</pre>", "```go\na2_*b*\n```"),
        ("<pre><code>a</code><code>b</code></pre>", "```\na\nb\n```"),
    ],
)
def test_the_main_text_is_converted_as_it_stands(read, html, markdown):
    assert read(f"<main><p>{PROSE}</p>{html}<p>End.</p></main>") == f"{PROSE}\n\n{markdown}\n\nEnd."


@pytest.mark.parametrize(
    "frame",
    [
        "<p>Start.</p></body></html>{}",
        "<nav>Home{}",
        "<main>Start.</main><div>{}</div>",
        f"<main>{PROSE * 20}</main><main>{{}}</main>",
        "<div hidden><h1>Start</h1>{}</div><p>Loading.</p>",
        "<p>Loading.</p><noscript>{}</noscript>",
        "<dl>" + "<dt>Term" * 300 + "<dd>{}",
        "<blockquote>" * 200 + "{}",
        "<ul><li>" * 100 + "{}",
        "<b><i>" * 100 + "{}",
        "<table><tr><td>" * 60 + "{}",
        "<table><tr>" + "<td>x" * 2000 + "<tr><td>y" * 2000 + "<td>{}",
    ],
    ids=lambda frame: frame[:20],
)
def test_odd_markup_loses_no_text(read, frame):
    text = read(frame.format("".join(f"<p>{PROSE} {number}.</p>" for number in range(20))))
    assert all(f"{PROSE} {number}." in text for number in range(20))


@pytest.mark.parametrize(
    ("claim", "heading", "is_post"),
    [
        (NEWS, "<h2 id=a>Tides</h2>", True),
        (ARTICLE, "<h2>Tides</h2>", True),
        (NEWS, "<h2>Tides<a href=#a>#</a></h2>", False),
        (ARTICLE, "<h2 id=a>Tides</h2>", False),
        (ARTICLE, "<pre>tides</pre>", False),
        ("", "<h2>Tides</h2>", False),
    ],
)
def test_only_news_and_blog_posts_lose_their_comments(read, claim, heading, is_post):
    comments = "<div id=comments><p>What a fine piece this is.</p></div>"
    text = read(f"{claim}<main><article>{heading}<p>{PROSE * 5}</p></article>{comments}</main>")
    assert PROSE in text
    assert ("fine piece" not in text) == is_post


@pytest.mark.parametrize("claim", ["", NEWS, f"<!--{' ' * 500_000}-->"], ids=["", "news", "long"])
@pytest.mark.parametrize(
    ("html", "reason"),
    [
        ("<div><p>Text." * 600, "nested over 255 deep"),
        ("<p>Text.</i></p>" * 300 + "<div><p>Text." * 600, "nested over 255 deep"),
        ("<table>" + ("<tr>" + "<td colspan=100 rowspan=100>x" * 30) * 50, "over 100,000 cells"),
    ],
    ids=["deep", "deep after other faults", "spans"],
)
def test_a_page_that_would_be_cut_short_or_explode_is_refused(read, claim, html, reason):
    with pytest.raises(core.PageUnavailableError, match=reason):
        read(claim + html)


def refresh(content):
    return f'<meta http-equiv="Refresh" content="{content}"><p>Caf\xe9.</p>'.encode("latin-1")


def test_a_meta_refresh_is_a_redirect_under_the_same_rules(site):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /drafts", "text/plain")
    site.serve("/v2/new", "<p><a href=next>Next</a></p>")
    page = local().fetch(site.serve("/old", refresh("3; URL='v2/new'")))
    assert page.content == f"[Next]({site.url('/v2/next')})"

    site.serve("/back", refresh("0;url=/old"))
    refused = {"/drafts": "forbids", site.url("/", OTHER): "not public", "/back": "10 times"}
    for target, reason in refused.items():
        with pytest.raises(core.DeepSeekSearchError, match=reason):
            local().fetch(site.serve("/old", refresh(f"0;url={target}")))
    assert not {"/drafts", "/"} & set(site.paths)
    with pytest.raises(core.PageUnavailableError) as caught:
        local().fetch(site.serve("/old", refresh("0;url=/gone")))
    assert caught.value.status == 404


@pytest.mark.parametrize(
    "body",
    [
        *map(refresh, ["5", "0;url=/a#top", "900;url=/out", "0;url=app:open", "0;url=http://["]),
        b"<noscript><meta http-equiv=refresh content='0;url=/out'></noscript><p>Cafe.</p>",
    ],
)
def test_other_refreshes_leave_the_page_as_it_is(site, body):
    assert local().fetch(site.serve("/a", body)).content.startswith("Caf")
    assert site.paths == ["/robots.txt", "/a"]


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\x05\xff"])
def test_a_socks_proxys_failure_is_one_of_our_errors(site, monkeypatch, reply):
    def answer():
        with proxy.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as proxy:
        threading.Thread(target=answer, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.getsockname()[1]}")
        with pytest.raises(core.PageUnavailableError, match="connection failed"):
            local().fetch(site.url("/a"))
