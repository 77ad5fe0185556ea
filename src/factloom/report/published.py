"""The papers' own figures in percent, by catalog dataset: a title, a header and rows."""

from typing import Any

_PARE = "Published: Rathore et al. 2022, Table"
_ESCI = "Published: Tan et al. 2021, Table"
_ADDED = ("+ POS", "+ basic similarities", "+ extended similarities")
_VARIANTS = [name for model in ("BERT", "Multilingual BERT") for name in (model, *_ADDED)]
_BERT = ("BERT+Att", "BERT+Avg", "BERT+One", "CIL", "PARE")


def _rows(names: Any, *columns: tuple[float, ...]) -> list[tuple[Any, ...]]:
    return list(zip(names, *columns, strict=True))


PUBLISHED: dict[str, list[tuple[str, tuple[str, ...], list[tuple[Any, ...]]]]] = {
    "nyt10d": [
        (
            f"{_PARE} 1",
            ("Model", "AUC", "P@M"),
            _rows(
                ("PCNN-Att", "RESIDE", "DISTRE", "REDSandT", "CIL", "PARE"),
                (34.1, 41.5, 42.2, 42.4, 50.8, 51.8),
                (69.4, 77.2, 66.8, 75.3, 86.0, 89.0),
            ),
        ),
        (
            f"{_PARE} 4",
            ("Ablation", "AUC"),
            _rows(
                (
                    "Length 256",
                    "Length 32",
                    "[CLS] summary",
                    "No padding",
                    "No [SEP]",
                    "No markers",
                ),
                (48.1, 31.2, 46.1, 48.3, 49.4, 14.9),
            ),
        ),
    ],
    "nyt10m": [
        (
            f"{_PARE} 1",
            ("Model", "AUC", "Macro-F1"),
            _rows(_BERT, (51.2, 56.7, 58.1, 59.4, 61.2), (25.8, 35.7, 33.9, 36.3, 37.3)),
        ),
        (
            "Published: Rathore et al. 2022, section 4.2",
            ("Model", "Share of AUC lost to entity permutation"),
            _rows(("CIL", "PARE"), (28.1, 16.8)),
        ),
    ],
    "wiki20m": [
        (
            f"{_PARE} 1",
            ("Model", "AUC", "Macro-F1"),
            _rows(_BERT, (70.9, 89.9, 88.9, 89.7, 90.9), (64.3, 82.0, 81.1, 82.6, 83.4)),
        )
    ],
    "disrex": [
        (
            f"{_PARE} 1",
            ("Model", "AUC", "Micro-F1", "Macro-F1"),
            _rows(
                ("PCNN+Att", "mBERT+Att", "mBERT+One", "mBERT+Avg", "mBERT+MNRE", "mPARE"),
                (67.8, 80.6, 80.9, 82.4, 82.1, 86.9),
                (63.4, 74.1, 74.0, 75.3, 76.1, 79.4),
                (43.7, 69.9, 68.9, 71.0, 72.7, 76.3),
            ),
        ),
        (
            f"{_PARE} 7",
            ("AUC", "de", "en", "es", "fr"),
            [
                ("mBERT+Avg", 77.7, 79.9, 82.1, 83.1),
                ("mBERT+MNRE", 75.5, 79.6, 81.6, 82.2),
                ("mPARE", 81.7, 83.2, 85.3, 86.8),
            ],
        ),
    ],
    "case2021": [
        (
            f"{_ESCI} 2",
            ("Model", "CoNLL F1", "ARI macro", "ARI micro", "V macro", "V micro"),
            _rows(
                _VARIANTS,
                (84.46, 83.15, 84.31, 84.92, 82.56, 83.98, 82.83, 81.80),
                (64.73, 56.81, 64.63, 66.78, 59.97, 61.79, 60.62, 57.53),
                (54.76, 48.94, 55.98, 57.66, 52.64, 52.89, 50.09, 48.74),
                (68.76, 60.58, 67.54, 70.68, 62.00, 65.59, 64.47, 61.71),
                (60.82, 54.44, 60.35, 62.94, 55.41, 58.33, 56.20, 54.70),
            ),
        ),
        (
            f"{_ESCI} 3",
            ("CoNLL F1", "en", "es", "pt"),
            _rows(
                _VARIANTS,
                (80.54, 77.79, 77.23, 81.20, 77.89, 79.33, 78.13, 76.68),
                (80.18, 82.17, 80.11, 80.91, 76.55, 81.43, 83.15, 81.52),
                (88.85, 90.58, 90.21, 92.18, 87.22, 90.92, 93.03, 90.36),
            ),
        ),
    ],
}
