#!/usr/bin/env python3
"""Compare the CPU per request of one or more oncegate builds with nginx and Lua's.

A shared machine changes speed from one second to the next, which blurs runs that follow each
other. Here every contender stays up and their loads take turns many times a second, so that all
meet the same machine. The pauses spoil latency; compare.py measures that.
"""

import argparse
import contextlib
import itertools
import signal
import subprocess
import time
from collections.abc import Iterator
from functools import partial

import rig
from bodies import BODIES
from compare import PEER, ratios

SLICE_SECONDS = 0.06
Load = subprocess.Popen[str]
# Each load's distinct events, and how both sides connect to the app. Duplicates never reach it.
LOADS = {
    "first": (rig.ENDLESS, "reused"),
    "fresh": (rig.ENDLESS, "fresh"),
    "duplicates": (rig.REPEATED_EVENTS, "reused"),
}


def take_turn(load: Load) -> None:
    load.send_signal(signal.SIGCONT)
    time.sleep(SLICE_SECONDS)
    load.send_signal(signal.SIGSTOP)


@contextlib.contextmanager
def paused_load(running: rig.Rig, longest_seconds: int) -> Iterator[Load]:
    with subprocess.Popen(running.wrk(longest_seconds), stdout=subprocess.PIPE, text=True) as load:
        try:
            take_turn(load)
            yield load
        finally:
            load.kill()


def finish(load: Load) -> float:
    load.send_signal(signal.SIGCONT)
    # wrk reports only once a signal has reached its main thread, which a waking process may miss.
    for _ in range(50):
        load.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            return rig.answered(load.communicate(timeout=0.1)[0])
    raise SystemExit("wrk did not stop")


def load_in_turns(rigs: list[rig.Rig], seconds: int) -> list[float]:
    """Gives each rig that many seconds of load, and returns how many requests each answered."""
    with contextlib.ExitStack() as stack:
        longest = 2 * seconds * len(rigs)
        loads = [stack.enter_context(paused_load(running, longest)) for running in rigs]
        for load in loads * round(seconds / SLICE_SECONDS):
            take_turn(load)
        return [finish(load) for load in loads]


def measure(
    commands: dict[str, rig.Command], sender: str, size: int, load: str, seconds: int
) -> dict[str, rig.Row]:
    distinct, app_connections = LOADS[load]
    start = partial(rig.started, sender=sender, app_connections=app_connections)
    with contextlib.ExitStack() as stack:
        rigs = [stack.enter_context(start(c, size, distinct)) for c in commands.values()]
        before = [running.cpu() for running in rigs]
        answered = load_in_turns(rigs, seconds)
        rows = {}
        for name, running, requests, cpu in zip(commands, rigs, answered, before, strict=True):
            running.expect_delivered(min(requests, distinct))
            rows[name] = running.cpu_per_event(cpu, requests)
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--oncegate", nargs="+", required=True, help="release binaries")
    parser.add_argument("--senders", nargs="+", choices=BODIES, default=BODIES)
    parser.add_argument("--size", nargs="+", type=int, default=[2048], help="body bytes")
    parser.add_argument(
        "--loads",
        nargs="+",
        choices=LOADS,
        default=LOADS,
        help="`fresh` is first deliveries, each on a new connection to the app",
    )
    parser.add_argument("--seconds", type=int, default=10, help="of load on each contender")
    args = parser.parse_args()
    builds = {f"oncegate {n}": rig.oncegate(path) for n, path in enumerate(args.oncegate, 1)}
    for sender, size, load in itertools.product(args.senders, args.size, args.loads):
        commands = {PEER: rig.nginx("nginx-lua.conf"), **builds}
        rows = measure(commands, sender, size, load, args.seconds)
        shares = {f"{name}/peer": ratios(rows[name], rows[PEER]) for name in builds}
        rig.print_table(f"{sender} {size} {load}", rows | shares)


if __name__ == "__main__":
    main()
