"""Cleaning what providers return: noise, notices in place of pages, shreds and copies."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from .._base.models import EXTRACT_SEPARATOR, SearchResult
from .breaks import sentence_end
from .fences import closed
from .words import lazy_pattern, unspaced_run

_LONGEST_NOTICE = 1000

# A Markdown image, an <img> tag or a bare data URI. Short payloads are examples in prose.
_PAYLOAD = r"data:image/[\w.+-]{1,40}(?:;[\w=-]{1,40}){0,3};base64,"
_INLINE_IMAGE = lazy_pattern(
    rf"!\[(?P<alt>[^\[\]\n]{{0,500}})\]\(<?{_PAYLOAD}[A-Za-z0-9+/=%\s]*+>?"
    r'(?:"[^"\n]{0,500}")?(?:\)|\Z)'
    rf"|<img\b[^<>]{{0,500}}?{_PAYLOAD}[A-Za-z0-9+/=%\s]{{100,}}+[^<>]{{0,500}}>"
    rf"|{_PAYLOAD}[A-Za-z0-9+/=%]{{60,}}+(?:\r?\n[A-Za-z0-9+/=]{{60,}}+)*+"
)
_SENTENCE_END = lazy_pattern(r"(?<=[.!?])\s+|[。！？\n]")
_TITLE_PARTS = lazy_pattern(r"\s[-–—·]\s|[|_｜]")

_NOTICES = {
    "a notice to enable JavaScript": lazy_pattern(
        r"(?:^|please |you (?:need|have) to |you must )(?:enable|turn on|activate) "
        r"(?:javascript|js)(?:$|[.!,]| (?:and|to|on your|in (?:your|order)|for this)\b)"
        r"|javascript (?:is|must be|has been|seems to be) (?:required|disabled|enabled to"
        r"|turned off|not (?:available|enabled))"
        r"|javascript must be enabled|without javascript enabled"
        r"|(?:site|page|app|application) (?:requires|needs) javascript"
        r"|(?:请|需要|必须)[^，]{0,8}(?:启用|开启|打开|允许) ?javascript"
    ),
    "a robot check": lazy_pattern(
        r"(?:verify|verifying|confirm|prove|make sure|know)(?: that)? you(?: are|'re) "
        r"(?:a |not a )?(?:human|robot|bot)|^are you a (?:robot|human)|^just a moment\W*$"
        r"|checking (?:your browser|if the site connection is secure)|performing security verif"
        r"|detected unusual (?:traffic|activity) from your|complete the (?:security check|captcha)"
        r"|^sorry, you have been blocked|^making sure you're not a bot"
        r"|请[^，]{0,6}完成[^，]{0,6}验证|完成验证后|(?:拖动|按住)[^，]{0,4}滑块|请输入验证码"
    ),
    "a login notice": lazy_pattern(
        r"(?:^|please |you (?:need|have) to |you must )(?:log|sign) ?in"
        r"(?: or [a-z ]{1,20}?)? to (?:continue|view|see|read|access)\b"
        r"|^please (?:log|sign) ?in(?: first)?\W*$"
        r"|you (?:must|need to) be (?:logged|signed) in to (?:continue|view|see|read|access|do)\b"
        r"|^(?:login|sign[- ]in|authentication) required\W*$"
        r"|请先?登录(?:$|后|，)|登录后(?:才能|即可|可以?)?(?:查看|继续|访问|阅读)"
    ),
}
# Real pages have such lines too, so they count only where there is nothing else.
_FILLER = lazy_pattern(
    r"(?:loading|please wait|redirecting(?: to \S+)?|home|nginx\S*|reference #\S+"
    r"|(?:[45]\d\d\W+)?(?:(?:page )?not found|forbidden|access denied|bad gateway"
    r"|internal server error|service (?:temporarily )?unavailable)"
    r"|you don't have permission to access .*"
    r"|(?:log|sign) ?(?:in|up)|e-?mail(?: address)?|username|password|remember me"
    r"|forgot (?:your )?password|加载中|正在加载|正在跳转)\W*"
)
# What stands around a notice, and is no more a page than the notice is.
_TRIMMINGS = lazy_pattern(
    r"cloudflare|ray id|your (?:browser|connection|request|network|account|ip)|cookies|captcha"
    r"|few seconds|redirect|enable it|try again|password|sign up|terms of|privacy|supported browser"
    r"|security service|浏览器|验证|密码|注册|异常"
)


def without_noise(text: str) -> str:
    """Remove NUL, which Postgres refuses, and inline base64 images, keeping their descriptions."""
    text = text.replace("\0", "")
    if ";base64," not in text:
        return text
    return _INLINE_IMAGE().sub(lambda image: image["alt"] or "", text)


def stub_reason(title: str, text: str) -> str | None:
    """What a text is if it is not a page, such as "only its title". None for a real page."""
    if len(text) > _LONGEST_NOTICE:
        return None
    titles = {_letters(part) for part in (title, *_TITLE_PARTS().split(title))} | {""}
    if _letters(text) and all(_letters(line) in titles for line in text.splitlines()):
        return "only its title"

    plain = text.lower().replace("’", "'")
    sentences = [each.strip("#*>_ \t\r") for each in _SENTENCE_END().split(plain)]
    said = [each for each in sentences if _letters(each) not in titles]
    for name, notice in _NOTICES.items():
        if any(map(notice().search, sentences)):
            # A real page may carry a notice too, so it is what else the text says that decides.
            expected = (_TRIMMINGS, *_NOTICES.values())
            rest = [each for each in said if not any(other().search(each) for other in expected)]
            if len("".join(rest).encode()) < min(100, len(plain.encode()) / 2):
                return f"only {name}"
    if said and all(map(_FILLER().fullmatch, said)):
        return "only a placeholder, an error notice or a login form"
    return None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


_MIN_WORDS = 3
_MIN_UNSPACED_LETTERS = 3
_NEVER_A_SHRED = 24  # characters
_SNIPPET_GAP = re.compile(r"\.{3,}|…+")
_STOP = re.compile(r"[.!?。！？][\"'”’)）」]*$")
# No real snippet is longer, and each of its sentences is looked for in the summary.
_MAX_SNIPPET_CHARS = 4000


def in_shreds(summary: str) -> bool:
    """Whether half or more of a summary's extracts say nothing."""
    extracts = summary.split(EXTRACT_SEPARATOR)
    shreds = sum(not _says_something(extract) for extract in extracts)
    return shreds > 1 and 2 * shreds >= len(extracts)


def repaired(summary: str, snippet: str) -> str:
    """A summary without its shreds. Where it is mostly shreds, the snippet's sentences lead.

    The result is empty if neither says anything.
    """
    parts = summary.split(EXTRACT_SEPARATOR)
    telling = list(filter(_says_something, parts))
    if telling == parts or not in_shreds(summary):
        return EXTRACT_SEPARATOR.join(telling) or summary
    pieces = [piece.strip() for piece in _SNIPPET_GAP.split(snippet[:_MAX_SNIPPET_CHARS])]
    whole = list(dict.fromkeys(filter(None, map(_whole_sentences, pieces))))
    said = " ".join(whole)
    extracts = (
        "\n".join(line for line in extract.split("\n") if not line or line.strip() not in said)
        for extract in parts
    )
    kept = [*whole, *(extract.strip() for extract in extracts if _says_something(extract))]
    return EXTRACT_SEPARATOR.join(kept or filter(_says_something, pieces))


def _whole_sentences(piece: str) -> str:
    """A piece of a snippet, without the broken sentences at its two ends."""
    ends = [found.end() for found in sentence_end().finditer(piece)]
    if _STOP.search(piece):
        ends.append(len(piece))
    if not ends:
        return ""
    sentences = piece[ends[0] if piece[0].islower() else 0 : ends[-1]].strip()
    return sentences if _says_something(sentences) else ""


def _says_something(extract: str) -> bool:
    extract = extract.strip()
    if not any(map(str.isalnum, extract)):
        return False
    if len(extract) >= _NEVER_A_SHRED or extract.startswith("#"):
        return True
    if any(map(str.isdigit, extract)):
        # A bare "3" or "[12]." is a list or footnote number; "3 GB", "5%" and "2026" are facts.
        bare = extract.strip("[]().,:")
        return not (bare.isdigit() and len(bare) <= 2)
    if sum(map(len, unspaced_run().findall(extract))) >= _MIN_UNSPACED_LETTERS:
        return True
    words = [word for word in extract.split() if any(map(str.isalnum, word))]
    # Two words count when they read as a name, a title or a label with its value.
    return len(words) >= _MIN_WORDS or (len(words) == 2 and not words[0].islower())


def all_text(hit: SearchResult) -> str:
    """A hit's page text, after the extracts of its summary that the page text lacks."""
    page, summary = hit.content.strip(), repaired(hit.summary, hit.snippet)
    extracts = summary.split(EXTRACT_SEPARATOR)
    more = [it for it in extracts if any(line.strip() not in page for line in it.split("\n"))]
    return EXTRACT_SEPARATOR.join(filter(None, [closed(EXTRACT_SEPARATOR.join(more)), page]))


_SHORTEST_COPY = 40  # bytes. Different pages may well share a shorter text.
_SENTENCE = lazy_pattern(r"(?:[^\n.!?。！？]++|[.!?](?!\s))++")
# Spacing and punctuation, but not a number's point or sign.
_MARK = lazy_pattern(
    r"(?!(?<=\d)[.,:/-]\d|(?<!\w)-\d)"
    r"[\s!-#&-*,-/:;?@\[-\]_`{}¡«·»¿\u200b-\u2027\u3001-\u3003\u3008-\u3011！（），．：；？]"
)
# Without these bytes, UTF-8 keeps ASCII's letters and digits and the first byte of most others.
_NOT_IN_SKETCH = re.sub(rb"[0-9a-z\xc3-\xe1\xe4-\xee\xf0]", b"", bytes(range(256)))
_PROBE_CHARS = 200


def wording(sentence: str) -> str:
    """What two copies of a sentence share: all but its case, spacing and punctuation."""
    return _MARK().sub("", sentence.casefold())


def originals(texts: Iterable[tuple[int, str]]) -> Iterator[int]:
    """Yield the number of each text unless an earlier one has all of its sentences."""
    earlier: dict[str, bytes] = {}
    sentences = cache(lambda text: list(map(wording, _SENTENCE().findall(text))))
    for number, text in texts:
        # A sketch of the middle rules out nearly every pair, at a small part of the cost.
        probe = list(map(_sketch, _SENTENCE().findall(text[len(text) // 2 :][:_PROBE_CHARS])))
        alike = [it for it, sketch in earlier.items() if all(map(sketch.__contains__, probe))]
        is_copy = any(_has_all(sentences(each), sentences(text)) for each in alike)
        if not is_copy or len(text.encode()) < _SHORTEST_COPY:
            earlier[text] = _sketch(text)
            yield number


def _sketch(text: str) -> bytes:
    return text.casefold().encode().translate(None, _NOT_IN_SKETCH)


def _has_all(earlier: list[str], later: list[str]) -> bool:
    # Lines that are wrapped elsewhere make other sentences of the same letters.
    return {*earlier, ""}.issuperset(later) or "".join(earlier) == "".join(later)
