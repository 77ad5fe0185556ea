"""The saved-model folder: its file names, its card and its format version."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from factloom.errors import InputError
from factloom.files import read_json, replacing_folder, sha256, write_json
from factloom.learning.digests import digest
from factloom.learning.ragged import save_array

FORMAT_VERSION = 5  # Earlier ones are the same, with fewer settings and optional parts.

CARD = "model.json"
ENCODER = "encoder"
HEAD = "head.safetensors"
TRAINED_ON = "trained_on.npy"
TOKENIZER = "tokenizer.json"
SPECIAL_IDS = "special_ids.json"
_BEHAVIOUR = (f"{ENCODER}/model.safetensors", HEAD, TOKENIZER, SPECIAL_IDS)
_WHOLE = (f"{ENCODER}/config.json", f"{ENCODER}/model.safetensors", TOKENIZER)
CHANGES = "encoder_changes.safetensors"  # to the stock encoder, which a compact folder only names

TIMING = "timing.json"  # apart from the card, which the same data and seed give byte for byte
KNOWLEDGE = "knowledge.json"
FITTED = "fitted.json"
FROZEN_ENCODER = "frozen_encoder"
TAGGERS = "taggers"
WORD_VECTORS = "word_vectors.txt"
_OPTIONAL_BEHAVIOUR = (KNOWLEDGE, FITTED, f"{FROZEN_ENCODER}/model.safetensors", CHANGES)
_OPTIONAL = (TIMING, KNOWLEDGE, FITTED, FROZEN_ENCODER, TAGGERS, WORD_VECTORS)


@contextmanager
def writing(out: Path, trained_on: np.ndarray) -> Iterator[Path]:
    """A new folder that takes the place of `out` once the block has written the model's files."""
    with replacing_folder(out) as folder:
        save_array(folder / TRAINED_ON, np.unique(trained_on))
        yield folder
        for weights in folder.rglob("*.safetensors"):  # written for their owner alone
            shutil.copymode(folder / CARD, weights)


def write_card(folder: Path, card: dict[str, Any]) -> None:
    write_json(folder / CARD, {"format_version": FORMAT_VERSION, **card})


def read_card(folder: Path) -> dict[str, Any]:
    """The card of a model folder that is whole and of a format that we read."""
    if not (folder / CARD).is_file():
        raise InputError(
            f"there is no model at {folder}. Give a folder that `train` or `models export` wrote, "
            "or a registry URI such as models:/pare@champion."
        )
    try:
        card = read_json(folder / CARD)
        is_newer = card["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / CARD} is damaged. Copy or train the model again.") from None
    if is_newer:
        raise InputError(
            f"the model at {folder} has format {card['format_version']}, and this factloom reads "
            f"up to {FORMAT_VERSION}. Upgrade factloom."
        )
    needed = [TRAINED_ON, SPECIAL_IDS]
    needed += _WHOLE if "stock" not in card else [CHANGES] if card["stock"]["changed"] else []
    if missing := [name for name in needed if not (folder / name).is_file()]:
        raise InputError(f"the model at {folder} lacks {missing[0]}. Copy or train it again.")
    return card


def tool(folder: Path, card: dict[str, Any], key: str, bundled: str) -> str | None:
    """A path that a model needs: what its folder holds, or else what training used, if there."""
    places = map(Path, [(folder / bundled).resolve(), card.get("tools", {}).get(key) or ""])
    present = (str(place) for place in places if place.is_absolute() and place.exists())
    return next(present, None)


def check_replaceable(folder: Path) -> None:
    """Refuse to write a model over anything but an earlier model."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. A model is saved as a folder.")
    found = {path.name for path in folder.iterdir()}
    for encoder in (ENCODER, FROZEN_ENCODER):
        found |= {f"{encoder}/{path.name}" for path in folder.glob(f"{encoder}/*")}
    ours = {CARD, TRAINED_ON, ENCODER, f"{FROZEN_ENCODER}/config.json"}
    ours |= {*_WHOLE, *_BEHAVIOUR, *_OPTIONAL, *_OPTIONAL_BEHAVIOUR}
    # Other programs write a model.json too.
    if others := found - ours if {CARD, TRAINED_ON} <= found else found:
        raise InputError(
            f"{folder} holds {min(others)}, which saving a model there would delete. "
            "Choose a new or empty folder."
        )


def version(folder: Path) -> str:
    """What a model's results say that they came from."""
    return fingerprint(folder)[:12]


def fingerprint(folder: Path) -> str:
    """The same for two models that predict alike, however they were trained."""
    card = read_card(folder)
    about_training = (
        "dataset",
        "encoder",
        "na_ratio",
        "partly_labelled",
        "prime_classifier",
        "train",
    )
    settings = {key: value for key, value in card["settings"].items() if key not in about_training}
    paths = (folder / name for name in (*_BEHAVIOUR, *_OPTIONAL_BEHAVIOUR))
    files = [sha256(path) for path in paths if path.exists()]
    files += [card["stock"]] if "stock" in card else []
    return digest(card["task"], card.get("labels"), sorted(settings.items()), files)


def settings_of(card: dict[str, Any]) -> dict[str, Any]:
    """A card's settings. Format 1 had only the papers' networks, and did not name them."""
    of_the_paper = {"relations": {"summary": "attention"}, "events": {"architecture": "esci"}}
    return card["settings"] | (of_the_paper[card["task"]] if card["format_version"] == 1 else {})
