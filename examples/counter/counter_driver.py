"""Keeps the counters in Redis: with INCR, or with `--get-and-set` in two commands."""

from __future__ import annotations

import functools
import sys

import redis
from mbtgen_driver import Driver, serve
from redis_driver import server_port


@functools.cache
def client() -> redis.Redis:
    """Its pool gives each thread a connection."""
    return redis.Redis("127.0.0.1", server_port())


class Atomic(Driver):
    def setup(self) -> None:
        client().flushall()

    def add(self, key: str) -> object:
        return client().incr(key)

    def read(self, key: str) -> int:
        stored = client().get(key)
        return int(stored) if isinstance(stored, bytes) else 0


class GetAndSet(Atomic):
    def add(self, key: str) -> int:
        count = self.read(key) + 1
        client().set(key, count)
        return count


if __name__ == "__main__":
    serve(GetAndSet if "--get-and-set" in sys.argv else Atomic)
