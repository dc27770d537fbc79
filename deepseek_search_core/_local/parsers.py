"""HTML and PDF to text. This file also runs as a script, so it imports nothing of ours."""

import contextlib
import json
import re
import sys
import uuid
import warnings
from typing import Any
from urllib.parse import urljoin

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from lxml import etree  # type: ignore[import-untyped]

MAX_PDF_PAGES = 2000
MAX_TEXT_CHARS = 10_000_000
MAX_MEMORY_BYTES = 2 * 1024**3
MAX_SPANNED_CELLS = 100_000

_HEADING = "*[self::h1 or self::h2 or self::h3 or self::h4 or self::h5 or self::h6]"
_LINKED_HEADINGS = f"//a[starts-with(@href, '#')][@href != '#'][{_HEADING} or ancestor::{_HEADING}]"
_MAIN = "*[self::main or @role='main']"
_NOT_TEXT = ("script", "style", "template", "dialog", "img", "svg", "iframe", "video", "select")
# Closed tabs and folded parts are text, as are their labels and a button named in a sentence.
_HIDDEN = """//button[not(@aria-expanded or @role='tab')][
    not(parent::p and following-sibling::text()[normalize-space()])] | //*[not(@role='tabpanel')][
    @hidden != 'until-found' or @aria-hidden='true' or contains(@class, 'sr-only')
    or contains(translate(@style, ' ', ''), 'display:none')][not((.//p or .//pre) and (
    parent::details or preceding-sibling::*[1]/descendant-or-self::*/@aria-expanded))]"""
_LINE_NUMBERS = """//pre//*[contains(@class, 'lineno')] | //td[following-sibling::*[1]//pre]
    //pre[not(normalize-space(translate(., '0123456789', '')))]"""
_PERMALINK = re.compile(r"[\s#¶§◆⚓🔗\u200b\ue000-\uf8ff]*")
_LANGUAGE = re.compile(r"(?<!\S)(?:lang|language|highlight)-(?!default|none)([\w+#-]{1,20})")


class Unreadable(Exception):
    """Its text says why, to follow "Could not fetch URL: "."""


def parse_html(html: str, url: str) -> tuple[str, str]:
    """The title, and the main text as Markdown with its code blocks, tables and links."""
    # trafilatura's downloader, which is not used, warns of this when it is imported.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura

    # Browsers read on after these end tags, and lxml does not. trafilatura needs the start tag.
    html = "<html>" + re.sub(r"(?i)</(?:body|html)\s*>", "", html)
    html = re.sub(r"(?i)(?=<dt[\s>])", "</dt>", html)  # lxml would nest each in the one before
    _check_size(html)
    if (tree := trafilatura.load_html(html)) is None:
        return "", ""
    title, is_post = tree.findtext(".//head/title") or "", _is_post(tree)
    with contextlib.suppress(ValueError):
        url = urljoin(url, tree.xpath("string(//base/@href)")[:2000])
    _tidy(tree)
    # Both libraries reflow or indent code, so they are given a mark for each block.
    mark, blocks = uuid.uuid4().hex, []
    for pre in tree.xpath("//pre[not(ancestor::pre)]"):
        blocks.append(_fenced(pre))
        pre.clear(keep_tail=True)
        # The length matters, as the main text is found partly by how much there is of it.
        pre.tag, pre.text = "p", f"{mark}{len(blocks) - 1}".ljust(len(blocks[-1]), "x") + "z"
    # If nothing else is there, trafilatura gives the notice that the page needs JavaScript.
    text = (not is_post and _markdown(_content(tree), base_url=url)) or trafilatura.extract(
        tree, url=url, output_format="markdown", include_links=True, include_comments=False
    )
    # The stretches of text alternate with the numbers of the blocks between them.
    pieces = re.split(rf"(?m)(?:^[ >]+)?{mark}(\d+)x*z", text or "")
    parts = (blocks[int(each)] if at % 2 else each.strip() for at, each in enumerate(pieces))
    return title, "\n\n".join(part for part in parts if part.strip("> \n"))


def _check_size(html: str) -> None:
    """trafilatura's parser stops at the same limits as this one, but does not tell."""
    parser = etree.HTMLParser(encoding="utf-8")
    tree = etree.fromstring(html.encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():
        raise Unreadable("its HTML is nested over 255 deep, or has a single part of over 10 MB")
    cells = tree.xpath("//*[@colspan or @rowspan]")
    if sum(_span(cell, "colspan") * _span(cell, "rowspan") for cell in cells) > MAX_SPANNED_CELLS:
        raise Unreadable(f"its tables' spans cover over {MAX_SPANNED_CELLS:,} cells")


def _span(cell: Any, name: str) -> int:
    return int(found[0]) if (found := re.search(r"[1-9]\d{0,5}", cell.get(name, ""))) else 1


def _is_post(tree: Any) -> bool:
    """Whether the page says that it is news or a blog post, and has no sign of a manual."""
    kinds = " ".join(tree.xpath("//script[@type='application/ld+json']/text() | //@itemtype"))
    if re.search(r"(NewsArticle|BlogPosting)\b", kinds):
        return not tree.xpath(_LINKED_HEADINGS)
    # Many manuals call themselves articles too.
    is_article = tree.xpath("//meta[@property='og:type'][@content='article']")
    return bool(is_article) and not tree.xpath(f"//pre | //h2[@id] | {_LINKED_HEADINGS}")


def _tidy(tree: Any) -> None:
    """Remove what is not shown as text, and recast what Markdown cannot hold."""
    # Some pages are hidden whole until a script has run.
    whole = tree.xpath("body | //main/ancestor::* | self::*[count(//h1)=1]//h1/ancestor::*")
    _drop(tree, {*tree.iter(*_NOT_TEXT), *tree.xpath(f"{_HIDDEN} | {_LINE_NUMBERS}")} - {*whole})
    links = tree.xpath("//a[@href][not(code or parent::code or ancestor::pre)]")
    _drop(tree, {link for link in links if _PERMALINK.fullmatch(link.text_content())})
    # A table's cell is one line, and a list's indents would turn headings into code.
    for box in tree.xpath(f"//table[.//pre or .//table] | (//table | //ul)[.//{_HEADING}]"):
        for part in box.xpath(". | li | caption | *[tr] | (. | *)/tr | (. | *)/tr/*"):
            part.tag = "div"
    for part in tree.xpath("//summary | //noscript[string-length(normalize-space()) > 1000]"):
        part.tag = "div"
    no_link = "not(@href) or starts-with(@href, 'javascript:') or starts-with(@href, 'data:')"
    for link in tree.xpath(f"{_LINKED_HEADINGS} | //a[{no_link} or .//pre]"):
        link.tag = "span"
    etree.strip_attributes(tree, "title")


def _content(tree: Any) -> Any:
    """The element that holds the main text, without the navigation in it."""
    mains = tree.xpath(f"//{_MAIN}[not(ancestor::{_MAIN})]")
    root = mains[0] if len(mains) == 1 and _prose(mains[0]) > _prose(tree) / 4 else tree
    above_title = set(tree.xpath("(//h1)[1]/preceding::*") if root is tree else ())
    boxes = root.iter("nav", "aside", "header", "footer", "div", "table", "ul", "li", "address")
    found = [box for box in boxes if _is_furniture(box, root is tree, box in above_title)]
    half = _prose(root) / 2  # an unclosed <nav> may hold the whole page
    _drop(root, {box for box in found if _prose(box) <= half})
    return root


def _is_furniture(box: Any, outside_main: bool, above_title: bool) -> bool:
    """A name alone does not decide, since a manual may have a section on menus or footers."""
    if (role := box.get("role", box.tag)) in ("nav", "navigation", "search", "dialog"):
        return True
    names = f"{role} {box.get('class')} {box.get('id') if outside_main else ''}".lower()
    at_edge = outside_main and re.search("nav(?!a)|footer|contentinfo", names)
    if at_edge and _prose(box) < 500 and not box.xpath(f".//{_HEADING} | ancestor::blockquote"):
        return True
    is_named = re.search("nav(?!a)|menu|sidebar|breadcrumb|aside|footer|banner", names)
    is_on_top = above_title or (outside_main and "header" in names)
    is_suspect = bool(is_named or is_on_top) and box.find(".//h1") is None
    return is_suspect and _prose(box) < len("".join(box.text_content().split())) / 2


def _prose(element: Any) -> int:
    """How many of its characters are outside links, white space aside."""
    linked = "".join(link.text_content() for link in element.iter("a"))
    return len("".join(element.text_content().split())) - len("".join(linked.split()))


def _drop(root: Any, elements: set[Any]) -> None:
    for element in elements:
        element.tag = "dropped"
    etree.strip_elements(root, "dropped", with_tail=False)


def _fenced(pre: Any) -> str:
    # Some sites put a block's variants, such as one for each language, side by side.
    for variant in pre.xpath("code[following-sibling::node()[1][self::code]]"):
        variant.tail = "\n"
    classes = " ".join(reversed(pre.xpath("(../.. | .. | . | code)/@class")))
    declared = pre.xpath("string((. | code)/@*[starts-with(name(), 'data-lang')])")
    named = _LANGUAGE.search(f"lang-{declared} {classes}")
    return pre.text_content().strip() and _markdown(pre, code_language=named[1] if named else "")


def _markdown(element: Any, **options: Any) -> str:
    """Past its own limits on nesting, the converter drops the formatting and keeps the text."""
    html = etree.tostring(element, method="html", encoding="unicode", with_tail=False)
    options |= {"compact_tables": True, "sub_symbol": "<sub>", "sup_symbol": "<sup>"}
    # What should go has gone, so the converter is to leave nothing out.
    options |= {"hidden_content": "reachable", "preprocessing": PreprocessingOptions(enabled=False)}
    result = convert(html, ConversionOptions(extract_metadata=False, **options))
    return (result.content or "").strip()


def parse_pdf(data: bytes) -> tuple[str, str]:
    import pypdfium2 as pdfium  # type: ignore[import-untyped]

    pages, chars = [], 0
    try:
        document = pdfium.PdfDocument(data)
        if len(document) > MAX_PDF_PAGES:
            raise Unreadable(f"the PDF has over {MAX_PDF_PAGES:,} pages")
        for page in document:
            with contextlib.closing(page):
                pages.append(page.get_textpage().get_text_range().strip())
            if (chars := chars + len(pages[-1])) > MAX_TEXT_CHARS:
                raise Unreadable(f"the PDF has over {MAX_TEXT_CHARS:,} characters")
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Unreadable(f"the PDF is {'encrypted' if locked else 'broken'}") from None
    if not chars:
        raise Unreadable("the PDF has no text, so it is probably scanned and needs OCR")
    title = ""
    with contextlib.suppress(UnicodeError):
        title = document.get_metadata_value("Title")
    return title, _rejoined("\n\n".join(filter(None, pages)).replace("\r\n", "\n"))


def _rejoined(text: str) -> str:
    """Mend words that a line's end split, which pdfium marks with U+FFFE.

    The hyphen stays only in a word that the document writes with one elsewhere.
    """
    compounds = set(re.findall(r"\b(?=(\w+-\w+))", text.lower()))

    def mend(split: re.Match[str]) -> str:
        with_hyphen = f"{split[1]}-{split[2]}"
        keeps_it = with_hyphen.lower() in compounds or not split[2].islower()
        return split[1] + ("-" if keeps_it else "")

    return re.sub(r"\b(\w+)\ufffe(?=(\w*))", mend, text).replace("\ufffe", "-")


def _main(kind: str) -> None:
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    url, data = sys.stdin.buffer.readline().decode().strip(), sys.stdin.buffer.read()
    try:
        json.dump(parse_pdf(data) if kind == "PDF" else parse_html(data.decode(), url), sys.stdout)
    except Unreadable as error:
        json.dump(str(error), sys.stdout)


if __name__ == "__main__":
    _main(sys.argv[1])
