#!/usr/bin/env python3
"""Compare oncegate with what a team would deploy instead, on the same signed deliveries.

The proxy under test has core 0 to itself; wrk, Redis and the app share core 1. That second core
saturates first, so the figure to compare is CPU time per request (proxy, and proxy plus Redis).
Contenders take turns within each round, and the median round is reported. All traffic is loopback.
docs/performance.md lists the packages to install.
"""

import argparse
import json
from functools import partial

import rig

LOADS = ["first", "duplicates", "serial"]
PEER = "nginx-lua"
PLAIN_PROXIES: dict[str, rig.Command] = {
    "haproxy": lambda folder, values: ["haproxy", "-f", rig.render("haproxy.cfg", folder, values)],
    "nginx": rig.nginx("nginx-plain.conf"),
}


def contenders(binary: str | None, load: str) -> dict[str, rig.Command]:
    found = {} if load == "duplicates" else dict(PLAIN_PROXIES)
    found[PEER] = rig.nginx("nginx-lua.conf")
    if binary:
        found["oncegate"] = rig.oncegate(binary)
    return found


def ratios(ours: rig.Row, peer: rig.Row) -> rig.Row:
    return {name: value / peer[name] if peer[name] else 0 for name, value in ours.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--oncegate", help="release binary; without it only the peers run")
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=LOADS)
    parser.add_argument(
        "--only", nargs="+", choices=[*PLAIN_PROXIES, PEER, "oncegate"], help="contenders to run"
    )
    parser.add_argument("--size", type=int, default=2048, help="body bytes")
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true", help="one JSON object a line")
    args = parser.parse_args()
    for load in args.loads:
        entrants = {
            name: partial(rig.sample, command, load, args.size, args.seconds)
            for name, command in contenders(args.oncegate, load).items()
            if not args.only or name in args.only
        }
        rows = rig.medians(entrants, args.rounds)
        if {"oncegate", PEER} <= rows.keys():
            rows[f"oncegate/{PEER}"] = ratios(rows["oncegate"], rows[PEER])
        if args.json:
            for name, row in rows.items():
                print(json.dumps({"load": load, "contender": name, **row}))
        elif rows:
            rig.print_table(load, rows)


if __name__ == "__main__":
    main()
