import pytest

from factloom.learning.results import warn_if_weak

TRIVIAL, SHORT = "no better than the 0.3000", "too few steps: 30, where"


@pytest.mark.parametrize(
    ("score", "steps", "expected"),
    [
        (0.3, 100, [TRIVIAL]),
        (0.31, 100, []),
        (0.2, 30, [TRIVIAL, SHORT]),
        (0.9, 30, [SHORT]),
        (0.95, 30, []),
        (None, 30, [SHORT]),
        (0.2, None, [TRIVIAL]),
    ],
)
def test_a_weak_or_short_training_is_pointed_out(score, steps, expected, capsys):
    history = [{"validation": 0.0}, {"validation": score}, {"validation": 0.0}]
    card = {"metric": "auc", "best_epoch": 2, "history": history, "baseline": 0.3, "steps": steps}
    warn_if_weak(card)
    said = capsys.readouterr().err
    assert [message for message in (TRIVIAL, SHORT) if message in said] == expected
    assert ("train.epochs to at least 10." in said) == (SHORT in expected)
