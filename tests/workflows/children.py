"""The real command in a child process, which can be stopped for real. Forking saves importing torch again."""

import gc
import importlib
import itertools
import multiprocessing
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

from skinlab.train import main

RESULTS = "predictions.csv", "history.csv", "metrics.json", "model.safetensors"


class Child:
    def __init__(self, log, *arguments, prepare=lambda: None):
        importlib.import_module("skinlab.workflows.sweep")
        self.log = Path(log)
        self.process = multiprocessing.get_context("fork").Process(target=self._run, args=(arguments, prepare))
        self.process.start()

    def _run(self, arguments, prepare):
        gc.freeze()  # freeing an earlier test's ONNX session would wait for threads that a fork lacks
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdout = sys.stderr = self.log.open("w", buffering=1)
        prepare()
        main([str(argument) for argument in arguments])

    def wait(self):
        self.process.join(600)
        with suppress(ProcessLookupError):  # the workers of a killed child
            os.killpg(self.process.pid, signal.SIGKILL)
        return self.process.exitcode

    def resume(self):
        os.kill(self.process.pid, signal.SIGCONT)

    @property
    def output(self):
        return self.log.read_text()


def at(event, name, count, action):
    """A `prepare` that acts just before the `count`-th "open" of, or "os.rename" from, a file with `name` in it.

    A training step is an event too: "step", with a name such as "of epoch 2".
    """
    seen = itertools.count(1)

    def hook(kind, arguments):
        if kind == event and name in str(arguments[0]) and next(seen) == count:
            action()

    def prepare():
        from skinlab.training import LesionModule

        LesionModule.on_after_backward = lambda module: sys.audit("step", f"of epoch {module.current_epoch + 1}")
        sys.addaudithook(hook)

    return prepare


def send(number):
    """To the whole process group, as a terminal and a scheduler do."""
    return lambda: os.killpg(0, number)


def fill_disk():
    """From here on the system fails any write past a file's first 20 kB."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


def results(folder):
    return {f"{path.parent.name}/{name}": path.read_bytes() for name in RESULTS for path in folder.glob(f"*/{name}")}
