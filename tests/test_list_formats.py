import gzip
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepseek_search_core import InvalidRequestError
from deepseek_search_core._lists.formats import read_list

A, B = "https://example.com/a", "https://example.com/b"
SITEMAP = f"""<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
<url><image:image><image:loc>{A}.png</image:loc></image:image><loc> {A} </loc></url>
<url><loc><![CDATA[{B}]]></loc><lastmod>2026-01-02</lastmod></url></urlset>"""
RSS = f"""<rss version="2.0"><channel><link>https://example.com/</link>
<item><title>A</title><link>{A}</link></item><item><guid>{B}</guid></item></channel></rss>"""
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom"><link href="https://example.com/"/>
<entry><link rel="edit" href="{A}/edit"/><link href="{A}"/></entry>
<entry><link rel="alternate" href="{B}"/></entry></feed>"""
LLMS = f"""# Harbour\n\n> Tides, and Node.js.\n\n![logo]({A}.png)\n\n## Docs
- [A, the first]({A}): notes\n- {B}\n- [Top](#top)\n\n```\ncurl {A}/api\n```"""


def read(content, name="list"):
    return read_list(content.encode() if isinstance(content, str) else content, name)


def found(content, name="list"):
    listed = read(content, name)
    assert not listed.failures
    return [entry.url for entry in listed.entries]


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"Reading list\n\n1. {A} -- the home page, see also {A}/x\n- <{B}> (later)\n",
        f"Home: {A}\nAbout us - {B}  # new\n",
        f"{A} the home page\n{B}\tAbout",
        f"{A}, {B}",
        f'["{A}", "{B}"]',
        f"{A},Home page,Ann\n{B},About,Bo\n",
        f"{A}\tHome\n{B}\tAbout\n",
        f'sep=;\nExport of 3 May;;\n\nTitle;URL;Owner\n"Home; too";{A};Ann\n;;\nA, b;{B};Bo\n',
        f"url\n{A}\n{B}\n".encode("utf-16"),
        f"image,url\n{A}.png,{A}\n{B}.png,{B}\n",
        f"name,page\nNode.js,{A}\nVue.io,{B}\n",
        f"url|owner\n{A}|Ann\n{B}|Bo\n",
        f"| Page | Owner |\n|:--|---|\n| {A} | Ann |\n|{B}|Bo|\n",
        f"Home | {A}\n{B} | About\n",
        f'url,owner\n"{A}\n{B}",Ann\n',
        f'url,owner\n{A} (old),Ann\n"{B} is new",Bo\n',
        f"网址，标题\n{A}，首页\n{B}（关于）\n",
        f"example.com/a\n# {A}/off\n[B]({B})\n\n- setup.py\n- Socket.IO\n",
        f"- [A]({A}#install)\n- {B}#usage",
        RSS.replace(A, f"{A}#v2"),
        SITEMAP,
        "\n" + SITEMAP,
        gzip.compress(SITEMAP.encode()),
        f'```json\n["{A}", "{B}"]\n```',
        RSS,
        RSS.replace("<title>A", "<title>Q&A&nbsp;&mdash; &odd; <![CDATA[&]]>"),
        ATOM.replace("<feed", '<feed xml:base="https://example.com/x/"')
        .replace(f'href="{A}"', 'xml:base="../" href="a"')
        .replace(f'href="{B}"', 'href="../b"'),
        "<!-- generated -->\n" + SITEMAP,
        SITEMAP.replace("UTF-8", "UTF-16").encode("utf-16"),
        f"url,meta.title\n{A},Home\n{B},About\n",
        f"page.url,meta.title\n{A},Home\n{B},About\n",
        f"# of users,page\n3,{A}\n# 4,{B}\n",
        f"url,notes\n{A},see [this]({A}/x)\n[B]({B}),\n",
        f"{A},see [this]({A}/x)\n{B},About us\n",
        f"# Docs, links, guides\n\n- [A]({A}): tides, waves\n- [B]({B})\n",
        ATOM,
        LLMS,
    ],
)
def test_each_format_gives_its_urls_and_nothing_else(content):
    assert found(content) == [A, B]


@pytest.mark.parametrize(
    "urls",
    [
        ["https://example.com/wiki/Paris,_Texas", "https://example.com/wiki/Rome,_Ohio"],
        ["https://example.com/@48.85,2.35", "https://example.com/@41.9,12.5"],
        ["https://example.com/?tags=a,b", "https://example.com/?tags=c,d"],
        [f"{A},b", f"{A};jsessionid=1", B],
        ["https://example.com/wiki/Tide_(sea)", "https://example.com/annual report.pdf"],
        [f"https://archive.example.com/2020/{A}", f"https://example.com/?to={B}"],
        ["https://example.com/item/你好，世界（电影）", "https://example.com/?fonts=a|b"],
        ["example.com", "例子.中国/潮", "example.com:8443/a.txt"],
    ],
)
def test_punctuation_inside_a_url_stays(urls):
    assert found("\n".join(urls)) == urls


@pytest.mark.parametrize(("name", "urls"), [("a.CSV.gz", [A]), ("a", [A]), ("a.md", [A, B])])
def test_a_suffix_decides_the_format_and_otherwise_the_content_does(name, urls):
    assert found(f"url, notes\n{A} , see [B]({B})\n", name) == urls


@pytest.mark.parametrize(
    ("encoding", "note"),
    [("cp1252", "Zoë’s café"), ("gbk", "关于我们的首页"), ("utf-8", "关于我们"), ("utf-16", "Zoë")],
)
def test_a_list_is_read_in_its_own_encoding(encoding, note):
    listed = read(f"url,notes\n{A},{note}\n{B},{note}\n".encode(encoding))
    assert [(it.url, it.metadata["notes"]) for it in listed.entries] == [(A, note), (B, note)]
    assert listed.whole


def test_utf_8_is_recognised_after_much_ascii():
    assert found(f"{A}\n" * 12_000 + f"{B}/é")[-1] == f"{B}/é"


@pytest.mark.parametrize(("encoding", "path"), [("iso-8859-2", "łódź"), ("gb2312", "潮")])
def test_xml_is_read_in_its_declared_encoding(encoding, path):
    content = SITEMAP.replace("UTF-8", encoding).replace(B, f"{B}/{path}").encode(encoding)
    assert (found(content), read(content).whole) == ([A, f"{B}/{path}"], True)


def test_ampersands_in_an_address_stay():
    url = f"{A}?x=1&copy=2&amp;y=3"
    content = RSS.replace(A, url).replace(B, f"<![CDATA[{B}?x&y]]>")
    assert found(content) == [f"{A}?x=1&copy=2&y=3", f"{B}?x&y"]


def test_markdown_does_not_cut_a_url_at_underscores():
    urls = [f"{A}/__init__.html", f"{A}/_b_/c", f"{B}/_d", f"{B}/__e", f"{B}/#/route"]
    assert found("**{}** and {}\n\n<{}> [x]({}) [y]({})".format(*urls), "list.md") == urls


@pytest.mark.parametrize(
    ("line", "whole"),
    [
        ("ASP.NET guide", True),
        ("setup.py", True),
        (f"{B}|About", False),
        ("example.com/b,About us,Bo", False),
        ("example.com,About us,Bo", False),
        ("htps://example.com/b", False),
    ],
)
def test_a_line_that_is_no_clear_url_is_not_sent(line, whole):
    listed = read(f"{A}\n{line}\n{A}/2\n")
    assert [entry.url for entry in listed.entries] == [A, f"{A}/2"]
    assert (list(listed.failures), listed.whole) == (["Line 2 of list"], whole)


def test_a_cell_that_is_not_a_url_is_called_that():
    listed = read(f"url,owner\nN/A,Cy\n{A},Ann\nurls.txt,Di\n", "pages.csv")
    assert [(entry.url, entry.metadata) for entry in listed.entries] == [(A, {"owner": "Ann"})]
    assert list(map(str, listed.failures.values())) == [
        'Row 2 of pages.csv: "N/A" is not a URL.',
        'Row 4 of pages.csv: "urls.txt" is not a URL.',
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04rest", "Excel"),
        (b"%PDF-1.7", "a PDF"),
        pytest.param(f"{A}\n" * 99 + "\0", "binary", id="zeroed"),
        ("<!DOCTYPE html><html><a href='https://example.com'>", "HTML"),
        ('{"urls": []}', "JSON"),
        ("<?xml version='1.0'?><opml/>", "not a sitemap"),
        (SITEMAP[:-20], "not well-formed"),
        (gzip.compress(SITEMAP.encode())[:-20], "damaged"),
        (f"<?xml version='1.0'?><!DOCTYPE x [<!ENTITY e '{A}'>]><urlset/>", "entities"),
        (f"old,new\n{A},{B}\n", 'no clear URL column.*"old", "new"'),
        (f"{A},Home\n{B},About\n", "may be a URL or a table's row"),
        (f'url,title\n{A},"Home\n{B},About\n', "never closed"),
        ("name,owner\nHome,Ann\n", "does not look like a list of URLs"),
        ("# nothing yet\n", "No URLs"),
        ("url,owner\n", "No URLs"),
        ("url,owner\nN/A,Ann\n", 'Row 2 of list: "N/A" is not a URL'),
    ],
)
def test_a_list_that_cannot_be_read_gets_one_message(content, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        read(content)


def test_a_list_is_bounded_after_unpacking():
    with pytest.raises(InvalidRequestError, match="over 50 MB"):
        read(gzip.compress(b"\n" * 2**20) * 51)


PIECES = [
    A,
    "https://[",
    "a.com",
    "url",
    "N/A",
    "[x](",
    ")",
    "<urlset>",
    "<url><loc>",
    "</loc></url>",
]


@given(
    st.lists(
        st.sampled_from([*PIECES, "</urlset>", "/", "//[", "//", *',;|\t"#- \r\n']), max_size=14
    )
)
def test_any_text_gives_urls_or_one_of_our_errors(pieces):
    with suppress(InvalidRequestError):
        listed = read_list("".join(pieces).encode(), "list", "https://example.com/")
        assert all("." in entry.url or "://" in entry.url for entry in listed.entries)
