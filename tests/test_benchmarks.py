import pytest

from benchmarks import arms
from benchmarks.workloads import draw, examples_of
from factloom.learning.runtime import choose_runtime


@pytest.mark.parametrize(("task", "name"), [("relations", "en"), ("events", "events")])
def test_the_speed_benchmarks_arms_run_on_the_same_examples(task, name, encoder):
    sample = draw(task, f"sample_{name}", 12)
    plan = sample.plan(sample.model(encoder, choose_runtime("cpu")), sample.records)
    assert len(examples_of(plan)) == len(sample.examples) > 2
    assert arms.recipe(sample, encoder, True, 2) > 0
    assert arms.plain(sample, encoder, False) > 0
    assert arms.ours(sample, encoder, False) > 0
