"""Loading from the Hugging Face hub or a folder, quietly and with clear errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from factloom.errors import InputError, PassingError, with_causes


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
def loading(name: str) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        with quietly():
            yield
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0]
        if _was_refused(error):
            reason = "it is no folder, and the hub has no such model that you may read."
        elif "couldn't connect" in reason:
            raise PassingError(
                f"cannot download the encoder {name!r}: the hub does not answer. "
                "Check the connection, or set `encoder` to a folder."
            ) from error
        raise InputError(
            f"cannot load the encoder {name!r}: {reason}\n"
            "`encoder` takes the name of a Hugging Face model, or a folder that holds one."
        ) from error


def _was_refused(error: BaseException) -> bool:
    """transformers reports some refusals as a failure to connect."""
    responses = (getattr(cause, "response", None) for cause in with_causes(error))
    return any(getattr(each, "status_code", None) in (401, 403, 404) for each in responses)
