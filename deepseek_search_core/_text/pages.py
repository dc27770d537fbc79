"""Clean a page's text, and tell a page from the notice that some sites serve in its place."""

import re

from .patterns import lazy_pattern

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
    for name, notice in _NOTICES.items():
        if any(map(notice().search, sentences)):
            # A real page may carry a notice too, so it is what else the text says that decides.
            rest = [
                each
                for each in sentences
                if _letters(each) not in titles
                and not _TRIMMINGS().search(each)
                and not any(other().search(each) for other in _NOTICES.values())
            ]
            if len("".join(rest).encode()) < min(100, len(plain.encode()) / 2):
                return f"only {name}"
    said = [each for each in sentences if _letters(each) not in titles]
    if said and all(map(_FILLER().fullmatch, said)):
        return "only a placeholder, an error notice or a login form"
    return None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()
