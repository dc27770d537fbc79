"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from itertools import takewhile

from .._base.errors import InvalidRequestError
from .._base.sanitize import one_line, unwrap
from .entries import BROKEN, Entry, UrlList, has_scheme, starts_as_url
from .prose import MARKDOWN_LINK, urls_in

_Row = tuple[int, list[str]]

_DELIMITERS = "\t;,|"
_SAMPLE_CHARS = 100_000
_URL_NAME = re.compile(r"urls?|links?|address|loc|href|网址|链接", re.IGNORECASE)
# What follows a comma inside a URL: `Paris,_Texas`, `@48.85,2.35`, `w_90,h_90/a`.
_REST_OF_URL = re.compile(r"[_%+]|-?\d+\.\d|\S*[/=]")


def read_table(text: str, name: str, *, is_sheet: bool) -> UrlList | None:
    """None unless the text has several columns. `is_sheet` says that it is named as a table."""
    scores = {each: _score(text[:_SAMPLE_CHARS], each, name, is_sheet) for each in _DELIMITERS}
    if not scores[delimiter := max(scores, key=scores.__getitem__)]:
        return None
    rows = _rows(text, delimiter, name)
    if rows and text.count('"') % 2 and "\n" in rows[-1][1][-1]:
        raise InvalidRequestError(f"A quotation mark in {name} is never closed.")
    header, rows = _split_header(rows)
    width = len(header) or max(len(cells) for _, cells in rows)
    names = _column_names(header or [""] * width)
    column = _url_column(names, rows, name)
    filled = {at for _, cells in rows for at, cell in enumerate(cells) if cell}
    kept = [at for at in range(width) if at != column and (at in filled or any(header[at:][:1]))]

    listed = UrlList()
    for number, cells in rows:
        place = f"Row {number} of {name}"
        cells += [""] * (width - len(cells))
        if cells[:width] == header:
            continue  # repeated where two exports were joined
        cell, row = cells[column], delimiter.join(cells)
        # Between two stray quotation marks, whole rows become part of one cell.
        inner = (line.split(delimiter) for at in kept for line in cells[at].splitlines()[1:])
        if any(cells[width:]) or any(len(it) == width and has_scheme(it[column]) for it in inner):
            listed.refuse(place, row, "has more cells than the header, or a stray quote", lost=True)
        elif not cell.startswith("#") and (urls := urls_in(cell)):
            metadata = {names[at]: cells[at] for at in kept}
            listed.entries += (Entry(url, metadata=metadata) for url in urls)
        else:
            listed.refuse(place, cell or " ".join(cells), "is not a URL" if cell else "has no URL")
    return listed


def _rows(text: str, delimiter: str, name: str) -> list[_Row]:
    """The rows that are not empty, rules or code fences, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows: list[_Row] = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if "".join(cells).strip("-:") and not cells[0].startswith("```"):
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        raise InvalidRequestError(f"Line {reader.line_num} of {name}: {error}.") from None
    return rows


def _score(sample: str, delimiter: str, name: str, is_sheet: bool) -> int:
    """How many rows bear this delimiter out. 0 if it is only part of URLs, or of notes."""
    header, body = _split_header(rows := _rows(sample, delimiter, name))
    body = [row for row in body if any(map(starts_as_url, row[1]))]
    clean = [cells for _, cells in body if len(cells) > 1 and any(map(_is_only_url, cells))]
    links = 0 if is_sheet else len(MARKDOWN_LINK.findall(sample))
    if links and (delimiter == "|" or len(clean) < (1 if _is_named(header) else links)):
        return 0  # Markdown
    if len(header) > 1 and (_is_named(header) or (clean and len(clean) * 2 >= len(body))):
        return len(clean) + len(rows)
    if not body or len(clean) < len(body) * 0.8 or delimiter == "|":
        return 0
    others = [cell for cells in clean for cell in cells if not starts_as_url(cell)]
    if not any(others) and not is_sheet:
        return 0  # several URLs to a line
    if all(cell and _REST_OF_URL.match(cell) for cell in others) and delimiter != "\t":
        return 0
    plain = all(re.fullmatch(r"\S+", cell) for cell in others)
    if plain and delimiter != "\t" and all(starts_as_url(cells[0]) for cells in clean):
        if all("?" in cells[0] for cells in clean) or (len(clean) == 1 and not is_sheet):
            return 0
        if not is_sheet:
            raise InvalidRequestError(
                f'In {name}, "{one_line(delimiter.join(clean[0]), 80)}" may be a URL or a '
                "table's row. Give a table a header, or put each URL in double quotes."
            )
    return len(clean)


def _is_only_url(cell: str) -> bool:
    return starts_as_url(cell) and len(unwrap(cell).split()) == 1


def _is_named(cells: list[str]) -> bool:
    return any(_URL_NAME.fullmatch(cell) for cell in cells)


def _split_header(rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """The header, if there is one, and the rows after it. Titles above it are dropped."""
    found = Counter(at for _, row in rows[::-1] for at, it in enumerate(row) if starts_as_url(it))
    column = max(found, key=found.__getitem__, default=0)
    above = list(takewhile(lambda cells: not _is_data(cells, column), (row for _, row in rows)))
    # Below the header there may be rows without a URL, so of equals the first is taken.
    header = max(above, key=lambda cells: (_is_named(cells), sum(map(bool, cells))), default=[])
    if sum(map(bool, header)) < 2 and not _is_named(header):
        return [], rows[len(above) :]
    return header, rows[above.index(header) + 1 :]


def _is_data(cells: list[str], column: int) -> bool:
    """`meta.title` could be a host, but only in the `column` that has the most addresses."""
    own = cells[column] if column < len(cells) and not _is_named(cells) else ""
    is_certain = any("/" in cell and starts_as_url(cell) for cell in cells)
    return is_certain or starts_as_url(own) or bool(BROKEN.match(own))


def _column_names(header: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for number, cell in enumerate(header, 1):
        name = one_line(cell) or f"column_{number}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return names


def _url_column(names: list[str], rows: list[_Row], name: str) -> int:
    cells = [(at, cell) for _, row in rows for at, cell in enumerate(row[: len(names)])]
    possible = Counter(at for at, cell in cells if starts_as_url(cell))
    certain = Counter(at for at, cell in cells if has_scheme(cell))
    # A note that links somewhere does not make its column a rival.
    common = [at for at in possible if possible[at] * 2 > max(possible.values())]
    named = [at for at in possible or range(len(names)) if _URL_NAME.fullmatch(names[at])]
    if len(columns := named or [at for at in common if certain[at]] or common) == 1:
        return columns[0]
    rivals = ", ".join(f'"{one_line(names[at], 40)}"' for at in sorted(columns)[:5]) or "none"
    raise InvalidRequestError(
        f'{name} has no clear URL column (candidates: {rivals}). Name just one of them "url".'
    )
