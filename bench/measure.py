#!/usr/bin/env python3
"""Measure oncegate alone. docs/performance.md gives the method of each mode."""

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import rig

STORES = ["redis", "embedded"]
# Redis with `store.compact`.
COMPACT = "compact"
STALL_SECONDS = 30
MAX_FILL_SECONDS = 3600
Table = dict[str, rig.Row]
# The parts of a profile, by their symbols. The first that matches counts.
PARTS = {
    "kernel": r"\[k\]|__libc_|epoll_wait",
    "signature": r"sha2::",
    "copying, allocating": r"__mem|\b_?mi_",
    "oncegate": r"oncegate::",
    "hyper, tokio": r"hyper|http|bytes::|tokio|futures",
    "other": r"",
}


def on_store(binary: str, store: str) -> rig.Command:
    def compact(folder: Path, values: rig.Values) -> list[str]:
        url = f"redis://127.0.0.1:{values['redis']}"
        settings = f'store: {{ url: "{url}", namespace: bench, compact: true }}'
        return rig.oncegate(binary, store, settings=settings)(folder, values)

    return compact if store == COMPACT else rig.oncegate(binary, store)


@contextlib.contextmanager
def filling(running: rig.Rig) -> Iterator[None]:
    """Sends new events until the block ends."""
    load = [*running.wrk(MAX_FILL_SECONDS), "--timeout", f"{STALL_SECONDS}s"]
    with subprocess.Popen(load, stdout=subprocess.PIPE, text=True) as wrk:
        try:
            yield
        finally:
            wrk.send_signal(signal.SIGINT)
        rig.answered(wrk.communicate()[0])


def await_delivered(running: rig.Rig, events: float) -> float:
    """Waits until the app has had that many events, and returns how many it has had."""
    seen, progressed = 0.0, time.monotonic()
    while (delivered := running.delivered()) < events:
        if delivered > seen:
            seen, progressed = delivered, time.monotonic()
        elif time.monotonic() - progressed > STALL_SECONDS:
            raise SystemExit(f"deliveries stopped at {delivered:.0f} of {events:.0f}")
        time.sleep(0.05)
    return delivered


def inbox(args: argparse.Namespace) -> Table:
    """CPU per event accepted into the inbox and then delivered"""

    def run(store: str) -> rig.Row:
        with rig.started(rig.oncegate(args.oncegate, store, "inbox"), args.size) as running:
            cpu, start = running.cpu(), time.monotonic()
            accepted = rig.answered(subprocess.check_output(running.wrk(args.seconds), text=True))
            delivered = await_delivered(running, accepted)
            return {
                "accepted/s": accepted / args.seconds,
                "delivered/s": delivered / (time.monotonic() - start),
                **running.cpu_per_event(cpu, delivered),
                "peak_mib": running.peak_mib(),
            }

    return rig.medians({store: partial(run, store) for store in args.stores}, args.rounds)


def embedded(args: argparse.Namespace) -> Table:
    """first deliveries and duplicates on the embedded store"""
    run = partial(rig.sample, rig.oncegate(args.oncegate, "embedded"))
    loads = {load: partial(run, load, args.size, args.seconds) for load in ["first", "duplicates"]}
    columns = ["per_second", "proxy_us", "p50_ms", "p99_ms", "peak_mib"]
    rows = rig.medians(loads, args.rounds)
    return {load: {column: row[column] for column in columns} for load, row in rows.items()}


def cores(args: argparse.Namespace) -> Table:
    """first deliveries on Redis, with one core and with two"""
    load_core = "2" if 2 in os.sched_getaffinity(0) else "1"
    run = partial(rig.sample, rig.oncegate(args.oncegate), "first", args.size, args.seconds)
    entrants = {
        "one core": partial(run, "0", load_core),
        "two cores" if load_core == "2" else "two, one shared": partial(run, "0,1", load_core),
    }
    return rig.medians(entrants, args.rounds)


def idle(args: argparse.Namespace) -> Table:
    """CPU with no traffic, in thousandths of a core"""

    def used(pid: int) -> float:
        # /proc counts in ticks of 10 ms, too coarse here. This is Linux's clock_getcpuclockid.
        return time.clock_gettime(~pid << 3 | 2)

    def run(store: str) -> rig.Row:
        with rig.started(rig.oncegate(args.oncegate, store), size=0) as running:
            time.sleep(1)  # Leaves start-up out.
            before = used(running.proxy)
            time.sleep(args.seconds)
            millicores = (used(running.proxy) - before) / args.seconds * 1000
            return {"millicores": millicores, "peak_mib": running.peak_mib()}

    return {store: run(store) for store in args.stores}


def scale(args: argparse.Namespace) -> Table:
    """CPU per first delivery, and Redis memory, as a store fills with completed events"""
    rows: Table = {}
    for store in args.stores:
        with rig.started(on_store(args.oncegate, store), args.size) as running:
            empty = running.redis_memory()
            with filling(running):
                found = {n: window(running, n, args.window, empty) for n in sorted(args.events)}
        smallest = found[min(found)]["total_us"]
        for events, row in found.items():
            rows[f"{store} {events:,}"] = row | {"cpu_ratio": row["total_us"] / smallest}
    return rows


def window(running: rig.Rig, stored: int, length: int, empty: float) -> rig.Row:
    """Measures the `length` events that follow the first `stored` of a running load."""
    first = await_delivered(running, stored)
    cpu, start, memory = running.cpu(), time.monotonic(), running.redis_memory()
    events = await_delivered(running, first + length) - first
    return {
        "per_second": events / (time.monotonic() - start),
        **running.cpu_per_event(cpu, events),
        "peak_mib": running.peak_mib(),
        "redis_bytes": (memory - empty) / first,
    }


def find(args: argparse.Namespace) -> Table:
    """time and CPU for `events list --find` among completed events"""

    def search(running: rig.Rig, text: str, matches: int) -> rig.Row:
        command = [str(Path(args.oncegate).resolve()), "events", "list", "--json", "--find", text]
        cpu, start = running.cpu(), time.monotonic()
        with subprocess.Popen(command, cwd=running.folder, stdout=subprocess.PIPE) as listing:
            times = [time.monotonic() - start for _ in listing.stdout or []]
        if listing.returncode or len(times) != matches:
            raise SystemExit(f"--find {text} found {len(times)} of {matches}")
        proxy, redis = (now - then for now, then in zip(running.cpu(), cpu, strict=True))
        seconds = time.monotonic() - start
        return {"first_s": times[0], "all_s": seconds, "proxy_cpu_s": proxy, "redis_cpu_s": redis}

    rows: Table = {}
    for store in args.stores:
        with rig.started(on_store(args.oncegate, store), size=0) as running:
            with filling(running):
                await_delivered(running, args.events)
            # These follow the ids in load.lua.
            number = f"{args.events // 2:012}"
            rows[f"{store} id"] = search(running, f"72d3162e-cc78-11e3-81ab-{number}", matches=1)
            rows[f"{store} text"] = search(running, f"81AB-{number[:-1]}", matches=10)
    return rows


def profile(args: argparse.Namespace) -> Table:
    """where the CPU of a first delivery goes; it needs perf, and a binary that is not stripped"""
    with rig.started(rig.oncegate(args.oncegate), args.size) as running:
        cpu, samples = running.cpu(), ["-q", "-o", "perf.data", "-p", str(running.proxy)]
        record = ["perf", "record", *samples, "--", *running.wrk(args.seconds)]
        events = rig.answered(subprocess.check_output(record, cwd=running.folder, text=True))
        cost = running.cpu_per_event(cpu, events)
        report = ["perf", "report", "-q", "--stdio", "--sort", "symbol"]
        lines = subprocess.check_output(report, cwd=running.folder, text=True).splitlines()
    micros = dict.fromkeys(PARTS, 0.0) | {"redis": cost["redis_us"]}
    for line in filter(None, lines):
        part = next(name for name, symbols in PARTS.items() if re.search(symbols, line))
        micros[part] += float(line.split("%")[0]) / 100 * cost["proxy_us"]
    return {part: {"us": us, "share": us / cost["total_us"]} for part, us in micros.items()}


def batches(args: argparse.Namespace) -> Table:
    """CPU, time and memory per element as batches of new events grow"""

    def send(running: rig.Rig, ids: range) -> float:
        body = json.dumps([{"id": f"{n:036}", "padding": "x" * args.size} for n in ids]).encode()
        start = time.monotonic()
        with urllib.request.urlopen(f"http://127.0.0.1:{running.values['port']}/batch", body):
            return time.monotonic() - start

    def run(store: str, length: int) -> rig.Row:
        command = rig.oncegate(args.oncegate, store, template="batches.yaml")
        with rig.started(command, size=0) as running:
            cpu, starts = running.cpu(), range(0, args.total, length)
            seconds = sum(send(running, range(start, start + length)) for start in starts)
            running.expect_delivered(len(starts), in_flight=0)
            elements = len(starts) * length
            return {
                **running.cpu_per_event(cpu, elements),
                "waited_us": seconds / elements * 1e6,
                "peak_mib": running.peak_mib(),
            }

    rows = {f"{s} {n:,}": partial(run, s, n) for s in args.stores for n in args.elements}
    return rig.medians(rows, args.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True)

    def mode(run: Callable[[argparse.Namespace], Table], **defaults: int | list[int]) -> None:
        options = modes.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        options.set_defaults(run=run)
        options.add_argument("--oncegate", default="target/release/oncegate", help="the binary")
        if run in (inbox, idle, scale, find, batches):
            stores = [*STORES, COMPACT] if run in (scale, find) else STORES
            options.add_argument("--stores", nargs="+", choices=stores, default=stores)
        for name, default in defaults.items():
            options.add_argument(
                f"--{name}",
                type=int,
                nargs="+" if isinstance(default, list) else None,
                default=default,
                help="default: %(default)s",
            )

    mode(inbox, size=2048, seconds=1, rounds=3)
    mode(embedded, size=2048, seconds=2, rounds=3)
    mode(cores, size=2048, seconds=2, rounds=3)
    mode(idle, seconds=5)
    mode(scale, size=2048, events=[100_000, 1_000_000], window=50_000)
    mode(profile, size=2048, seconds=10)
    mode(find, events=1_000_000)
    mode(batches, size=500, elements=[100, 1000, 10_000], total=50_000, rounds=3)
    args = parser.parse_args()
    rig.print_table(args.run.__name__, args.run(args))


if __name__ == "__main__":
    main()
