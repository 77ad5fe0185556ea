"""Reading the weights and the tokenizer of a saved model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from factloom.errors import InputError
from factloom.learning import saved
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network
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


def restore(
    folder: Path, build: Callable[[Encoder, Vocabulary], Network], runtime: Runtime
) -> tuple[Network, Vocabulary]:
    encoder = Encoder.for_prediction(folder / saved.ENCODER, runtime)
    with reporting_damage(folder):
        vocabulary = Vocabulary.load(folder)
        network = build(encoder, vocabulary)
        network.head.load_state_dict(load_file(folder / saved.HEAD))
    return network.eval(), vocabulary
