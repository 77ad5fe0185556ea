"""Telling the user about bags that a model reads only in part, or is not fit to judge."""

import numpy as np

from factloom.console import note, warn
from factloom.settings.relations import RelationSettings


def note_for_training(lengths: np.ndarray, max_length: int) -> None:
    if long := int((lengths > max_length).sum()):
        note(
            f"{long:,} of {len(lengths):,} training bags exceed {max_length} tokens; "
            "each epoch reads a different part of them."
        )


def note_unread(cut: int, bags: int, settings: RelationSettings) -> None:
    if cut:
        more = " `max_passages` lets it read more." if settings.architecture == "pare" else ""
        note(f"{cut:,} of {bags:,} bags have more sentences than the model reads.{more}")


def warn_of_little_padding(lengths: np.ndarray, longest: int, settings: RelationSettings) -> None:
    """PARE says no by attending to padding, unless full passages have taught it another way."""
    if settings.architecture != "pare" or settings.summary == "cls" or settings.pad_slots == 0:
        return
    limit = settings.max_length
    if longest < limit and (unfit := int((limit - lengths < (limit - longest) / 2).sum())):
        warn(
            f"{unfit:,} of {len(lengths):,} bags are far longer than the longest that the model "
            f"trained on ({longest} tokens), so it may find facts in them that are not there. "
            "Train on some long bags too, or use `architecture: att`."
        )
