"""Starting and monitoring the subprocess that trains one model of a comparison."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import psutil
from pykeen.datasets import Dataset
from tqdm.auto import tqdm

from ..registration import get_registered_classes
from ..reports import Entry
from ..storage.directory import Contents, write_directory, write_file
from ..storage.serialization import serialize_dataset
from .worker import CLASSES, DATASET

_POLL_SECONDS = 0.02
#: The return code of a process that SIGKILL ended.
_KILLED = -9
_WORKER_CODE = (
    "from pykeen_gnn import process; process.prepare_imports(); from pykeen_gnn.comparison.worker import main; main()"
)


def write_shared_inputs(directory: Path, dataset: Dataset) -> None:
    """Write the data set and the user's classes for the workers that run in ``directory``."""
    # cloudpickle copies a class from a script or a notebook, which a worker cannot import.
    (directory / CLASSES).write_bytes(cloudpickle.dumps(get_registered_classes()))
    write_directory(directory / DATASET, Contents({}, serialize_dataset(dataset)), overwrite=False)


def run_worker(title: str, recipe: dict[str, Any], seeds: list[int], directory: Path, bar: tqdm) -> Entry:
    """Train a recipe with each seed in a subprocess, and return its results or the error that ended it."""
    job_path = directory / "job.json"
    results_path = directory / "results.jsonl"
    log_path = directory / "log.txt"
    job = {"recipe": recipe, "seeds": seeds, "results": str(results_path), "parent": os.getpid()}
    write_file(job_path, {**job, "sys_path": list(map(str, sys.path))})
    results_path.write_text("")
    command = [sys.executable, "-P", "-c", _WORKER_CODE, str(job_path)]
    final_count = bar.n + len(seeds)
    with log_path.open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            peak_bytes = _monitor_process(process, results_path, bar)
        finally:
            process.kill()
    bar.update(final_count - bar.n)
    records = [json.loads(line) for line in results_path.read_text().split("\n")[:-1]]
    runs = [record for record in records if "error" not in record]
    error = records[-1].get("error") if records else None
    if error is None and len(runs) < len(seeds):
        error = _describe_exit(process.returncode, log_path)
    return Entry(title, recipe, runs, peak_bytes / 1e9, error)


def _monitor_process(process: subprocess.Popen[bytes], results_path: Path, bar: tqdm) -> int:
    """Advance ``bar`` for each result until the process ends, and return its peak resident memory in bytes."""
    monitored = psutil.Process(process.pid)
    initial_count = bar.n
    peak_bytes = results_size = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
            peak_bytes = max(peak_bytes, monitored.memory_info().rss)
            process.wait(_POLL_SECONDS)
        if (size := results_path.stat().st_size) != results_size:
            results_size = size
            bar.update(initial_count + results_path.read_text().count("\n") - bar.n)
    return peak_bytes


def _describe_exit(return_code: int, log_path: Path) -> str:
    if return_code == _KILLED:
        cause = "It was killed, most likely for lack of memory."
    else:
        cause = log_path.read_text(errors="replace").strip().rpartition("\n")[2]
    return f"Its process ended with status {return_code}. {cause}"
