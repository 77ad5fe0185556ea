"""Labels that can be read, yet are probably not what their writer meant."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from factloom.console import warn
from factloom.datasets.records import NA
from factloom.io.fields import shown

_SEPARATORS = re.compile(r"[\s_\-\u2010-\u2015\u2212./()\[\]<>#]+")
_NOTHING = re.compile(
    r"|\?+|na|nan|nil|null|none|no|false|empty|blank|nothing|unknown|others?|notapplicable"
    r"|(no|non|notan?)(event|rel|relation|relationship|label)s?|(un|not)related"
    r"|ningun[oa]|nenhuma?|não|aucune?|keine?|无"
)


def _key(label: str) -> str:
    return _SEPARATORS.sub("", label.casefold())


def means_nothing(label: str) -> bool:
    """Whether a label is a way to write an empty value, such as `none`, `N/A` or a dash."""
    return _NOTHING.fullmatch(_key(label)) is not None


def doubt_relations(path: Path, labels: Iterable[str]) -> None:
    names = sorted(set(labels) - {NA})
    if empty := [n for n in names if means_nothing(n) or _key(n) in ("0", "o", "neg", "negative")]:
        warn(
            f"{path}: these labels count as relations: {', '.join(map(shown, empty))}. "
            f"Write {NA} where one means that no relation holds."
        )
    spellings = defaultdict(list)
    for name in names:
        spellings[_key(name)].append(shown(name))
    if alike := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        warn(
            f"{path}: these labels differ only in case or separators, and count as different "
            f"relations: {'; '.join(alike)}. Spell each relation one way."
        )
