"""The MLflow model around a saved folder. MLflow stores this file and runs it to load the model.

It may then meet a later factloom, so it uses only the public interface.
"""

import os
import threading
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import PythonModel, PythonModelContext

import factloom

MAX_CHARACTERS = 1_000_000  # of text in one request to a server
MAX_PAIRS = 125_000  # of its event sentences, which is what the longest article has
_SERVING = "_MLFLOW_IS_IN_SERVING_ENVIRONMENT"

_OF_ARTICLES = {"text", "id", "language", "date", "title", "url"}
_ONLY_OF_ARTICLES = ["language", "date", "title", "url"]


class Refusal(MlflowException):
    def serialize_as_json(self) -> str:
        self.message = self.args[0]  # the server has put the whole request in front of it
        return super().serialize_as_json()


def _plain(value: Any) -> Any:
    """A cell as the JSON value that it was sent as. A data frame fills gaps with NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return None if pd.isna(value) else value


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    rows = _plain(frame.to_dict("records"))
    if len(rows) == 1 and any(isinstance(rows[0].get(key), list) for key in ("text", "id", "h")):
        # MLflow hands over an object of columns as one row.
        try:
            return _plain(pd.DataFrame(rows[0], dtype=object).to_dict("records"))
        except ValueError:
            raise factloom.InputError("the columns differ in length. Send rows.") from None
    return rows


def _length(value: Any) -> int:
    if isinstance(value, list | np.ndarray | pd.Series):
        return sum(map(_length, value))
    return len(value) if isinstance(value, str) else 0


def _check_size(frame: pd.DataFrame) -> None:
    length = sum(_length(frame.get(key)) for key in ("text", "token", "sentences"))
    if length > MAX_CHARACTERS and os.environ.get(_SERVING):
        raise factloom.InputError(
            f"the request has {length:,} characters of text, and the limit is "
            f"{MAX_CHARACTERS:,}. Send it in parts."
        )


def _answer(predictor: Any, frame: pd.DataFrame, threshold: float | None) -> Any:
    if frame.columns.empty:
        raise factloom.InputError('found no row with a known key. Send [{"text": "..."}].')
    if "text" in frame and set(frame) <= _OF_ARTICLES:
        return predictor.extract(_rows(frame), threshold=threshold)
    if threshold is not None:
        raise factloom.InputError("`threshold` is for rows of plain `text`. Leave it out.")
    return predictor.predict(_rows(frame.drop(columns=_ONLY_OF_ARTICLES, errors="ignore")))


class FactloomModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self._folder = context.artifacts["model"]
        self._predictor: Any = None
        # The server gives each request a thread, and a predictor keeps caches between its steps.
        self._turn = threading.Lock()

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> Any:
        try:
            _check_size(model_input)
            with self._turn:
                # Not in load_context, which MLflow also calls while it only stores the model.
                self._predictor = self._predictor or factloom.load(self._folder)
                if os.environ.get(_SERVING) and hasattr(self._predictor, "most_pairs"):
                    self._predictor.most_pairs = MAX_PAIRS
                return _answer(self._predictor, model_input, (params or {}).get("threshold"))
        except factloom.InputError as error:
            raise Refusal(str(error), INVALID_PARAMETER_VALUE) from None


set_model(FactloomModel())
