"""The form in which text is compared, and read by models."""

import re
import unicodedata

# Soft hyphens, zero-width spaces, direction marks; and joiners, but where they shape a script.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb]"
    "|(?<![\u0600-\u0dff\u1000-\u109f\u1780-\u18af\u2600-\u27bf\ufe0f\U0001f000-\U0001faff])"
    "[\u200c\u200d]"
)


def nfc(value: str) -> str:
    return unicodedata.normalize("NFC", value)


def visible(text: str, gap: str = "") -> str:
    """The text with `gap` for each character that nobody can see in it."""
    return text if text.isascii() else _INVISIBLE.sub(gap, text)


def tidy(text: str) -> str:
    """The form in which sentences and names are compared: visible, composed, with single spaces."""
    return nfc(" ".join(visible(text).split()))
