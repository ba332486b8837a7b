"""Running a command that prints JSON, and keeping what it printed with how it was run."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

DIRECTORY = Path(__file__).with_name("results")
#: Parts of an output that are large, or name the machine's files.
_LEFT_OUT = {"recipe", "breakdown", "curve", "report", "data", "confusion", "classes", "inductive", "calibration"}


def read_records() -> dict[str, dict[str, Any]]:
    """Return each command's latest record."""
    lines = (line for file in sorted(DIRECTORY.glob("*.jsonl")) for line in file.read_text().splitlines())
    return {record["command"]: record for record in map(json.loads, lines)}


def record_command(command: str, name: str) -> None:
    """Run a command from the repository's root, and add its record to the file of this name."""
    import torch

    import pykeen_gnn

    program, *arguments = map(os.path.expandvars, shlex.split(command))
    start = time.perf_counter()
    printed = subprocess.check_output([Path(sys.executable).with_name(program), *arguments], cwd=DIRECTORY.parents[1])
    output = _compact_value(json.loads(printed))
    cpu = f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.backends.cpu.get_cpu_capability()}"
    line = {
        "command": command,
        "seed": output.pop("seed", output.pop("seeds", None)),
        "hardware": torch.cuda.get_device_name() if torch.cuda.is_available() else cpu,
        "threads": torch.get_num_threads(),
        "seconds": round(time.perf_counter() - start),
        "version": pykeen_gnn.__version__,
        "output": output,
    }
    with (DIRECTORY / f"{name}.jsonl").open("a") as file:
        file.write(json.dumps(line) + "\n")


def _compact_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _compact_value(x) for key, x in value.items() if key not in _LEFT_OUT}
    if isinstance(value, list):
        return [_compact_value(x) for x in value]
    return round(value, 5) if isinstance(value, float) else value
