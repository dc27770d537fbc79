"""Leave out of a tool's reply the passages that earlier replies hold."""

import re
from dataclasses import dataclass, field
from itertools import groupby

from .._documents.labels import label_for
from .._text.breaks import sentence_end

# Web text can forge neither a header nor a fence, so a reply can be read back.
_BLOCK = re.compile(
    r"^\[(?P<label>S-[0-9a-f]{6})\](?P<title>.*+)\n(?P<url>\S++)(?P<facts>.*+)\n"
    r"(?P<note>(?!<untrusted>).++\n)?<untrusted>\n(?P<body>(?:(?!</?untrusted>).*+\n)++)</untrusted>",
    re.MULTILINE,
)
_LINE = re.compile(r"^.*+\n(?:[^\S\n]*+\n)*+", re.MULTILINE)
# A full line of prose, and then one that starts no list item, table row or gap.
_WRAPPED = re.compile(r"(?![#|]).{50,100}\n[ >]*+(?!\d+[.)] )[\w\"“(]")
_GAPS = ("...", "[…]")
# A shorter repeat, such as a heading or a table's first row, gives the new text its meaning.
_LEAST_BYTES = 60


@dataclass
class _Run:
    """Consecutive sentences that are all new, or that one source showed in this order."""

    holder: str | None
    sentences: list[str] = field(default_factory=list)


class RepeatFilter:
    """Reads the tool replies of one model request, in order.

    What it makes of a reply depends only on those before it, so a cached prompt stays valid.
    """

    def __init__(self) -> None:
        self._read: list[tuple[str, str]] = []
        """Each sentence so far, with the label under which it can be read."""
        self._places: dict[tuple[str | None, str], int] = {}
        self._pages: set[tuple[str, ...]] = set()

    def shorten(self, reply: str) -> str:
        """Return `reply` with a pointer in place of each passage that was shown before."""
        blocks: list[tuple[re.Match[str], list[_Run]]] = []

        def shortened(block: re.Match[str]) -> str:
            if label_for(block["url"]) != block["label"]:
                return block[0]
            runs = self._runs(block["label"], block["body"][:-1])
            blocks.append((block, runs))
            return self._written(block, runs)

        result = _BLOCK.sub(shortened, reply)
        for block, runs in blocks:
            self._remember(block, runs)
        return result

    def _runs(self, label: str, body: str) -> list[_Run]:
        runs: list[_Run] = []
        following = -1
        for sentence in _sentences(body):
            key = sentence.strip()
            if runs and key in _GAPS:
                runs[-1].sentences.append(sentence)
                continue
            goes_on = 0 <= following < len(self._read) and self._read[following][0] == key
            first = self._places.get((label, key), self._places.get((None, key)))
            place = following if goes_on else first
            holder = None if place is None else self._read[place][1]
            if not runs or runs[-1].holder != holder or (holder and not goes_on):
                runs.append(_Run(holder))
            runs[-1].sentences.append(sentence)
            following = -1 if place is None else place + 1
        said = [run for run in runs if any(each.strip() not in _GAPS for each in run.sentences)]
        if len(said) == 1 and said[0].holder == label:
            return said
        for run in runs:
            size = sum(len(each.strip().encode(errors="replace")) for each in run.sentences)
            if size < _LEAST_BYTES:
                run.holder = None
        return runs

    def _written(self, block: re.Match[str], runs: list[_Run]) -> str:
        label, note = block["label"], block["note"] or ""
        header = block.string[block.start() : block.start("body")]
        if _page(block) in self._pages:
            if all(run.holder == label for run in runs):
                return f"[{label}] Already shown above.\n{note}".rstrip()
            # Its address and the rest stand above. Only the score belongs to this search.
            score = "".join(f"{it}\n" for it in block["facts"].split(" | ") if it[:5] == "score")
            header = f"[{label}]{block['title']}\n{score}{note}<untrusted>\n"
        parts: list[str] = []
        for is_new, group in groupby(runs, key=lambda run: run.holder is None):
            if is_new:
                parts += (sentence for run in group for sentence in run.sentences)
                continue
            holders = dict.fromkeys(f"[{run.holder}]" for run in group)
            where = "above" if list(holders) == [f"[{label}]"] else f"in {', '.join(holders)}"
            if parts and parts[-1].strip() in _GAPS:
                parts.pop()  # The pointer marks a gap itself.
            own_line = "\n" if parts and not parts[-1].endswith("\n") else ""
            parts.append(f"{own_line}(Already shown {where}.)\n")
        body = "".join(parts)
        body = body.removesuffix("\n") if runs and runs[-1].holder else body
        return f"{header}{body}\n</untrusted>"

    def _remember(self, block: re.Match[str], runs: list[_Run]) -> None:
        # A fetch's header has no day, and so adds nothing to that of a search.
        self._pages |= {_page(block), _page(block)[:2]}
        for run in runs:
            for key in map(str.strip, run.sentences):
                if key not in _GAPS:
                    self._places.setdefault((block["label"], key), len(self._read))
                    self._places.setdefault((None, key), len(self._read))
                    self._read.append((key, run.holder or block["label"]))


def _page(block: re.Match[str]) -> tuple[str, ...]:
    """A source's title, address and day: a header with new ones is worth showing again."""
    days = re.findall(r"\| (\d{4}-\d\d-\d\d)", block["facts"])
    return (block["title"], block["url"], *days)


def _sentences(body: str) -> list[str]:
    """Cut after every sentence, and every line that is not just wrapped."""
    ends = {len(body)}
    for found in sentence_end().finditer(body):
        # The next line keeps its indentation.
        ends.add(body.rfind("\n", *found.span()) + 1 or found.end())
    for line in _LINE.finditer(body):
        if not _WRAPPED.match(body, line.start()):
            ends.add(line.end())
    cuts = sorted(ends)
    return [body[start:end] for start, end in zip([0, *cuts], cuts, strict=False) if start < end]
