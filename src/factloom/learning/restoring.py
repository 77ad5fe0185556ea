"""Reading the weights and the tokenizer of a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from factloom.errors import InputError, RunError
from factloom.learning import saved
from factloom.learning.bare_bert import load_bare
from factloom.learning.compact import apply_changes
from factloom.learning.encoder import Encoder
from factloom.learning.quantised import quantise
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, RunError):
        raise
    except (SafetensorError, RuntimeError, ValueError, FileNotFoundError) as error:
        raise InputError(f"the model at {folder} is damaged. Copy or train it again.") from error


def restore(folder: Path, runtime: Runtime) -> tuple[Encoder, Vocabulary]:
    return restore_encoder(folder, runtime), restore_vocabulary(folder)


def restore_encoder(folder: Path, runtime: Runtime, part: str = saved.ENCODER) -> Encoder:
    may_be_bare = runtime.only_predicts and runtime.device.type == "cpu"
    if stock := saved.read_card(folder).get("stock"):
        encoder = Encoder.load(stock["encoder"], runtime.device, stock["revision"])
        if stock.get("layers"):
            encoder.keep_lowest(stock["layers"])
        if stock["changed"] and part == saved.ENCODER:
            apply_changes(encoder, folder / saved.CHANGES)
    elif may_be_bare and (bare := load_bare(folder / part)):
        encoder = Encoder(bare, runtime.device)
    else:
        encoder = Encoder.load(folder / part, runtime.device)
    if runtime.precision == "int8":
        quantise(encoder.transformer)
    return encoder.eval()


def restore_vocabulary(folder: Path) -> Vocabulary:
    if (folder / saved.TOKENIZER).exists():
        return Vocabulary.load(folder)
    stock = saved.read_card(folder)["stock"]
    return Vocabulary.load(folder, Vocabulary.of_encoder(stock["encoder"], stock["revision"]))
