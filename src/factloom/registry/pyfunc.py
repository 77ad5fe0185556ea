"""The MLflow model around a saved folder. MLflow stores this file and runs it to load the model."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

import factloom


def _plain(value: Any) -> Any:
    """A cell as the JSON value that it was sent as. A data frame fills gaps with NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return None if pd.isna(value) else value


class FactloomModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self._folder = context.artifacts["model"]
        self._predictor: Any = None

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> Any:
        # Not in load_context, which MLflow also calls while it only stores the model.
        self._predictor = self._predictor or factloom.load(self._folder)
        try:
            return self._predictor.predict(_plain(model_input.to_dict("records")))
        except factloom.InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


set_model(FactloomModel())
