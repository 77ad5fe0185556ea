"""Warning of text in a language that a model cannot be expected to read."""

from collections import Counter
from collections.abc import Collection, Iterable

from factloom.console import warn
from factloom.learning.vocabulary import Vocabulary

_MULTILINGUAL = 100_000  # word pieces: the English encoders have half of this or less


def check_languages(found: Iterable[str], trained_on: Collection[str], words: Vocabulary) -> None:
    """A warning and no refusal, since a detected language may be wrong."""
    known = {code[:2] for code in trained_on} or {"en"}
    strange = Counter(code for code in found if code and code[:2] not in known)
    if strange and len(words) < _MULTILINGUAL:
        counts = ", ".join(f"{count:,} in {code}" for code, count in strange.most_common())
        warn(
            f"the model reads only {', '.join(sorted(known))}, so do not trust what it says of "
            f"these articles: {counts}. Train with a multilingual encoder."
        )
