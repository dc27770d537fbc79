"""Telling what kind of figure a question asks for, and which sentences have one."""

import re

from ..patterns import lazy_pattern

# Everything here reads folded text, in which a word starts after a space.
_NUMBER_WORD = (
    r" (?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven"
    r"|eigh|nine)(?:teen|ty)|twenty|forty|(?:hundred|thousand|million|billion|dozen)s?)(?= )"
)
_HAN_NUMBER = "[两兩二三四五六七八九十百千万萬亿半]"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+"

# Each pair is what the question says, and what an answer has.
_DURATION = (
    lazy_pattern(
        r"how (?:long|often|soon)|duration"
        r"|多久|多[长長少][时時][间間]|[几幾](?:天|年|周|[个個]月)|多少[天年]"
    ),
    lazy_pattern(
        r" (?:(?:milli)?second|minute|hour|day|week|month|year|decade)s? |\d ?(?:ms|s|min|h) "
        rf"|(?:\d|一|{_HAN_NUMBER}) ?(?:[个個](?:月|小时|星期|工作日)|[天周秒]|分[钟鐘]|小[时時]"
        r"|(?<!\d{4})年)"
    ),
)
_DATE = (
    lazy_pattern(
        r"^ *when\b|\bwhen (?:did|does|do|is|was|were|will)\b|(?:what|which) (?:year|date|day)"
        r"|release date|\b(?:wann|cuando|quand|quando|когда)\b"
        r"|什[么麼][时時][候间間]|何[时時]|哪一?[年天]|[几幾][月号]"
    ),
    lazy_pattern(rf"\d(?:(?<!\d\d)(?<=[12])\d{{3}}(?!\d)| ?[年月日]| {_MONTH} )| {_MONTH} +\d"),
)
_AMOUNT = (
    lazy_pattern(
        r"how (?:many|much|big|large|old|far|high|tall|fast)"
        r"|\b(?:size|price|cost|percent(?:age)?|number of)\b"
        r"|\b(?:wie ?viele?|cuant[oa]s?|combien|сколько)\b"
        r"|多[少大高远重]|[几幾][个個种次]|[价價]格|[费費]用|比例|人[数數]"
    ),
    # Digits after a letter are part of a name.
    lazy_pattern(rf"\d(?<![a-z\d]\d)|{_NUMBER_WORD}|{_HAN_NUMBER}"),
)


def wanted_figure(folded_question: str) -> re.Pattern[str] | None:
    """Return what finds the duration, date or amount that a question asks for, if it does."""
    for asks, answers in (_DURATION, _DATE, _AMOUNT):
        if asks().search(folded_question):
            return answers()
    return None
