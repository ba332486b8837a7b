"""A benchmark's command line and its table."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from measure import Hardware, measure_hardware, run_in_process
from steps import Timing

_ROW = "{:<10}{:<10}{:>10}{:>7}  {:<15}{:>9}{:>7}{:>10}{:>10}{:>9}"


class Case(NamedTuple):
    """What to time, and beside whom."""

    #: Takes the name of our model or of a peer, and a data set.
    function: Callable[[str, str], Timing]
    peers: Sequence[str] = ()
    data: Sequence[str] = ("WN18RR", "FB15k237")


def _print_rows(name: str, case: Case, ours: str, data: str, hardware: Hardware) -> None:
    (seconds, work), memory = run_in_process(case.function, ours, data)
    floor = (
        [f"{hardware.compute_floor(**work):.4f}", f"{seconds / hardware.compute_floor(**work):.2f}x"]
        if work
        else ["-"] * 2
    )
    for peer in case.peers or [None]:
        columns = ["-"] * 4
        if peer is not None:
            (peer_seconds, _), peer_memory = run_in_process(case.function, peer, data)
            columns = [peer, f"{peer_seconds:.3f}", f"{peer_memory:.2f}", f"{peer_seconds / seconds:.1f}x"]
        print(_ROW.format(name, data, f"{seconds:.4f}", f"{memory:.2f}", *columns, *floor), flush=True)


def main(description: str | None, ours: str, cases: Mapping[str, Case], warm_up: Sequence[str] = ()) -> None:
    """Print one row for each case, data set and peer. The cases in ``warm_up`` first fill Numba's cache."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(cases)}; by default all")
    parser.add_argument("--no-peer", action="store_true", help="skip the peers, which take nearly all the time")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"unknown case: {', '.join(unknown)}")
    hardware = run_in_process(measure_hardware).value
    for name in warm_up:
        run_in_process(cases[name].function, ours, cases[name].data[0])
    print(hardware)
    print(_ROW.format("case", "data", "ours s", "GB", "peer", "s", "GB", "speed-up", "floor s", "/ floor"), flush=True)
    for name in arguments.cases or cases:
        case = cases[name]._replace(peers=()) if arguments.no_peer else cases[name]
        for data in case.data:
            _print_rows(name, case, ours, data, hardware)
