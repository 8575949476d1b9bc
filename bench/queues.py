#!/usr/bin/env python3
"""Measure long lines on one record, and how fast a queue drains from a distant Redis.

Name several binaries to compare them within one run. All traffic stays on loopback.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import random
import re
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import rig

Reader = asyncio.StreamReader
Writer = asyncio.StreamWriter
Settings = dict[str, object]

SENDERS = 16
# A run ends when the app has had nothing for this long.
QUIET_SECONDS = 15
CYCLE = {"field": "json:/state", "allow": {"s0": ["s1"], "s1": ["s2"], "s2": ["s0"]}}
RULES: dict[str, Settings] = {
    "plain": {},
    "version": {"version": "json:/number", "on_stale": "skip"},
    "transitions": {"transitions": CYCLE},
}


async def read_message(reader: Reader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"(?i)content-length: (\d+)", head)
    return head, await reader.readexactly(int(length[1]) if length else 0)


@contextlib.asynccontextmanager
async def listening(
    port: int, serve: Callable[[Reader, Writer], Awaitable[None]]
) -> AsyncIterator[None]:
    async def until_closed(reader: Reader, writer: Writer) -> None:
        ended = (OSError, asyncio.IncompleteReadError, asyncio.CancelledError)
        with contextlib.closing(writer), contextlib.suppress(*ended):
            await serve(reader, writer)

    with contextlib.closing(await asyncio.start_server(until_closed, "127.0.0.1", port)):
        yield


@dataclass
class App:
    """Accepts every event, but hangs up on one whose number is negative."""

    numbers: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    async def serve(self, reader: Reader, writer: Writer) -> None:
        while (number := json.loads((await read_message(reader))[1])["number"]) >= 0:
            self.numbers.append(number)
            self.times.append(time.monotonic())
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    async def wait_for(self, count: int, seconds: float) -> None:
        started = time.monotonic()
        while len(self.numbers) < count:
            now = time.monotonic()
            if now - max([started, *self.times[-1:]]) > QUIET_SECONDS or now - started > seconds:
                return
            await asyncio.sleep(0.01)

    def per_second(self) -> float:
        return (len(self.times) - 1) / (self.times[-1] - self.times[0]) if self.times[1:] else 0


@dataclass
class Relay:
    """Adds `delay` to each round trip, without limiting how many are under way."""

    target: int
    delay: float = 0

    async def serve(self, reader: Reader, writer: Writer) -> None:
        replies, requests = await asyncio.open_connection("127.0.0.1", self.target)
        with contextlib.closing(requests):
            await asyncio.gather(self.copy(reader, requests, 0), self.copy(replies, writer, 1))

    async def copy(self, reader: Reader, writer: Writer, share: int) -> None:
        while data := await reader.read(1 << 16):
            asyncio.get_running_loop().call_later(self.delay * share, writer.write, data)
        raise ConnectionResetError


@dataclass
class Proxy:
    port: int
    metrics_port: int
    app_port: int
    log: Path
    relay: Relay

    async def send(self, numbers: Iterable[int], record: str = "A") -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        with contextlib.closing(writer):
            for number in numbers:
                event = {"record": record, "number": number, "state": f"s{number % 3}"}
                body = json.dumps(event | {"id": random.randbytes(8).hex()})
                head = f"POST /hook HTTP/1.1\r\nHost: app\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write((head + body).encode())
                answer, _ = await read_message(reader)
                if not answer.startswith(b"HTTP/1.1 200"):
                    raise SystemExit(f"an event was not queued: {answer!r}")

    async def send_at_once(self, numbers: list[int]) -> None:
        await asyncio.gather(*(self.send(numbers[n::SENDERS]) for n in range(SENDERS)))

    async def metric(self, pattern: str) -> float:
        """The sum of the series that start with this pattern."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.metrics_port)
        with contextlib.closing(writer):
            writer.write(b"GET /metrics HTTP/1.1\r\nHost: metrics\r\n\r\n")
            text = (await read_message(reader))[1].decode()
        return sum(map(float, re.findall(rf"(?m)^oncegate_{pattern}.* (\S+)$", text)))

    async def store_calls(self) -> float:
        return await self.metric("store_duration_seconds_count")

    async def wait_for(self, pattern: str) -> None:
        async with asyncio.timeout(30):
            while not await self.metric(pattern):
                await asyncio.sleep(0.1)


@contextlib.asynccontextmanager
async def started(binary: str, source: Settings, is_distant: bool = False) -> AsyncIterator[Proxy]:
    """A fresh Redis and proxy, with no app yet."""
    port, metrics, app, redis, relayed = rig.free_ports(5)
    relay = Relay(redis)
    hook = {"path": "/hook", "signature": "none", "key": ["json:/id"], "mode": "inbox"}
    config = {
        "listen": f"127.0.0.1:{port}",
        "metrics": {"listen": f"127.0.0.1:{metrics}"},
        "upstream": {"url": f"http://127.0.0.1:{app}"},
        "store": {"url": f"redis://127.0.0.1:{relayed if is_distant else redis}", "namespace": "b"},
        "sources": {"hook": hook | source},
    }
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "config.yaml").write_text(json.dumps(config | {"data_dir": str(folder)}))
        server = ["redis-server", "--port", str(redis), "--bind", "127.0.0.1", "--save", ""]
        stack.enter_context(rig.running(server, "0,1", redis, folder))
        await stack.enter_async_context(listening(relayed, relay.serve))
        serve = [str(Path(binary).resolve()), "serve", "--config", "config.yaml"]
        # In a thread, since the proxy may need the relay before it listens.
        await asyncio.to_thread(stack.enter_context, rig.running(serve, "0,1", port, folder))
        proxy = Proxy(port, metrics, app, folder / f"{port}.log", relay)
        await proxy.wait_for("store_up")
        yield proxy


def with_rule(name: str) -> Settings:
    return {"records": {"orders": {"key": ["json:/record"], **RULES[name]}}}


async def order(binary: str, rule: str, size: int, seconds: int) -> rig.Row:
    """Queues a line while the app is down. Versions come shuffled, from many senders at once."""
    app, numbers = App(), list(range(size))
    async with started(binary, with_rule(rule)) as proxy:
        before = await proxy.store_calls()
        if rule == "version":
            random.Random(1).shuffle(numbers)
            await proxy.send_at_once(numbers)
        else:
            await proxy.send(numbers)
        async with listening(proxy.app_port, app.serve):
            await app.wait_for(size, seconds)
        return {
            "delivered": len(app.numbers),
            "backwards": sum(a >= b for a, b in itertools.pairwise(app.numbers)),
            "skipped": await proxy.metric('late_deliveries_total.*"stale"'),
            "held": await proxy.metric('late_deliveries_total.*"held"'),
            "calls_each": (await proxy.store_calls() - before) / size,
            "per_second": app.per_second(),
        }


async def blocked(binary: str, size: int, seconds: int) -> rig.Row:
    """Has a record's first event held, queues a line behind it, and then sends another record's."""
    app, source = App(), with_rule("plain") | {"delivery": {"rate": "10/s"}}
    async with started(binary, source) as proxy, listening(proxy.app_port, app.serve):
        await proxy.send([-1])
        await proxy.wait_for('open_events.*"needs_review"')
        await proxy.send(range(size))
        sent = time.monotonic()
        await proxy.send([0], record="B")
        while not app.times and time.monotonic() - sent < seconds:
            await asyncio.sleep(0.001)
        waited = time.monotonic() - sent
        calls, logged, watched = await proxy.store_calls(), proxy.log.stat().st_size, 10
        await asyncio.sleep(watched)
        return {
            "other_ms": waited * 1000,
            "calls_per_s": (await proxy.store_calls() - calls) / watched,
            "log_per_s": (proxy.log.stat().st_size - logged) / watched,
            "queued": await proxy.metric('open_events.*"queued"'),
        }


async def drain(binary: str, millis: int, size: int, seconds: int) -> rig.Row:
    """Queues events with no record, moves Redis away, and starts the app."""
    app = App()
    async with started(binary, {}, is_distant=True) as proxy:
        await proxy.send_at_once(list(range(size)))
        proxy.relay.delay = millis / 1000
        async with listening(proxy.app_port, app.serve):
            await app.wait_for(size, seconds)
        if len(set(app.numbers)) < len(app.numbers):
            raise SystemExit("an event was delivered twice")
        return {"delivered": len(app.numbers), "per_second": app.per_second()}


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["order", "blocked", "drain"])
    parser.add_argument("binaries", nargs="+")
    parser.add_argument("--events", type=int, nargs="+", help="how many are queued")
    parser.add_argument("--rules", nargs="+", choices=list(RULES), default=list(RULES))
    parser.add_argument("--seconds", type=int, help="the longest wait for the app")
    args = parser.parse_args()

    async def compare(title: str, measure: Callable[..., Awaitable[rig.Row]], *how: object) -> None:
        rows = {binary[-20:]: await measure(binary, *how) for binary in args.binaries}
        first = next(iter(rows.values())).get("per_second")
        for row in rows.values():
            row |= {"speed_ratio": row["per_second"] / first} if first else {}
        rig.print_table(title, rows)

    if args.what == "order":
        for size, rule in itertools.product(args.events or [200, 2000, 20_000], args.rules):
            await compare(f"{rule}, {size}", order, rule, size, args.seconds or 300)
    elif args.what == "blocked":
        for size in args.events or [200, 2000]:
            await compare(f"{size} waiting", blocked, size, args.seconds or 30)
    else:
        for size, millis in itertools.product(args.events or [5000], [5, 50]):
            await compare(f"{millis} ms away", drain, millis, size, args.seconds or 10)


if __name__ == "__main__":
    asyncio.run(main())
