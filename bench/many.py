#!/usr/bin/env python3
"""Measure what many tenants and many sources cost.

tenants  CPU while idle with 10,000 secret files, and how soon a changed one is taken up
series   the size of /metrics with 500 sources, after each has had ordinary traffic
sources  the time for pages that cover 500 sources, of which every fifth has an event queued
"""

import argparse
import asyncio
import contextlib
import http.client
import json
import re
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import rig

TENANTS = 10_000
SOURCES = [f"source{number}" for number in range(500)]
TOKEN = "a-token-for-the-benchmark-and-nothing-else"
ADMIN = {"Authorization": f"Bearer {TOKEN}", "X-User": "bench"}
# Longer than a new counter takes to show its value under `metrics.compact`.
LEAD_IN_SECONDS = 75

Settings = dict[str, object]


def call(port: int, path: str, headers: dict[str, str], body: str | None = None) -> tuple[int, str]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as server:
        server.request("POST" if body else "GET", path, body, headers)
        response = server.getresponse()
        return response.status, response.read().decode()


@dataclass
class Gate:
    pid: int
    port: int
    metrics: int
    admin: int

    def send(self, source: str, key: str, answer: int = 200, secret: str = rig.SECRET) -> int:
        body = json.dumps({"id": key, "answer": answer})
        return call(self.port, f"/{source}", {"Authorization": f"Bearer {secret}"}, body)[0]

    def get(self, path: str) -> str:
        status, text = call(self.metrics if path == "/metrics" else self.admin, path, ADMIN)
        if status != 200:
            raise SystemExit(f"{path} gave {status}: {text[:200]}")
        return text


class App(BaseHTTPRequestHandler):
    """Answers with the status that the event asks for."""

    def do_POST(self) -> None:
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(event["answer"])
        self.send_header("Retry-After", "3600")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def source(name: str, **settings: object) -> Settings:
    usual = {"path": f"/{name}", "signature": "bearer", "key": ["json:/id"]}
    return {**usual, "secrets": [rig.SECRET], **settings}


@contextlib.contextmanager
def serving(binary: str, settings: Settings, compact: bool = False) -> Iterator[Gate]:
    with (
        tempfile.TemporaryDirectory() as name,
        ThreadingHTTPServer(("127.0.0.1", 0), App) as app,
    ):
        threading.Thread(target=app.serve_forever, daemon=True).start()
        port, metrics, admin = rig.free_ports(3)
        usual: Settings = {
            "listen": f"127.0.0.1:{port}",
            "metrics": {"listen": f"127.0.0.1:{metrics}"} | ({"compact": True} if compact else {}),
            "upstream": {"url": f"http://127.0.0.1:{app.server_port}"},
            "admin": {
                "listen": f"127.0.0.1:{admin}",
                "tokens": {"bench": {"secret": TOKEN, "role": "viewer"}},
                "proxy": {"header": "X-User", "from": ["127.0.0.1"]},
            },
        }
        config = Path(name) / "config.yaml"
        config.write_text(json.dumps(usual | settings))
        command = [str(Path(binary).resolve()), "serve", "--config", str(config)]
        with rig.running(command, "0", admin, Path(name)) as pid:
            yield Gate(pid, port, metrics, admin)
        app.shutdown()


def seconds_for(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def fill(folder: Path, count: int, is_volume: bool) -> None:
    """Writes a secret for each tenant, in plain files or as Kubernetes mounts them."""
    files = folder / "..1" if is_volume else folder
    files.mkdir(exist_ok=True)
    (folder / "..data").symlink_to(files)
    for name in map(str, range(count)):
        (files / name).write_text(rig.SECRET)
        if is_volume:
            (folder / name).symlink_to(f"..data/{name}")


def change_a_secret(gate: Gate, folder: Path) -> None:
    (folder / "0").write_text("changed")
    for _ in range(2400):
        if gate.send("shops/0", "event", secret="changed") == 200:
            return
        time.sleep(0.05)
    raise SystemExit("the changed secret was never taken up")


def tenants(binary: str, seconds: int) -> None:
    layouts = {"one file": (1, False), "plain": (TENANTS, False), "kubernetes": (TENANTS, True)}
    with contextlib.ExitStack() as stack:
        running = {}
        for name, layout in layouts.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            fill(folder, *layout)
            shops = source("shops/{shop}", secrets=[{"dir": str(folder), "by": "path:shop"}])
            gate = stack.enter_context(serving(binary, {"sources": {"shops": shops}}))
            running[name] = gate, folder
        time.sleep(5)
        before = {name: rig.cpu_seconds(gate.pid) for name, (gate, _) in running.items()}
        time.sleep(seconds)
        rows = {
            name: {"millicores": (rig.cpu_seconds(gate.pid) - before[name]) / seconds * 1000}
            for name, (gate, _) in running.items()
        }
        for name, (gate, folder) in running.items():
            rows[name]["change_s"] = seconds_for(partial(change_a_secret, gate, folder))
    rig.print_table("tenant files", rows)


def scrape(gate: Gate) -> rig.Row:
    text = gate.get("/metrics")
    return {"series": len(re.findall(r"^\w", text, re.M)), "kib": len(text) / 1024}


def series(binary: str) -> None:
    """Each source gets an event, its duplicate, a forgery, and an event that the app refuses."""
    rows = {}
    for name, compact in {"default": False, "compact": True}.items():
        with serving(binary, {"sources": {it: source(it) for it in SOURCES}}, compact) as gate:
            rows[f"{name}, idle"] = scrape(gate)
            for it in SOURCES:
                statuses = [gate.send(it, "a"), gate.send(it, "a"), gate.send(it, "b", 500)]
                if [*statuses, gate.send(it, "c", secret="wrong")] != [200, 200, 500, 401]:
                    raise SystemExit(f"{it} gave {statuses}")
            scrape(gate)
            time.sleep(LEAD_IN_SECONDS if compact else 2)
            rows[f"{name}, in use"] = scrape(gate)
    most = rows["default, in use"]["series"]
    shares = {name: row | {"series_%": 100 * row["series"] / most} for name, row in rows.items()}
    rig.print_table("/metrics", shares)


@contextlib.contextmanager
def delayed(target: int, delay: float) -> Iterator[int]:
    """A port that leads to `target`, whose replies come `delay` seconds late."""
    loop = asyncio.new_event_loop()

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, by: float) -> None:
        with contextlib.suppress(ConnectionError):
            while chunk := await reader.read(1 << 16):
                loop.call_later(by, writer.write, chunk)
        loop.call_later(by, writer.close)

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        replies, requests = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(copy(reader, requests, 0), copy(replies, writer, delay))

    server = loop.run_until_complete(asyncio.start_server(join, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield server.sockets[0].getsockname()[1]
    loop.call_soon_threadsafe(server.close)


def list_held(gate: Gate) -> None:
    cursor = ""
    while following := json.loads(gate.get(f"/v1/events?state=needs_review{cursor}"))["next"]:
        cursor = f"&cursor={quote(following)}"


def time_pages(binary: str, settings: Settings) -> rig.Row:
    queueing = {it: source(it, on_app_error="queue") for it in SOURCES}
    with serving(binary, settings | {"sources": queueing}) as gate:
        for it in SOURCES[::5]:
            gate.send(it, "waits", 429)
        time.sleep(5)
        listed = json.loads(gate.get("/v1/sources"))["sources"]
        if sum(sum(it["open"].values()) for it in listed) != len(SOURCES[::5]):
            raise SystemExit("/v1/sources does not count the queued events")
        pages: dict[str, Callable[[], object]] = {
            "sources_ms": partial(gate.get, "/v1/sources"),
            "overview_ms": partial(gate.get, "/"),
            "held_ms": partial(list_held, gate),
        }
        return {
            name: 1000 * statistics.median(seconds_for(page) for _ in range(5))
            for name, page in pages.items()
        }


def sources(binary: str) -> None:
    rows = {"embedded": time_pages(binary, {})}
    [port] = rig.free_ports(1)
    server = ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with (
        tempfile.TemporaryDirectory() as name,
        rig.running(server, "1", port, Path(name)),
        delayed(port, 0.005) as far,
    ):
        for label, at in {"Redis": port, "Redis, 5 ms away": far}.items():
            store = {"url": f"redis://127.0.0.1:{at}", "namespace": f"bench{at}"}
            rows[label] = time_pages(binary, {"store": store})
    rig.print_table("500 sources", rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["tenants", "series", "sources"])
    parser.add_argument("--oncegate", default="target/release/oncegate", help="release binary")
    parser.add_argument("--seconds", type=int, default=120, help="of idling, in whole minutes")
    args = parser.parse_args()
    if args.what == "tenants":
        tenants(args.oncegate, args.seconds)
    else:
        {"series": series, "sources": sources}[args.what](args.oncegate)


if __name__ == "__main__":
    main()
