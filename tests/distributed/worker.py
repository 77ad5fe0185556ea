"""Write the gradients and predictions of however many processes run this."""

import os
import sys

import numpy as np
import psutil

from factloom.learning.launch import become_torchrun
from factloom.learning.network import infer
from factloom.learning.optimisation import Stepper
from factloom.learning.trainer import training
from factloom.settings.training import TrainSettings
from tests.learning.test_loop import untrained

BATCH_SIZES = (6, 5, 1)  # even, uneven, and too small to share
EXAMPLES = 7


def measure(encoder, out):
    settings = TrainSettings(device="cpu", processes=int(os.environ.get("WORLD_SIZE", 1)))
    with training(settings) as trainer:
        network, plan = untrained("relations", encoder, trainer)
        stepper = Stepper(network, plan.loss, settings, trainer.accelerator, 60)
        examples = [plan.example(i, np.random.default_rng(0)) for i in range(EXAMPLES)]
        results = {}
        for size in BATCH_SIZES:
            results[f"{size} loss"] = stepper.accumulate(examples[:size])
            results |= {f"{size} {n}": p.grad.numpy().copy() for n, p in network.named_parameters()}
            network.zero_grad()
        read = []

        def example_at(index):
            read.append(index)
            return examples[index]

        logits = infer(network, EXAMPLES, example_at, trainer.runtime, together=True)
        family = [psutil.Process(), psutil.Process().parent()] if settings.processes > 1 else []
        sockets = [each for member in family for each in member.net_connections()]
        results["hosts"] = [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN]
        np.savez(f"{out}{trainer.accelerator.process_index}", **results, logits=logits, read=read)


if __name__ == "__main__":
    become_torchrun(TrainSettings(device="cpu", processes=2), "tests.distributed.worker")
    measure(*sys.argv[1:])
