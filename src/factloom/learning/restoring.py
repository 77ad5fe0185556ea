"""Reading the weights and the tokenizer of a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from factloom.errors import InputError
from factloom.learning import saved
from factloom.learning.encoder import Encoder
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (SafetensorError, RuntimeError, ValueError, FileNotFoundError) as error:
        raise InputError(f"the model at {folder} is damaged. Copy or train it again.") from error


def restore(folder: Path, runtime: Runtime) -> tuple[Encoder, Vocabulary]:
    return Encoder.for_prediction(folder / saved.ENCODER, runtime), Vocabulary.load(folder)
