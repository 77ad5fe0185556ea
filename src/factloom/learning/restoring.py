"""Reading the weights and the tokenizer of a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from factloom.errors import InputError
from factloom.learning import hub, saved
from factloom.learning.bare_bert import load_bare
from factloom.learning.compact import apply_changes
from factloom.learning.encoder import Encoder
from factloom.learning.runtime import Runtime, explaining_memory
from factloom.learning.vocabulary import Vocabulary


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Explain a file that cannot be parsed. Any other failure is not the folder's fault."""
    try:
        with explaining_memory(f"loading the model at {folder}", "Free some, or use --device cpu."):
            yield
    except InputError:
        raise
    except (SafetensorError, ValueError, FileNotFoundError) as error:
        raise InputError(f"the model at {folder} is damaged. Copy or train it again.") from error


def restore(folder: Path, runtime: Runtime) -> tuple[Encoder, Vocabulary]:
    return restore_encoder(folder, runtime), restore_vocabulary(folder)


def restore_encoder(folder: Path, runtime: Runtime, part: str = saved.ENCODER) -> Encoder:
    card = saved.read_card(folder)
    if stock := card.get("stock"):
        layers = stock.get("layers") if part == saved.ENCODER else None
        encoder = _read_stock_encoder(stock["encoder"], runtime, stock["revision"], layers)
        if stock["changed"] and part == saved.ENCODER:
            apply_changes(encoder, folder / saved.CHANGES)
    else:
        encoder = _read_own_encoder(folder / part, runtime)
    if runtime.precision == "int8" or (runtime.may_use_int8 and card.get("int8")):
        encoder.quantise()
    return encoder.eval()


def _read_own_encoder(folder: Path, runtime: Runtime) -> Encoder:
    if runtime.may_skip_transformers and (bare := load_bare(folder)):
        return Encoder(bare, runtime.device)
    return Encoder.load(folder, runtime.device)


def _read_stock_encoder(
    name: str, runtime: Runtime, revision: str | None, layers: int | None
) -> Encoder:
    if runtime.may_skip_transformers:
        source = Path(hub.locate(name, revision))
        with hub.loading(name):
            if bare := load_bare(source, layers):
                return Encoder(bare, runtime.device)
    encoder = Encoder.load(name, runtime.device, revision)
    if layers and layers != encoder.transformer.config.num_hidden_layers:
        encoder.keep_lowest(layers)
    return encoder


def restore_vocabulary(folder: Path) -> Vocabulary:
    return Vocabulary.load(folder, saved.read_card(folder).get("stock"))
