"""Finding a Hugging Face model's files: in a folder, in the hub's cache, or by downloading them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from factloom.errors import InputError, RunError, TransientError, with_causes

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"

# The optional files come first, so that a cut download never looks complete without them.
_DOWNLOADS = (
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("generation_config.json", TOKENIZER, WEIGHTS),
)
_ANY_WEIGHTS = {WEIGHTS, "pytorch_model.bin"}
_ANY_TOKENIZER = {TOKENIZER, "vocab.txt", "merges.txt", "spm.model", "spiece.model", "target.spm"}


def locate(name: str, revision: str | None = None, role: str = "encoder") -> str:
    """The folder that holds a model. A model that is in the cache costs no network call.

    The name itself is returned for a repository of another layout, which transformers downloads.
    """
    if Path(name).is_dir():
        return name
    with loading(name, role):
        if folder := cached(name, revision):
            return str(folder)
        _download(name, revision, role)
        return str(cached(name, revision) or name)


def cached(name: str, revision: str | None = None) -> Path | None:
    """The model's folder in the hub's cache, if it is complete. Its name is the revision."""
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(config := try_to_load_from_cache(name, CONFIG, revision=revision), str):
        return None
    folder = Path(config).parent
    present = {path.name for path in folder.iterdir() if path.exists()}
    return folder if present & _ANY_WEIGHTS and present & _ANY_TOKENIZER else None


def revision_of(name: str, revision: str | None = None) -> str | None:
    """The commit that a cached model of the hub is loaded from. A folder has none."""
    folder = None if Path(name).is_dir() else cached(name, revision)
    return folder.name if folder else None


def copy_model(name: str, revision: str | None, target: Path) -> None:
    """Copy a model's weights and tokenizer, without the other forms that a cache may hold."""
    from huggingface_hub import snapshot_download

    files = {CONFIG, "vocab.json", *_DOWNLOADS, *_ANY_TOKENIZER}
    if not (source := Path(locate(name, revision))).is_dir():  # its weights are in an older form
        with loading(name):
            patterns = sorted(files | _ANY_WEIGHTS)
            source = Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
    weights = {WEIGHTS} if (source / WEIGHTS).exists() else _ANY_WEIGHTS
    target.mkdir()
    for file in files | weights:
        if (source / file).exists():
            shutil.copyfile(source / file, target / file)


def _download(name: str, revision: str | None, role: str) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HFValidationError

    try:
        commit = Path(hf_hub_download(name, CONFIG, revision=revision)).parent.name
        for file in _DOWNLOADS:
            try:
                hf_hub_download(name, file, revision=commit)
            except OSError as error:
                if 404 not in _statuses(error):  # which a mirror gives with no further word
                    raise
    except Exception as error:  # httpx, its proxy support and Xet share no type of error
        if isinstance(error, OSError) and error.filename:  # a fault of the disk
            raise RunError(f"cannot write the {role} {name!r} to the cache: {error}") from error
        if isinstance(error, HFValidationError) or _was_refused(error):
            raise _unusable(name, role, _NO_SUCH_MODEL) from error
        raise _interrupted(name, role, error) from error


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' reports on the pre-training heads that we leave out on purpose."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


@contextmanager
def loading(name: str, role: str = "encoder") -> Iterator[None]:
    """Explain a failure to read a model. A fault of the network is transient, so flows retry it."""
    from safetensors import SafetensorError

    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        if _was_refused(error):
            raise _unusable(name, role, _NO_SUCH_MODEL) from error
        if any(map(_is_network_fault, with_causes(error))):
            raise _interrupted(name, role, error) from error
        if isinstance(error, OSError | ValueError | SafetensorError):
            raise _unusable(name, role, _first_line(error)) from error
        raise


@contextmanager
def pretrained(name: str, revision: str | None = None, role: str = "encoder") -> Iterator[str]:
    """Yield what to give `from_pretrained`, with the same revision, and explain its failures."""
    source = locate(name, revision, role)
    with loading(name, role), quietly():
        yield source


_NO_SUCH_MODEL = "it is no folder, and the hub has no such model that you may read."


def _unusable(name: str, role: str, reason: str) -> InputError:
    return InputError(
        f"cannot load the {role} {name!r}: {reason}\n"
        "Give the name of a Hugging Face model, or a folder that holds one."
    )


def _interrupted(name: str, role: str, error: BaseException) -> TransientError:
    cause = next(filter(_is_network_fault, with_causes(error)), error)
    return TransientError(
        f"cannot download the {role} {name!r}: {_first_line(cause)}\n"
        "Check the connection and any proxy, and run again. Or give a folder that holds the model."
    )


def _is_network_fault(error: BaseException) -> bool:
    is_of_client = any(kind.__module__.startswith("httpx") for kind in type(error).__mro__)
    return is_of_client or isinstance(error, ConnectionError | TimeoutError)


def _statuses(error: BaseException) -> set[int | None]:
    responses = (getattr(cause, "response", None) for cause in with_causes(error))
    return {getattr(each, "status_code", None) for each in responses}


def _was_refused(error: BaseException) -> bool:
    return bool(_statuses(error) & {401, 403, 404})


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
