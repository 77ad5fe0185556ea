"""Downloading one file: retried, checked, and never left half written."""

from pathlib import Path

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt
from tenacity.wait import wait_exponential

from factloom import console, files
from factloom.errors import RunError, TransientError

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1.0
TIMEOUT_SECONDS = (10.0, 60.0)  # to connect, and between two pieces of the answer


def download(url: str, path: Path, sha256: str | None = None) -> None:
    """Raise TransientError if the host stays unreachable, and RunError if its answer is wrong."""
    retrying = Retrying(
        retry=retry_if_exception_type(TransientError),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=FIRST_WAIT_SECONDS),
        before_sleep=_announce_retry,
        reraise=True,
    )
    with files.replacing_file(path) as scratch:
        retrying(_transfer, url, scratch, path.name)
        if sha256 and (found := files.sha256(scratch)) != sha256:
            raise RunError(f"{url} sent a file with sha256 {found}; the catalog expects {sha256}.")


def _announce_retry(state: RetryCallState) -> None:
    assert state.outcome is not None
    console.note(f"{state.outcome.exception()} Trying again in {state.upcoming_sleep:g} s.")


def _transfer(url: str, path: Path, label: str) -> None:
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            _check_status(url, response.status_code)
            _save(response, path, label)
    except requests.Timeout:
        raise TransientError(f"{url} did not answer in time.") from None
    except requests.exceptions.SSLError as error:
        raise TransientError(f"no secure connection to {url}: {error}.") from None
    except requests.exceptions.ChunkedEncodingError:
        raise TransientError(f"the download of {url} broke off.") from None
    except requests.RequestException as error:
        raise TransientError(f"cannot reach {url} ({type(error).__name__}).") from None


def _check_status(url: str, status: int) -> None:
    if status != 200:
        is_transient = status in (408, 429) or status >= 500
        raise (TransientError if is_transient else RunError)(
            f"{url} answered with status {status}."
        )


def _save(response: requests.Response, path: Path, label: str) -> None:
    length = response.headers.get("Content-Length", "")
    # The length of a compressed answer is not that of the file.
    known = length.isdigit() and "Content-Encoding" not in response.headers
    bar = console.progress(None, label, "B", total=int(length) if known else None, unit_scale=True)
    with bar, path.open("wb") as stream:
        for piece in response.iter_content(1 << 16):
            bar.update(stream.write(piece))
