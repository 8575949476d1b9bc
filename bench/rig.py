"""Starts the app, Redis, a proxy and wrk on loopback, and reads what they used."""

import contextlib
import hashlib
import hmac
import re
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template

from bodies import BODIES

HERE = Path(__file__).parent
SECRET = "bench-secret"
CONNECTIONS = 64
REPEATED_EVENTS = 1000
ENDLESS = 10**12

Values = dict[str, object]
Command = Callable[[Path, Values], list[str]]
Row = dict[str, float]

# How oncegate and nginx are told to treat their connections to the app.
APP_CONNECTIONS: dict[str, Values] = {
    "reused": {
        "idle_timeout": "1s",
        "keepalive": "keepalive 128; keepalive_requests 100000000;",
        "connection": "",
    },
    "fresh": {"idle_timeout": "0s", "keepalive": "", "connection": "close"},
}


def render(name: str, folder: Path, values: Values) -> str:
    path = folder / name
    path.write_text(Template((HERE / name).read_text()).safe_substitute(values, dir=folder))
    return str(path)


def nginx(name: str) -> Command:
    return lambda folder, values: ["nginx", "-e", "stderr", "-c", render(name, folder, values)]


def oncegate(
    binary: str,
    store: str = "redis",
    mode: str = "proxy",
    template: str = "oncegate.yaml",
    settings: str = "",
) -> Command:
    def command(folder: Path, values: Values) -> list[str]:
        redis = f'store: {{ url: "redis://127.0.0.1:{values["redis"]}", namespace: bench }}'
        chosen = {"store": redis if store == "redis" else "", "mode": mode, "settings": settings}
        config = render(template, folder, values | chosen)
        return [str(Path(binary).resolve()), "serve", "--config", config]

    return command


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@contextlib.contextmanager
def running(command: list[str], cores: str, port: int, folder: Path) -> Iterator[int]:
    log = folder / f"{port}.log"
    with log.open("wb") as out:
        pinned = ["taskset", "-c", cores, *command]
        process = subprocess.Popen(pinned, stdout=out, stderr=out, cwd=folder)
    try:
        for _ in range(1200):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.025)
        else:
            raise SystemExit(f"{command[0]} did not start: {log.read_text()[-500:]}")
        yield process.pid
    finally:
        process.kill()
        process.wait()


def cpu_seconds(pid: int) -> float:
    """The process's CPU clock, whose id is made as clock_getcpuclockid(3) makes it."""
    return time.clock_gettime(~pid << 3 | 2)


def number(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    if not found:
        raise SystemExit(f"no {pattern!r} in: {text[-500:]}")
    return float(found[1])


@dataclass
class Rig:
    folder: Path
    values: Values
    load_core: str
    proxy: int
    redis: int
    status_requests: int = 0

    def wrk(self, seconds: int, connections: int = CONNECTIONS) -> list[str]:
        script = render("load.lua", self.folder, self.values)
        load = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script]
        url = f"http://127.0.0.1:{self.values['port']}/{self.values['sender']}"
        return ["taskset", "-c", self.load_core, *load, url]

    def cpu(self) -> tuple[float, float]:
        """Seconds that the proxy and Redis have used."""
        return cpu_seconds(self.proxy), cpu_seconds(self.redis)

    def cpu_per_event(self, before: tuple[float, float], events: float) -> Row:
        proxy, redis = (
            (now - then) / events * 1e6 for now, then in zip(self.cpu(), before, strict=True)
        )
        return {"proxy_us": proxy, "redis_us": redis, "total_us": proxy + redis}

    def peak_mib(self) -> float:
        return number(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.proxy}/status").read_text()) / 1024

    def redis_memory(self) -> float:
        info = ["redis-cli", "-p", str(self.values["redis"]), "info", "memory"]
        return number(r"used_memory:(\d+)", subprocess.check_output(info, text=True))

    def delivered(self) -> float:
        """How many webhooks have reached the app."""
        self.status_requests += 1
        with urllib.request.urlopen(f"http://127.0.0.1:{self.values['app']}/status") as reply:
            return number(r"\n \d+ \d+ (\d+)", reply.read().decode()) - self.status_requests

    def expect_delivered(self, events: float, in_flight: int = CONNECTIONS) -> None:
        """Fails unless the app got each event once, besides those whose answer wrk left unread."""
        delivered = self.delivered()
        if not events <= delivered <= events + in_flight:
            raise SystemExit(f"the app got {delivered:.0f} of {events:.0f}")


@contextlib.contextmanager
def started(
    command: Command,
    size: int,
    distinct: int = ENDLESS,
    cores: str = "0",
    load_core: str = "1",
    sender: str = "github",
    app_connections: str = "reused",
) -> Iterator[Rig]:
    """A fresh app, Redis and proxy, for a load that cycles through `distinct` events."""
    body = BODIES[sender](size)
    port, app_port, redis_port, metrics_port = free_ports(4)
    values: Values = {
        "port": port,
        "app": app_port,
        "redis": redis_port,
        "metrics": metrics_port,
        "secret": SECRET,
        "body": body,
        "signature": hmac.new(SECRET.encode(), body.encode(), hashlib.sha256).hexdigest(),
        "distinct": distinct,
        "sender": sender,
        **APP_CONNECTIONS[app_connections],
    }
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        server = ["redis-server", "--port", str(redis_port), "--bind", "127.0.0.1", "--save", ""]
        redis = stack.enter_context(running(server, load_core, redis_port, folder))
        stack.enter_context(running(nginx("app.conf")(folder, values), load_core, app_port, folder))
        proxy = stack.enter_context(running(command(folder, values), cores, port, folder))
        yield Rig(folder, values, load_core, proxy, redis)


def answered(report: str) -> float:
    if number(r"errors=(\d+)", report):
        raise SystemExit(f"some requests failed:\n{report}")
    return number(r"answered=(\d+)", report)


def distinct_events(load: str) -> int:
    return REPEATED_EVENTS if load == "duplicates" else ENDLESS


def sample(
    command: Command, load: str, size: int, seconds: int, cores: str = "0", load_core: str = "1"
) -> Row:
    """One timed run, which fails unless the app got each event once."""
    distinct = distinct_events(load)
    connections = 1 if load == "serial" else CONNECTIONS
    with started(command, size, distinct, cores, load_core) as rig:
        cpu, memory = rig.cpu(), rig.redis_memory()
        report = subprocess.check_output(rig.wrk(seconds, connections), text=True)
        requests = answered(report)
        rig.expect_delivered(min(requests, distinct), connections)
        return {
            "per_second": requests / seconds,
            **rig.cpu_per_event(cpu, requests),
            "p50_ms": number(r"p50=(\d+)", report) / 1000,
            "p99_ms": number(r"p99=(\d+)", report) / 1000,
            "peak_mib": rig.peak_mib(),
            "redis_bytes": (rig.redis_memory() - memory) / requests if load == "first" else 0,
        }


def medians(entrants: Mapping[str, Callable[[], Row]], rounds: int) -> dict[str, Row]:
    """Entrants take turns within each round, so that drift in the machine hits them alike."""
    runs = [{name: run() for name, run in entrants.items()} for _ in range(rounds)]
    return {
        name: {column: statistics.median(run[name][column] for run in runs) for column in row}
        for name, row in runs[0].items()
    }


def print_table(title: str, rows: Mapping[str, Row]) -> None:
    columns = next(iter(rows.values()))
    print(f"{title:24}" + "".join(f"{column:>12}" for column in columns))
    for name, row in rows.items():
        print(f"{name:24}" + "".join(f"{value:12.2f}" for value in row.values()))
    print(flush=True)
