"""Timing a call in this process, or a whole command from outside."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple

import jax
import psutil


class Cost(NamedTuple):
    seconds: float
    gigabytes: (
        float  # The peak of resident memory with its workers, less the pages of mapped files.
    )


class Timed(NamedTuple):
    seconds: float
    result: Any


def timed(function, *arguments, repeats=1):
    """The best of so many calls, each until the device has finished, and the last result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = jax.block_until_ready(function(*arguments))
        times.append(time.perf_counter() - began)
    return Timed(min(times), result)


def run_command(arguments, cache, cold=False, module="weblearn_jax"):
    """Runs `weblearn` or a script. A cold run has no compiled code, word vectors or features."""
    if cold:
        shutil.rmtree(cache, ignore_errors=True)
    return run_python(["-m", module, *arguments], WEBLEARN_CACHE=str(cache))


def run_python(arguments, **environment):
    began, peak, polls, family = time.perf_counter(), 0, itertools.count(), []
    with tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, *map(str, arguments)]
        process = psutil.Popen(
            command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=errors
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                if next(polls) % 25 == 0:  # Finding them takes a look at every process.
                    family = [process, *process.children()]
                usage = [each.memory_info() for each in family if each.is_running()]
                peak = max(peak, sum(each.rss - getattr(each, "shared", 0) for each in usage))
            time.sleep(0.02)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
    return Cost(time.perf_counter() - began, peak / 1e9)
