"""What a sync removes when a list changes, and what it keeps when the list is damaged."""

import pytest
from langchain_core.embeddings import FakeEmbeddings
from langchain_core.vectorstores import InMemoryVectorStore

from langchain_deepseek_search import DeepSeekSearchLoader
from llama_index_deepseek_search import DeepSeekSearchReader

from .support import urls

A, B, C = PAGES = urls(3)
SITEMAP = f"<urlset><url><loc>{A}</loc></url><url><loc>{B}</loc></url>{{}}</urlset>"


@pytest.fixture
def sync(vendor, tmp_path):
    """Syncs a store that already has the three pages."""

    def sync(content, name="list", **options):
        (file := tmp_path / name).write_bytes(content.encode("cp1252"))
        loader = DeepSeekSearchLoader(url_file=file, **options)
        return loader.sync(store, state=tmp_path / "state.db")

    store = InMemoryVectorStore(FakeEmbeddings(size=2))
    assert sync("\n".join(PAGES)).added == PAGES
    return sync


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"url\n{A}\n{B}\n#REF!"),
        ("a.csv", f"#REF!\n{A}\n{B}"),
        ("a.csv", f"{A}\n{B}\n# {C}"),
        ("list", f"url\n{A}\n{B}\n#N/A"),
        ("list", f"#BEZUG!\n{A}\n{B}"),
        ("list", f"{A}\n{B}\nhttps:/example.com/c"),
        ("list", f'["{A}", "{B}", "#VALUE!"]'),
        ("list", f"#REF!,Cy\n{A},Ann Li\n{B},Bo"),
        ("list", f"url,owner\n{A},Ann\n{B},Bo\nErr:502,Cy"),
        ("list", f"url,owner\n{A},Ann\n{B},Bo\n/c,Cy"),
        ("list", f"url,owner\n{A},Ann\n{B},Bo\n,{C}"),
        ("list", f"url,owner\n{A},Ann\n{B},Bo\n# {C},Cy"),
        ("list", f'url,owner\n{A},Ann\n{B},"Bo\n{C},Cy"'),
        ("list", f"url,owner\n{A},Ann\n{B},Zoë\n{A}/café,Cy"),
        ("a.md", f"[A]({A}) [B]({B}) [C](htps://example.com/c)"),
        ("a.md", f"[A]({A}) [B]({B})\n```\n[C]({C})"),
        ("a.md", f"[A]({A}) [B]({B})\n~~~\n\n[C]({C})\n"),
        ("a.md", f"[A]({A})\n```sh\nls\n\n[C]({C})\n```sh\nls\n```\n[B]({B})"),
        ("list", SITEMAP.format("<url/>")),
        ("list", SITEMAP.format("<url><loc>None</loc></url>")),
        ("list", SITEMAP.format("<url><loc>https://[</loc></url>")),
    ],
)
def test_a_damaged_list_removes_nothing_and_says_where(sync, name, content):
    report = sync(content, name)
    assert not report.removed
    assert [name in place for place in report.failures] == [True]


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}\n# {C}\n#TODO",
        f"url,owner\n{A},Zoë\n{B},Bo",
        f"[A]({A})\n\n<!--\n\n[C]({C})\n\n-->\n[B]({B})",
        f"[A]({A}) [B]({B})\n```\n```\n````\n```\n{C}\n```\n````",
        f"url,owner,day\n{A},Ann,\n{B},Bo,\n,Cy,1/2/2026",
    ],
)
def test_a_page_that_was_taken_off_a_list_is_removed(sync, content):
    assert sync(content).removed == [C]


@pytest.mark.parametrize(
    "rest", [f"<details>\n- [C]({C})\n</details>", f"<!--\n[C]({C})", f'<p><a href="{C}">C</a></p>']
)
def test_html_in_markdown_hides_no_link(sync, rest):
    assert sync(f"[A]({A}) [B]({B})\n\n{rest}", "a.md").unchanged == PAGES


def test_a_table_has_no_comment_rows(sync):
    report = sync(f"name,url\nHome,{A}\nAbout,{B}\n# of users,{C}")
    assert (report.removed, report.failures) == ([], {})


def test_a_page_that_a_pattern_leaves_out_is_removed(sync):
    assert sync("\n".join(PAGES), exclude_urls=C).removed == [C]


def test_a_saved_reader_keeps_its_patterns(vendor):
    reader = DeepSeekSearchReader(url_file=b"example.com/a\nexample.com/b", exclude_urls="https*a")
    assert list(reader.list_urls()) == ["example.com/b"]
    saved = DeepSeekSearchReader(site="example.com", include_urls="*/a").to_json()
    assert DeepSeekSearchReader.from_json(saved).include_urls == ["*/a"]
