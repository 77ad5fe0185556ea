"""The paper's network and the linear model, with their log-odds mixed."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from factloom.events.models.esci import Esci
from factloom.events.models.linear import LinearModel
from factloom.events.pairs import Pairs
from factloom.events.predictor import Logits
from factloom.learning import saved


class Ensemble(Esci, LinearModel):
    network_shares = (0.5, 0.25, 0.75)
    encoder_folder = saved.FROZEN_ENCODER

    def complete(
        self, pairs: Pairs, held_out: Pairs, folder: Path, unseen: np.ndarray | None = None
    ) -> dict[str, Any]:
        self.fit(self.within_limit(pairs), folder)  # the network has no out-of-fold logits to mix
        return super().complete(pairs, held_out, folder)

    def restore(self, folder: Path, fitted: dict[str, Any]) -> None:
        Esci.restore(self, folder, fitted)
        LinearModel.restore(self, folder, fitted)

    def logits(self, pairs: Pairs, without: Collection[str] = ()) -> Logits:
        return Esci.logits(self, pairs, without)[0], LinearModel.logits(self, pairs, without)[1]
