"""A checkpoint of the PARE authors' code as a model folder."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

from factloom.datasets.readers.opennre import read_label_map
from factloom.datasets.records import NA
from factloom.errors import InputError
from factloom.learning import saved
from factloom.learning.runtime import choose_runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.models.pare import Pare
from factloom.settings.relations import RelationSettings

_ENCODER = "passage_encoder.bert."
_UNUSED = ("pooler.", "embeddings.position_ids", "embeddings.token_type_ids")


def import_checkpoint(
    path: Path, label_map: Path, encoder: str, first_marker: int, out: Path
) -> None:
    saved.check_replaceable(out)
    state, listed = _read(path), read_label_map(label_map)
    queries = state["relation_embeddings"]
    if NA not in listed or len(listed) != len(queries):
        raise InputError(
            f"{label_map} has {len(listed)} labels, and the checkpoint needs {len(queries)} with "
            "NA among them. Give the rel2id file that it was trained with."
        )
    # The NYT models score NA with a classifier of its own, which no prediction uses.
    classifier = "fc2" if "fc2.weight" in state else "fc"
    if classifier == "fc2" and listed[0] != NA:
        raise InputError(f"the checkpoint has NA first, and {label_map} has {listed[0]!r} first.")
    labels = [NA, *sorted(set(listed) - {NA})]
    vocabulary = Vocabulary.of_encoder(encoder).with_unused_markers(first_marker)
    settings = RelationSettings(encoder=encoder, prime_classifier=False, summary="attention")
    network = Pare.untrained(vocabulary, labels, settings, choose_runtime("cpu")).network
    theirs = {key.removeprefix(_ENCODER): state[key] for key in state if key.startswith(_ENCODER)}
    head = {f"classifier.{part}": state.get(f"{classifier}.{part}") for part in ("weight", "bias")}
    try:
        used = {key: weight for key, weight in theirs.items() if not key.startswith(_UNUSED)}
        network.encoder.transformer.load_state_dict(used)
        network.head.load_state_dict(head | {"queries": queries[list(map(listed.index, labels))]})
    except RuntimeError as error:
        reason = str(error).splitlines()[1].strip()[:200]
        raise InputError(f"{path} does not fit the encoder {encoder!r}: {reason}") from None
    with saved.writing(out, np.zeros(0, dtype=np.uint64)) as folder:
        network.encoder.stock = None  # every weight differs from the stock one
        network.save(folder)
        vocabulary.save(folder)
        card = {"task": "relations", "labels": labels, "settings": settings.model_dump()}
        saved.write_card(folder, card | {"metric": "auc", "best_epoch": None, "history": []})


def _read(path: Path) -> dict[str, Any]:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
        raise InputError(
            f"{path} is no whole checkpoint, or holds more than weights. Nothing in it was run."
        ) from None
    state = stored.get("state_dict") if isinstance(stored, dict) else None
    # DataParallel, with which they train, puts "module." in the names.
    state = {str(key).replace("module.", ""): weight for key, weight in (state or {}).items()}
    if "relation_embeddings" not in state:
        raise InputError(f'{path} is not a PARE checkpoint: it has no "relation_embeddings".')
    return state
