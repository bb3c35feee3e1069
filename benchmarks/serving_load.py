"""What the service's benchmarks share: a free port on loopback, a run's samples, and clients that take turns."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import aiohttp

LONGEST = 900  # seconds of one load


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def bundle_and_samples(run: Path) -> tuple[Path, list[bytes]]:
    if not (bundles := sorted(run.glob("bundles/*"))):
        raise SystemExit(f"{run} has no bundles. Run `make demo` first.")
    return bundles[0], [path.read_bytes() for path in sorted(run.glob("samples/*"))]


def load(port: int, clients: int, count: int, send: Callable[[aiohttp.ClientSession, int], Awaitable]) -> list[float]:
    """Calls `send` with the numbers up to `count`, from several clients. Returns the seconds that each call took."""
    numbers, seconds = iter(range(count)), []

    async def client(session):
        for number in numbers:
            start = time.perf_counter()
            await send(session, number)
            seconds.append(time.perf_counter() - start)

    async def everyone():
        async with asyncio.timeout(LONGEST), aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
            await asyncio.gather(*(client(session) for _ in range(clients)))

    asyncio.run(everyone())
    return seconds
