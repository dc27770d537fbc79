"""Which URLs are fetched, and what comes back."""

import socket
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepseek_search_core import InvalidRequestError, Page, PageUnavailableError

from .support import page, sent

texts = st.text(
    st.characters(codec="utf-8", exclude_characters="\0")
    | st.sampled_from(string.punctuation + "\\\\\\")
)


def fetched(vendor, content, *, escaped):
    vendor.escape_pages = escaped
    vendor.add_page("https://example.com/", content)
    return vendor.client(cache_ttl=0).fetch("https://example.com/").content


@given(texts.filter(str.strip))
def test_any_text_survives_escaping(fast_vendor, text):
    assert fetched(fast_vendor, text, escaped=True) == text


@given(texts, st.sampled_from(string.punctuation), texts)
def test_text_with_a_bare_punctuation_mark_is_left_alone(fast_vendor, before, mark, after):
    text = f"{before} {mark} {after}"
    assert fetched(fast_vendor, text, escaped=False) == text


@pytest.mark.parametrize("escaped", [False, True])
@pytest.mark.parametrize("text", [r"\d+\.\d+", r"C:\_tmp", r"$\{x\} \\ \frac{1}{2}\,\%$", "a\\"])
def test_backslashes_that_belong_to_the_page_stay(vendor, text, escaped):
    assert fetched(vendor, text, escaped=escaped) == text


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("example.com/doc", "https://example.com/doc"),
        ("example.com:8443/doc", "https://example.com:8443/doc"),
        ("//example.com/doc", "https://example.com/doc"),
        ("\ufeff <http://example.com/a b> \r\n", "http://example.com/a%20b"),
        ("https://例え.jp/潮#1", "https://例え.jp/潮"),
    ],
)
def test_urls_are_taken_as_people_type_them(vendor, client, typed, address):
    assert client.fetch(typed).url == address
    assert sent(vendor, "url") == [address]


PRIVATE = [
    *("localhost", "localhost:8080/a", "http://intranet/", "printer.local", "db.internal."),
    *("http://127.0.0.1/", "http://10.0.0.1/", "192.168.1.1", "http://100.64.0.1/"),
    *("http://[::1]/", "http://[::ffff:10.0.0.1]/", "http://[fe80::1]/"),
    *("http://2130706433/", "http://0x7f.1/", "http://127.1/", "http://１２７。０。０。１/"),
]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        *((url, "private") for url in PRIVATE),
        ("ftp://example.com/", "only http"),
        ("file:///tmp/notes.txt", "only http"),
        ("javascript:alert(1)", "only http"),
        ("https://ann:hunter2@example.com/", "password"),
        ("https://example.com/" + "a" * 8192, "8,192"),
        ("https://example.com:port/", "valid host"),
        ("https://a.com\\.b.com/", "valid host"),
        ("not a url", "valid host"),
        ("", "valid host"),
    ],
)
def test_unfit_urls_are_refused_with_no_request_or_look_up(vendor, client, monkeypatch, url, cause):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("looked up a name"))
    with pytest.raises(InvalidRequestError, match=cause) as caught:
        client.fetch(url)
    assert vendor.requests == []
    assert "hunter2" not in str(caught.value)
    assert len(str(caught.value)) < 300


def test_fetch_many_gives_a_page_or_an_error_for_each_url_in_order(vendor):
    vendor.add_page("https://a.com/", "Page A")
    vendor.add_page("https://b.com/", "Page B")
    asked = ["https://b.com/", "https://gone.com/", "", "https://a.com/", "https://b.com/"]
    outcomes = vendor.client(cache_ttl=0).fetch_many(iter(asked))
    assert list(map(type, outcomes)) == [
        Page,
        PageUnavailableError,
        InvalidRequestError,
        Page,
        Page,
    ]
    assert [outcomes[n].content for n in (0, 3, 4)] == ["Page B", "Page A", "Page B"]
    assert len(vendor.requests) == 3


def test_an_empty_page_is_unavailable_and_free(vendor, client):
    vendor.script(page(" \n"))
    with pytest.raises(PageUnavailableError, match="no text"):
        client.fetch("example.com")
    assert client.usage.billed_requests == 0


def test_one_page_under_several_spellings_is_paid_for_once(vendor, client):
    same = ["https://a.com/x", "https://A.com/x?utm_source=feed", "https://a.com/x#install"]
    assert [client.fetch(url).url for url in same] == same
    assert len(vendor.requests) == 1
    client.fetch("https://a.com/x#/route")
    assert len(vendor.requests) == 2
