"""Tell whether a place in Markdown is in code or maths, while the text is still arriving."""

import re

_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?(`{3,}+(?=[^`]*$)|~{3,}+)(.*)", re.DOTALL)
_DISPLAY = re.compile(r"[ \t>]*+(\$\$|\\\[)\s*+(?:\\begin(?!.*(?:\$\$|\\\]))|$)")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_NEW_BLOCK = re.compile(r"\n[^\S\n]*+(?:\n|[-*+] |\d+[.)] |[#|]|```|~~~)")
_TOKEN = re.compile(r"\\?`++|\\.|\$\$?|[=^_<>+{\n]")
_CLOSERS = {"$$": "$$", r"\[": r"\]", r"\(": r"\)"}
_OPENS_MATHS = re.compile(r"(?<![0-9A-Za-z])\$(?P<price>[\s\d])?")
_CLOSES_MATHS = re.compile(r"(?<=[!-')-~])\$(?![0-9A-Za-z])|\$(?=[\s.,])")
# So much of a line tells what kind it is, and a span must close so soon after a mark in it.
_LINE_HEAD, _WAIT = 500, 120


class Verbatim:
    """Reads a text in pieces. What it answers does not depend on where they were cut."""

    def __init__(self) -> None:
        self._line, self._is_new_line = "", True
        self._fence = ""
        """What will close the open block of code or maths."""
        self._margin, self._may_be_indented = 0, True
        self._unread: list[str] = []
        """The part of this line that has not been searched for spans."""
        self._open: dict[str, bool] = {}
        """What would close each open span, and False if it looks like a price so far."""

    def read(self, text: str) -> None:
        for number, part in enumerate(text.split("\n")):
            if number:
                self._end_line()
            self._line += part[: _LINE_HEAD - len(self._line)]
            self._unread.append(part)

    def in_block(self) -> bool:
        """Whether the next character is in a block of code or maths."""
        if self._fence in _CLOSERS.values():
            return self._fence not in self._line
        if self._fence and (marks := _FENCE.match(self._line)):
            # Models cite a block on the line that closes it.
            return not (marks[1].startswith(self._fence) and marks[2].lstrip()[:1] in "[【(")
        return bool(self._fence or self._opened_block() or self._is_indented())

    def in_span(self, text: str, start: int, *, is_whole: bool) -> bool | None:
        """Whether `text[start:]`, which comes next, begins in a span. None if it is too early."""
        self._read_spans()
        closers = {closer for closer, is_likely in self._open.items() if is_likely}
        ahead, *later_blocks = _NEW_BLOCK.split(text[start : start + _WAIT], maxsplit=1)
        is_whole = is_whole or bool(later_blocks) or start + _WAIT <= len(text)
        for token in _TOKEN.finditer(ahead):
            if token.end() == len(ahead) and not is_whole:
                break  # It may grow.
            if token[0] == "$" and not _CLOSES_MATHS.match(ahead, token.start()):
                closers.discard("$")
            elif token[0].replace("\\`", "`") in closers:
                return True
            elif token[0][0] in "`\n":
                closers.discard("$")
        return None if closers and not is_whole else False

    def _read_spans(self) -> None:
        if self._is_new_line and _NEW_BLOCK.match(f"\n{self._line}"):
            self._open.clear()
        text, self._unread, self._is_new_line = "".join(self._unread), [], False
        for found in _TOKEN.finditer(text):
            token, start = found[0], found.start()
            if token == "$":
                closes = self._open.pop("$", None) is not None and _CLOSES_MATHS.match(text, start)
                if not closes and (opener := _OPENS_MATHS.match(text, start)):
                    self._open["$"] = not opener["price"]
            elif (closer := token.replace("\\`", "`")) in self._open:
                while self._open.popitem()[0] != closer:
                    pass  # What was opened inside the span ends with it.
            elif token[0] == "`" or token in _CLOSERS:
                self._open[_CLOSERS.get(token, token)] = True
            elif "$" in self._open:
                self._open["$"] = True  # No price has such a sign.

    def _opened_block(self) -> str:
        if fence := _FENCE.match(self._line):
            return fence[1]
        display = _DISPLAY.match(self._line)
        return _CLOSERS[display[1]] if display and _CLOSERS[display[1]] not in self._open else ""

    def _is_indented(self) -> bool:
        # An indented line is code only after a blank one, and counts from its list item.
        return self._may_be_indented and _indent(self._line) >= self._margin + 4

    def _end_line(self) -> None:
        line, is_prose = self._line, False
        if self._fence:
            self._fence = self._fence if self.in_block() else ""
        elif not line.strip():
            self._may_be_indented = True
        elif opened := self._opened_block():
            self._fence = opened
        elif is_prose := not self._is_indented():
            item = _LIST_ITEM.match(line.expandtabs(4))
            self._margin = item.end() if item else min(self._margin, _indent(line))
            self._may_be_indented = False
            self._read_spans()
            self._open.pop("$", None)
        if not is_prose:
            self._open.clear()
        self._line, self._unread, self._is_new_line = "", [], True


def _indent(line: str) -> int:
    return len(wide := line.expandtabs(4)) - len(wide.lstrip())
