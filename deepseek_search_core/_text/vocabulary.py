"""Words that say little about a question's subject."""

from collections.abc import Sequence
from functools import cache

from .words import HAN, KANA, fold, lazy_pattern

_FILLER = {
    "en": """
        a about above actually advice after again ago all almost along already also although
        always am among an and another any anybody anyone anything anyway anyways apologies
        appreciate appreciated are around as ask asked asking at basically be because been before
        being below between both btw but by can cheers could d dear did do does doing done during
        each eg either else especially etc even ever every everybody everyone everything exactly
        fairly few folks for from further get gets getting got grateful greatly greetings guess
        guys had has have having he hello helpful hence her here hers hey hi him his honestly
        hope hopefully how however i ideally ie if in into is it its itself just kindly knew know
        lately let ll looking lot lots m many maybe me might more moreover most mostly much
        must my myself noticed now of often oh ok okay on once one only onto or other others
        otherwise our ours out over own particularly perhaps please possibly pretty probably
        quite rather re really regarding regards s said same say saying says seem seemed seems
        shall she should simply since so some somebody somehow someone something sometimes
        somewhat sorry still struggling stuff such suppose sure tell than thank thanks that the
        their theirs them themselves then there thereby therefore these they thing things this
        those though through thus to told too toward towards tried trying unfortunately until up
        upon us ve very via want wanted wants was we well were what whatever when whenever where
        whereas whether which while who whom whose why will with within wonder wondered wondering
        would yes yet you your yours""",
    "de": """
        aber als also am an auch auf aus bei beim bin bis bitte da damit dank danke dann das dass
        dem den denn der des die diese diesem diesen dieser dieses doch durch ein eine einem einen
        einer eines er es für gibt habe haben hallo hat hatte ich ihr ihre im in ist ja jemand kann
        können könnte man mein meine meinem meinen meiner mich mir mit möchte nach noch nur ob oder
        schon sehr sein seine seit sich sie sind so über um und uns vielen vom von vor wann war
        waren warum was weil welche welchem welchen welcher welches wenn wer werden wie wir wird wo
        wurde wurden würde zu zum zur zusammen""",
    "es": """
        a al algo alguien como con cual cuales cuando de del desde donde el ella en entre era es esa
        ese eso esta estan este esto estoy favor fue gracias ha hace han hay he hola la las le lo
        los me mi mis muchas muy nos o para pero podria por porque puede puedo que quien quiero
        quisiera saber se ser si sobre son su sus tambien tengo tiene todos un una y ya yo""",
    "fr": """
        a ai au aussi aux avec avez bonjour c ce ces cette comment d dans de depuis des donc du elle
        en est et été être il ils j je l la le les leur m ma mais me merci mes mon ne nous on ont ou
        par peut plait pour pourquoi qu quand que quel quelle quelles quels quelqu qui s sa savoir
        se ses si son sont suis sur tous très un une voudrais vous y""",
    "pt": """
        a alguem ao as com como da das de do dos e ela ele em essa esse esta este estou eu favor foi
        gostaria isso ja mas me meu minha muito na nas no nos o obrigada obrigado ola onde os ou
        para pode por porque posso qual quando que quem saber se ser seu sobre sua tem tenho um
        uma""",
    "ru": """
        а бы был была были было быть в вам вас во вот все вы где да для до его ее если есть еще же
        за заранее здравствуйте и из или их к как какая какие каким какое какой когда кто ли меня
        мне можно мой моя мы на нас но о об он она они от очень по подскажите пожалуйста после
        почему при привет с сколько со спасибо так также то только у уже хочу чем что чтобы эта эти
        это этого этом этот я""",
}

# Content words so common in questions on any subject that they are the first to go.
_EVERYDAY = """
    able advance afternoon available back based best better big bit call called came case cases
    certain clear come comes coming completely consider considered correct couple current
    currently day days describe described detail detailed details different discuss discussed
    easy end enough entire evening example examples explain fact far feel figure find finding
    fine first follow following found friend general generally give given gives go goes going
    good great happen happened happening happens help idea ideas important include included
    includes including instead interested involved issue issues keep keeps kind kinds known last
    later least like likely little long look looked looks made main major make makes making
    matter may mean means mention mentioned morning need needed needs new next nice obtained
    overall part particular people person point possible present presented problem problems
    provide provided provides put question questions quick read real reason recent recently
    related result results right second see seen several show showed shown shows similar sort
    specific specifically start started suggest suggested suggestions take taken takes think
    thinking thought three time times today took try two typically understand use used useful
    uses using usual usually various way ways week weeks went whole work worked working works
    year years yesterday 问题 情况 东西 事情 方法 办法 建议 朋友 同事 今天 昨天 试过 尝试 感觉
    觉得 看看 说明 介绍 结果"""

NEGATIONS = frozenset(
    {"no", "not", "never", "without", "cannot", "nor", "neither", "except", "unable"}
    | {"nicht", "kein", "keine", "keinen", "ohne", "sin", "nunca", "pas", "sans", "não", "sem"}
    | {"не", "нет", "без"}
)

# "Not sure" and "no idea" negate nothing that is being asked about.
HEDGES = frozenset({"sure", "idea", "know", "clue", "understand", "mind"})

# Chinese and Japanese filler is cut out of running text, so each entry must be safe to remove
# wherever it stands. `_UNSPACED_KEPT` shields the common words that contain one.
_UNSPACED_FILLER = """
    大家好 你好 您好 各位 大佬 请问一下 请问 请教一下 请教 麻烦 帮我 帮忙 谢谢 非常感谢 感谢 多谢
    不好意思 打扰了 打扰 想知道 想了解 想问 想请 告诉我 能不能 能否 可不可以 是不是 有没有 是否
    为什么 怎么样 怎么办 怎么回事 怎么 怎样 如何 什么 哪些 哪个 哪里 多少 我们 你们 他们 我想
    一下 一些 一个 一直 这个 那个 这些 那些 这种 这样 那么 但是 可是 不过 然后 而且 并且 以及
    或者 还是 还有 另外 因为 所以 如果 虽然 已经 正在 最近 现在 目前 的时候 之后 的话 可以 应该
    需要 到底 究竟 非常 特别是 尤其是 其实 就是 总是 关于 对于 大概 可能 希望 具体 详细 分别 遇到
    发现 不知道 我 的 了 吗 呢 吧 啊 呀 是 請問 謝謝 為什麼 什麼 怎麼 我們 這個 嗎 こんにちは
    すみません 教えてください ください ありがとうございます よろしくお願いします について
    でしょうか ですが です 于是 要是 只是 也是 都是 而是 我在 想要 有人 知道 一点 这是 比较好
    有没有人 遇到过 查一下"""
_UNSPACED_KEPT = """
    目的 的确 的士 标的 了解 不了 自我 我国 酒吧 贴吧 网吧 不是 是非 可能性 不可以 不需要
    所有人 没有人 的话题 不过期 表现在 出现在"""


def _any_of(words: str) -> str:
    return "|".join(sorted(words.split(), key=len, reverse=True))


_unspaced_filler = lazy_pattern(
    rf"({_any_of(_UNSPACED_KEPT)})|{_any_of(_UNSPACED_FILLER)}"
    # A Japanese particle, told from a word's own syllable by the noun before it.
    rf"|(?<=[{HAN}\u30a1-\u30fc])(?:から|では|には|[のはがをにでとへ])|を(?=[{HAN}{KANA}])"
)


def without_filler(text: str) -> str:
    """Put a space in place of each Chinese or Japanese filler word."""
    return _unspaced_filler().sub(lambda found: found[1] or " ", text)


@cache
def _word_set(words: str) -> frozenset[str]:
    return frozenset(fold(words).split())


def filler_for(words: Sequence[str]) -> frozenset[str]:
    """Return the filler of the language that these folded words seem to be in.

    The lists are never merged: German "die" and French "son" mean something in English.
    """
    lists = map(_word_set, _FILLER.values())
    return max(lists, key=lambda filler: len(filler.intersection(words)))


def is_everyday(word: str) -> bool:
    """Tell whether a folded word is too common to tell one subject from another."""
    return word in _word_set(_EVERYDAY)
