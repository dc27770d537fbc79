"""HTML and PDF to text. This file also runs as a script, so it imports nothing of ours."""

import contextlib
import json
import sys
import warnings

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
    text = trafilatura.extract(
        tree, url=url, output_format="markdown", include_links=True, include_comments=False
    )
    return title, text or ""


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
    # U+FFFE is pdfium's mark for a hyphen that ends a line.
    return title, "\n\n".join(filter(None, pages)).replace("\r\n", "\n").replace("\ufffe", "-")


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
