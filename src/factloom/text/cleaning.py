"""The form in which text is compared and in which models read it, with a way back to offsets."""

import html
import re
import unicodedata
from collections.abc import Callable, Container
from html.entities import html5
from typing import Any

import regex

# Soft hyphens, zero-width spaces, direction marks; and joiners, but where they shape a script.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb]"
    "|(?<![\u0600-\u0dff\u1000-\u109f\u1780-\u18af\u2600-\u27bf\ufe0f\U0001f000-\U0001faff])"
    "[\u200c\u200d]"
)

_ESCAPE = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
# Left over from a web page or a terminal. A tag that breaks a line stands for a space.
_TAG = re.compile(
    r"</?(?:a|b|em|font|i|img|span|strong|su[bp]|u|(br|div|h[1-6]|li|[ou]l|p))"
    r"(?: [\w-]+=[^<>]{1,2000})? ?/?>|\x1b\[[\d;]*m"
)
_CLUSTER = regex.compile(r"\X")
_BROKEN_WORD = regex.compile(
    r"(?<=(\p{L}+))([-\u2010\u00ad])[^\S\r\n]*+(?:\r\n?|\n)\s*+(?=(\p{L}+))"
)
# Parts of compounds that keep their hyphen when a line ends there.
_PREFIXES = frozenset(["anti", "co", "ex", "non", "self", "vice"])
_SUFFIX = re.compile(
    "backed|based|born|controlled|elect|feira|founded|headquartered|held|led|listed|old|owned|run"
    "|term|time|year"
)
_CONJUNCTIONS = frozenset(["and", "or", "y", "e", "o", "ou"])  # as in "pre- and post-war"
_EXCHANGE = (
    r"(?:(?:NASDAQ|Nasdaq|NYSE|OTC|TSX|Euronext|Xetra|Frankfurt)[A-Za-z]{0,8}"
    r"(?:[ -][A-Z][A-Za-z]{0,9}){0,2}|AIM|AMEX|ASX|B3|BCBA|BI?ME|BIT|BMV|BSE|BVMF|CSE|ELI|EPA|ETR"
    r"|FRA|FSE|FWB|HKE?X|HKG|JSE|KRX|LON|LSE|NSE|NZX|SEHK|SGX|SIX|SSE|SWX|SZSE|TSE|TYO)"
    r" ?: ?[A-Z\d][A-Za-z\d.-]{0,9}"
)
_REUTERS_CODE = (
    r"(?:[A-Z\d][A-Z\d_]{1,6}[a-z]{0,2}\.(?:[NOLTSK]|A[SX]|B[ORA]|CO|DE|H[EK]|I|KS|LS|M[CIX]|NS|O[LQ]|PA"
    r"|PK|S[AISTZ]|T[OW]|UL|VI)|[A-TV-Z]\.[NO])"
)
_SYMBOL = rf"(?:{_EXCHANGE}|{_REUTERS_CODE}|\$[A-Z]{{1,5}}|[A-Z]{{4}}(?:[3-6]|11))"
_TICKER = re.compile(
    rf" ?[(<\[]{_SYMBOL}(?:(?:[;,/]| and) ?{_SYMBOL}){{0,5}}[)>\]](?:, opens new tab)?"
)
# Each pattern's groups are the marks to drop.
_MARKS = (
    re.compile(r"(!?\[)[^\[\]\n]{1,200}(\]\((?:https?://|/|#)[^\s()]{0,2000}\))"),
    re.compile(r"(?<![\w*])(\*{1,3})(?=[^\s*])[^*]{1,300}(?<=\S)(\1)(?![\w*])"),
    re.compile(r"(?<!\w)(_{1,3})(?=[^\s_])[^_]{1,300}(?<=\S)(\1)(?!\w)"),
    re.compile(r"^[ \t]*(#{1,6} |[>*•▪◦] )", re.MULTILINE),
)
_PICTURE = regex.compile(
    r"(?:[\p{Emoji_Presentation}\p{Regional_Indicator}]|(?!©)\p{Extended_Pictographic})[\ufe0f\u200d]*"
)
_SPACES = regex.compile(r"[\s\p{Cc}]{2,}|[^\S ]|\p{Cc}")


def nfc(value: str) -> str:
    return unicodedata.normalize("NFC", value)


def visible(text: str, gap: str = "") -> str:
    """The text with `gap` for each character that nobody can see in it."""
    return text if text.isascii() else _INVISIBLE.sub(gap, text)


def tidy(text: str) -> str:
    """The form in which sentences and names are compared: visible, composed, with single spaces."""
    return nfc(" ".join(visible(text).split()))


class CleanText:
    """A passage as models read it, which knows where each of its characters came from.

    Escapes are decoded, words that a line end broke are joined, and HTML's tags, Markdown's
    marks, emoji and tickers are dropped. It is then visible, composed, and has single spaces.
    """

    def __init__(self, original: str, offset: int = 0, words: Container[str] = ()) -> None:
        """`words` are the article's, in lower case. They settle whether a hyphen stays."""
        self.text = original
        self._starts = list(range(offset, offset + len(original)))
        self._ends = list(range(offset + 1, offset + len(original) + 1))
        self._replace(_ESCAPE, _decoded)
        self._replace(_TAG, _gap)
        self._replace(_BROKEN_WORD, lambda match: _mended(match, words))
        if not self.text.isascii():
            self._replace(_PICTURE, lambda match: "" if match[0] in "®™" else " ")
            self._replace(_INVISIBLE, lambda _: "")
        for pattern in _MARKS:
            marks = (
                m.span(n + 1) for m in pattern.finditer(self.text) for n in range(pattern.groups)
            )
            self._edit([(start, end, "") for start, end in marks])
        if not unicodedata.is_normalized("NFC", self.text):
            self._replace(_CLUSTER, lambda match: nfc(match[0]))
        self._replace(_SPACES, lambda _: " ")
        self._replace(_TICKER, lambda _: "")

    def origins(self, start: int, end: int) -> list[tuple[int, int]]:
        """For each of these characters of `text`, its start and end in the original."""
        return list(zip(self._starts[start:end], self._ends[start:end], strict=True))

    def _replace(self, pattern: Any, replacement: Callable[[Any], str]) -> None:
        matches = pattern.finditer(self.text)
        self._edit([(m.start(), m.end(), new) for m in matches if (new := replacement(m)) != m[0]])

    def _edit(self, edits: list[tuple[int, int, str]]) -> None:
        if not edits:
            return
        pieces, starts, ends, done = [], [], [], 0
        for start, end, new in edits:
            pieces += [self.text[done:start], new]
            starts += self._starts[done:start] + [self._starts[start]] * len(new)
            ends += self._ends[done:start] + [self._ends[end - 1]] * len(new)
            done = end
        self.text = "".join(pieces) + self.text[done:]
        self._starts, self._ends = starts + self._starts[done:], ends + self._ends[done:]


def clean(text: str) -> str:
    """A name or a title as it would stand in a cleaned sentence."""
    is_plain = text.isascii() and text.replace(" ", "").isalnum()
    return " ".join((text if is_plain else CleanText(text).text).split())


def without_markup(text: str) -> str:
    """A title as it is shown: without tags, escapes or control characters."""
    text = _TAG.sub(_gap, _ESCAPE.sub(_decoded, text))
    return tidy(_SPACES.sub(" ", text))


def _gap(tag: re.Match[str]) -> str:
    return " " if tag[1] else ""


def _decoded(escape: re.Match[str]) -> str:
    is_known = escape[1].startswith("#") or f"{escape[1]};" in html5
    return html.unescape(f"&{escape[1]};") if is_known else escape[0]


def _mended(match: re.Match[str], words: Container[str]) -> str:
    """What takes the place of a hyphen and the line end after it."""
    first, hyphen, second = match.groups()
    if hyphen == "\N{SOFT HYPHEN}" or f"{first}{second}".lower() in words:
        return ""
    if second in _CONJUNCTIONS:
        return f"{hyphen} "
    is_compound = (
        f"{first}-{second}".lower() in words
        or second.istitle()
        or (first.isupper() and second.islower())
        or first.lower() in _PREFIXES
        or _SUFFIX.fullmatch(second)
    )
    return hyphen if is_compound else ""
