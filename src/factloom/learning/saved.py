"""The saved-model folder: its files, its card, its version, and what may leave a project.

A folder holds its encoder whole, or its card names a `stock` encoder of the Hugging Face hub. The
weights are then the stock ones, plus the rounded CHANGES, and then overwritten by the TRAINED rows.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from factloom.console import warn
from factloom.errors import InputError
from factloom.files import read_json, replacing_folder, sha256, write_json, write_json_lines
from factloom.learning import hub
from factloom.learning.batching import save_array
from factloom.learning.digests import digest

FORMAT_VERSION = 6

CARD = "model.json"
HEAD = "head.safetensors"
TOKENIZER = "tokenizer.json"
SPECIAL_IDS = "special_ids.json"
TRAINED_ON = "trained_on.npy"
TIMING = "timing.json"  # apart from the card, which the same data and seed give byte for byte
FITTED = "fitted.json"
KNOWLEDGE = "knowledge.json"  # the entities of the training rows; before format 6, their facts too

ENCODER = "encoder"
FROZEN_ENCODER = "frozen_encoder"
CHANGES = "encoder_changes.safetensors"  # of a compact model, or of the one that it started from
TRAINED = "encoder_trained.safetensors"

# What an exported folder gains, so that it needs nothing else.
STOCK_ENCODER = "stock_encoder"
TAGGERS = "taggers"
WORD_VECTORS = "word_vectors.txt"

_WHOLE = (f"{ENCODER}/{hub.CONFIG}", f"{ENCODER}/{hub.WEIGHTS}", TOKENIZER)
# The files that decide predictions. Stored versions depend on their order.
_BEHAVIOUR = (
    *(f"{ENCODER}/{hub.WEIGHTS}", HEAD, TOKENIZER, SPECIAL_IDS, KNOWLEDGE, FITTED),
    *(f"{FROZEN_ENCODER}/{hub.WEIGHTS}", CHANGES, TRAINED),
)
_OURS = {
    *(CARD, TRAINED_ON, TIMING, ENCODER, FROZEN_ENCODER, f"{FROZEN_ENCODER}/{hub.CONFIG}"),
    *(STOCK_ENCODER, TAGGERS, WORD_VECTORS, *_WHOLE, *_BEHAVIOUR),
}
_ABOUT_TRAINING = {"dataset", "encoder", "na_ratio", "partly_labelled", "prime_classifier", "train"}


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


def write_entities(folder: Path, knowledge: dict[str, Any]) -> None:
    """Keep the entities of the training rows for `extract` to find, but never their facts."""
    write_json_lines(folder / KNOWLEDGE, [{"entities": knowledge["entities"]}])


def read_card(folder: Path) -> dict[str, Any]:
    """The card of a whole model folder, with the keys that today's format has."""
    return _migrated(_stored_card(folder))


def _migrated(card: dict[str, Any]) -> dict[str, Any]:
    """The one migration. It is in memory, so that a stored model's files and version stay."""
    card = {"languages": [], "tools": {}} | card
    if card["format_version"] == 1:  # which had only the papers' networks, and did not name them
        papers = {"relations": {"summary": "attention"}, "events": {"architecture": "esci"}}
        card["settings"] = card["settings"] | papers[card["task"]]
    return card


def read_fitted(folder: Path, card: dict[str, Any]) -> dict[str, Any]:
    """What was fitted beside the network. Format 1 fitted nothing."""
    return read_json(folder / FITTED) if card["format_version"] > 1 else {}


def _stored_card(folder: Path) -> dict[str, Any]:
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
    if stock := card.get("stock"):
        needed += [
            name for key, name in (("changed", CHANGES), ("trained", TRAINED)) if stock.get(key)
        ]
    elif card.get("has_encoder", True):
        needed += _WHOLE
    else:  # a language model's is on its server
        needed.remove(SPECIAL_IDS)
    if missing := [name for name in needed if not (folder / name).is_file()]:
        raise InputError(f"the model at {folder} lacks {missing[0]}. Copy or train it again.")
    return card


def stock_source(folder: Path, card: dict[str, Any]) -> tuple[str, str | None]:
    """The name and revision to load the stock encoder by. An exported folder has its own copy."""
    if (folder / STOCK_ENCODER).is_dir():
        return str(folder / STOCK_ENCODER), None
    return card["stock"]["encoder"], card["stock"]["revision"]


def copy_without_names(folder: Path, target: Path) -> None:
    """Copy a model for others to use, without the names and facts of its training rows."""
    plainly = shutil.copyfile  # so that a read-only link to DVC's cache becomes an ordinary file
    shutil.copytree(folder, target, False, lambda *_: [KNOWLEDGE], plainly, dirs_exist_ok=True)


def copy_names(folder: Path, target: Path) -> None:
    if (folder / KNOWLEDGE).exists():
        write_entities(target, read_json(folder / KNOWLEDGE))
    else:
        warn("the model holds no entity names, so none are included.")


def make_self_contained(folder: Path) -> None:
    """Add the stock encoder. Drop the training data's hashes, which only promotion reads."""
    if "stock" in (card := read_card(folder)) and not (folder / STOCK_ENCODER).exists():
        hub.copy_model(*stock_source(folder, card), folder / STOCK_ENCODER)
    save_array(folder / TRAINED_ON, np.zeros(0, dtype=np.uint64))


def tool(folder: Path, card: dict[str, Any], key: str, bundled: str) -> str | None:
    """A path that a model needs: what its folder holds, or else what training used, if there."""
    places = map(Path, [(folder / bundled).resolve(), card["tools"].get(key) or ""])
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
    # Other programs write a model.json too.
    if others := found - _OURS if {CARD, TRAINED_ON} <= found else found:
        raise InputError(
            f"{folder} holds {min(others)}, which saving a model there would delete. "
            "Choose a new or empty folder."
        )


def version(folder: Path) -> str:
    """What a model's results say that they came from."""
    return fingerprint(folder)[:12]


def fingerprint(folder: Path) -> str:
    """The same for two models that predict alike, however they were trained."""
    card = _stored_card(folder)
    settings = {key: value for key, value in card["settings"].items() if key not in _ABOUT_TRAINING}
    # From format 6 on, a model has one version with and without its entities' names.
    names = [name for name in _BEHAVIOUR if name != KNOWLEDGE or card["format_version"] < 6]
    files = [sha256(folder / name) for name in names if (folder / name).exists()]
    files += [card["stock"]] if "stock" in card else []
    return digest(card["task"], card.get("labels"), sorted(settings.items()), files)
