"""The papers' recipe, plain transformers and factloom, in turn on the same real inputs."""

import argparse
import contextlib
import io
import platform
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from transformers import AutoConfig

from benchmarks import arms
from benchmarks.measuring import apart, matmul_rate, print_header, print_row
from benchmarks.workloads import Sample, draw, examples_of
from factloom.environment import switch_off_telemetry
from factloom.learning.runtime import choose_runtime
from factloom.settings.datasets import Task
from factloom.settings.training import SMALL_ENCODER


class Work(NamedTuple):
    name: str
    task: Task
    dataset: str
    train: bool
    size: int


WORK = (
    Work("PARE predict, Re-DocRED", "relations", "redocred", False, 128),
    Work("PARE train, Re-DocRED", "relations", "redocred", True, 64),
    Work("PARE predict, GIDS", "relations", "gids", False, 64),
    Work("ESCI predict, ECB+", "events", "ecbplus", False, 96),
    Work("ESCI train, ECB+", "events", "ecbplus", True, 48),
)


def useful_operations(sample: Sample, encoder: str, train: bool) -> tuple[float, float]:
    """The encoder's matmul operations for the text of one example, and that text's tokens."""
    model = sample.model(encoder, choose_runtime("cpu"))
    lengths = [example.visible for example in examples_of(sample.plan(model, sample.records))]
    config = AutoConfig.from_pretrained(encoder)
    width = config.hidden_size
    linear = 8 * width**2 + 4 * width * config.intermediate_size
    a_layer = statistics.mean(n * (linear + 4 * n * width) for n in lengths)
    return a_layer * config.num_hidden_layers * (3 if train else 1), statistics.mean(lengths)


def _quietly(arm: Callable[..., float], *arguments: Any) -> float:
    with contextlib.redirect_stderr(io.StringIO()):
        if torch.cuda.is_available():  # a process's first kernels take a second to load
            arm(*arguments)
        return arm(*arguments)


def _device() -> tuple[str, float]:
    """Its name and matmul rate. The parent process must not touch CUDA, or it could not fork."""
    runtime = choose_runtime()
    name = torch.cuda.get_device_name() if runtime.device.type == "cuda" else "CPU"
    return name, matmul_rate(runtime)


def measure(work: Work, encoder: str, options: argparse.Namespace, peak: float) -> None:
    sample, _ = apart(draw, work.task, work.dataset, round(work.size * options.scale))
    given = (sample, encoder, work.train)
    # Every padded example costs the same, so the recipe need not read them all.
    calls: list[tuple] = [
        (arms.recipe, *given, options.recipe_size),
        (arms.plain, *given),
        (arms.ours, *given),
    ]
    if not work.train and options.int8:
        calls.append((arms.ours, *given, True))
    rounds = [[apart(_quietly, *call) for call in calls] for _ in range(options.repeats)]
    cells, medians = [], []
    for results in zip(*rounds, strict=True):
        seconds, memory = zip(*results, strict=True)
        medians.append(statistics.median(seconds))
        low, high = 1e3 * min(seconds), 1e3 * max(seconds)
        cells.append(f"{1e3 * medians[-1]:.1f} ({low:.1f} to {high:.1f}), {max(memory):.1f} GB")
    (operations, tokens), _ = apart(useful_operations, *given)
    recipe, plain, ours, *int8 = medians
    ratios = (f"{recipe / ours:.1f}×", f"{plain / ours:.2f}×", f"{operations / ours / peak:.0%}")
    quantised = f"{cells[3]}; {recipe / int8[0]:.1f}×" if int8 else ""
    print_row(work.name, f"{len(sample.examples)} × {tokens:.0f}", *cells[:3], *ratios, quantised)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoders", nargs="+", default=[SMALL_ENCODER, "bert-base-uncased"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of examples")
    parser.add_argument("--recipe-size", type=int, default=arms.BATCH, help="the recipe's examples")
    parser.add_argument("--only", default="", help="a word of the rows to measure")
    options = parser.parse_args()
    switch_off_telemetry()
    (device, peak), _ = apart(_device)
    options.int8 = platform.machine() == "x86_64" and device == "CPU"
    print(f"{device}, {torch.get_num_threads()} threads; matmul peak {peak / 1e9:.0f} GFLOP/s.")
    print("Milliseconds for one example: median (range), and the process's peak memory.")
    for encoder in options.encoders:
        print(f"\n{encoder}\n")
        names = ("Recipe", "Plain", "factloom", "Over recipe", "Over plain", "Of peak", "int8")
        print_header("Work", "Examples × tokens", *names)
        for work in WORK:
            if options.only in work.name:
                measure(work, encoder, options, peak)


if __name__ == "__main__":
    main()
