"""HTML and PDF to text. This file also runs as a script, so it imports nothing of ours."""

import contextlib
import json
import re
import sys
import uuid
import warnings
from typing import Any

MAX_PDF_PAGES = 2000
MAX_TEXT_CHARS = 10_000_000
MAX_MEMORY_BYTES = 2 * 1024**3


class Unreadable(Exception):
    """Its text says why, to follow "Could not fetch URL: "."""


def parse_html(html: str, url: str) -> tuple[str, str]:
    """The title, and the main text as Markdown with its code blocks, tables and links."""
    # trafilatura's downloader, which is not used, warns of this when it is imported.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura

    # HTML may leave this tag out, but trafilatura takes a short page without it for no page.
    if (tree := trafilatura.load_html(html if "<html" in html else f"<html>{html}")) is None:
        return "", ""
    title = tree.findtext(".//head/title") or ""
    # trafilatura reflows code and drops its blank lines, so it is given a mark for each block.
    mark, blocks = uuid.uuid4().hex, []
    for pre in tree.xpath("//pre[not(ancestor::pre)]"):
        blocks.append(_fenced(pre))
        pre.clear(keep_tail=True)
        # The length matters, as the main text is found partly by how much there is of it.
        pre.tag, pre.text = "p", f"{mark}{len(blocks) - 1}".ljust(len(blocks[-1]), "x") + "z"
    text = trafilatura.extract(
        tree, url=url, output_format="markdown", include_links=True, include_comments=False
    )
    # The stretches of text alternate with the numbers of the blocks between them.
    pieces = re.split(rf"{mark}(\d+)x*z", text or "")
    parts = (blocks[int(each)] if at % 2 else each.strip() for at, each in enumerate(pieces))
    return title, "\n\n".join(filter(None, parts))


def _fenced(pre: Any) -> str:
    for extra in pre.xpath(".//button | .//script | .//style | .//*[contains(@class, 'lineno')]"):
        extra.drop_tree()
    for line_end in pre.xpath(".//br | .//div[not(.//div | .//br)]"):
        ends_line = line_end.text_content().endswith("\n") or (line_end.tail or "").startswith("\n")
        if line_end.tag == "br" or not ends_line:
            line_end.tail = "\n" + (line_end.tail or "")
    # Some sites put a block's variants, such as one for each language, side by side.
    for variant in pre.xpath("code[following-sibling::node()[1][self::code]]"):
        variant.tail = "\n"
    code = pre.text_content().strip("\r\n").rstrip()
    named = re.search(r"\blanguage-([\w+#-]{1,20})", " ".join(pre.xpath("@class | code/@class")))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return code and f"{fence}{named[1] if named else ''}\n{code}\n{fence}"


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
