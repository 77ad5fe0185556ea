"""Starting a document model from another, whose relations may have other names."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from factloom.console import note, progress
from factloom.relations.models.document.lessons import UNTAGGED, Lesson

if TYPE_CHECKING:
    from factloom.relations.models.document.model import DocumentModel

_ALIKE = 0.3  # the overlap at which a new relation starts as an old one


@torch.no_grad()
def inherit(
    model: "DocumentModel", parent: "DocumentModel", lessons: Sequence[Lesson]
) -> list[Lesson]:
    """Copy the parent's head. Returns the lessons, with its tags if none of them has any.

    Without those tags the tagger would decay as the encoder moves.
    """
    old, new = parent.labels[1:], model.labels[1:]
    unnamed = [n for n, name in enumerate(new) if name not in old]
    shared, said, listed = np.zeros((len(new), len(old))), np.zeros(len(old)), np.zeros(len(new))
    tagged = list(lessons)
    lacks_tags = parent.entity_types and all((each.tags == UNTAGGED).all() for each in lessons)
    to_read = lessons if lacks_tags or unnamed else []
    for n, lesson in enumerate(progress(to_read, "starting", "windows", leave=False)):
        (hidden,) = parent.network.read([lesson])
        if lacks_tags:
            tags = parent.network.tags(hidden, lesson).argmax(-1).cpu().numpy()
            tagged[n] = dataclasses.replace(lesson, tags=np.r_[UNTAGGED, tags[1:-1], UNTAGGED])
        if unnamed and len(lesson.judged) > 1:
            scores = (
                parent.network.head.pairs(hidden, lesson.mentions).logits.sigmoid().cpu().numpy()
            )
            heads, tails, relations = lesson.facts.T
            np.add.at(shared, relations, scores[heads, tails])
            np.add.at(listed, relations, 1)
            said += scores[lesson.judged].sum(0)
    overlap = 2 * shared / (listed[:, None] + said + 1)  # a soft F1 of each old relation
    sources = {n: old.index(name) for n, name in enumerate(new) if name in old}
    for n in (n for n in unnamed if overlap[n].max() > _ALIKE):
        sources[n] = int(overlap[n].argmax())
        note(f"{new[n]!r} starts as {old[sources[n]]!r}.")
    theirs = parent.network.head.state_dict()
    for name, weight in model.network.head.state_dict().items():
        if name.startswith(("classifier", "inference")):
            weight[list(sources)] = theirs[name][list(sources.values())]
        else:  # only the tagger can have grown, by new types at its end
            weight[: len(theirs[name])] = theirs[name]
    return tagged
