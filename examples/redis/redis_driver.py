"""Drives a Redis server that it starts on loopback, or fakeredis with `--fake`."""

from __future__ import annotations

import atexit
import functools
import socket
import subprocess
import sys
import time
from typing import Any

import redis
from mbtgen_driver import Driver, DriverError, Refused, serve

# A part of each error's text, and its reason in the spec.
REASONS = {
    "WRONGTYPE": "wrongType",
    "no such key": "noSuchKey",
    "index out of range": "outOfRange",
    "not an integer": "notInteger",
    "overflow": "overflow",
}
CLIENTS = ["alice", "bob"]


@functools.cache
def server_port() -> int:
    """One server serves all tests. It stores nothing, and ends with the driver."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    atexit.register(server.terminate)
    while server.poll() is None:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return port
        time.sleep(0.02)
    raise DriverError("redis-server has not started")


class RealRedis(Driver):
    def setup(self) -> None:
        self.connections = {name: self._connect() for name in CLIENTS}
        self._call("alice", "FLUSHALL")

    def close(self) -> None:
        for connection in self.connections.values():
            connection.disconnect()

    def _connect(self) -> Any:
        return redis.Connection(host="127.0.0.1", port=server_port(), decode_responses=True)

    def _call(self, client: str, *command: str | int) -> Any:
        connection = self.connections[client]
        connection.send_command(*command)
        try:
            return connection.read_response()
        except redis.ResponseError as error:
            reasons = (reason for text, reason in REASONS.items() if text in str(error))
            raise Refused(next(reasons, None)) from error

    def set(self, client: str, key: str, value: str, nx: bool) -> bool:
        return self._call(client, "SET", key, value, *["NX"] * nx) is not None

    def get(self, client: str, key: str) -> Any:
        return self._call(client, "GET", key)

    def append(self, client: str, key: str, value: str) -> Any:
        return self._call(client, "APPEND", key, value)

    def incr_by(self, client: str, key: str, by: int) -> Any:
        return self._call(client, "INCRBY", key, by)

    def del_(self, client: str, key: str) -> bool:
        return bool(self._call(client, "DEL", key))

    def rename(self, client: str, source: str, target: str) -> None:
        self._call(client, "RENAME", source, target)

    def rpush(self, client: str, key: str, value: str) -> Any:
        return self._call(client, "RPUSH", key, value)

    def lpop(self, client: str, key: str) -> Any:
        return self._call(client, "LPOP", key)

    def lrange(self, client: str, key: str, start: int, stop: int) -> Any:
        return self._call(client, "LRANGE", key, start, stop)

    def ltrim(self, client: str, key: str, start: int, stop: int) -> None:
        self._call(client, "LTRIM", key, start, stop)

    def lset(self, client: str, key: str, index: int, value: str) -> None:
        self._call(client, "LSET", key, index, value)

    def linsert(self, client: str, key: str, before: bool, pivot: str, value: str) -> Any:
        return self._call(client, "LINSERT", key, "BEFORE" if before else "AFTER", pivot, value)

    def lrem(self, client: str, key: str, count: int, value: str) -> Any:
        return self._call(client, "LREM", key, count, value)

    def zadd(self, client: str, key: str, score: int, member: str, gt: bool) -> Any:
        return self._call(client, "ZADD", key, *["GT"] * gt, score, member)

    def zrem(self, client: str, key: str, member: str) -> Any:
        return self._call(client, "ZREM", key, member)

    def zrange(self, client: str, key: str, start: int, stop: int) -> Any:
        return self._call(client, "ZRANGE", key, start, stop)

    def watch(self, client: str, key: str) -> None:
        self._call(client, "WATCH", key)

    def unwatch(self, client: str) -> None:
        self._call(client, "UNWATCH")

    def transact(self, client: str, key: str, value: str) -> bool:
        self._call(client, "MULTI")
        self._call(client, "SET", key, value)
        return self._call(client, "EXEC") is not None


class FakeRedis(RealRedis):
    def setup(self) -> None:
        import fakeredis

        self.server = fakeredis.FakeServer()
        super().setup()

    def _connect(self) -> Any:
        import fakeredis

        return fakeredis.FakeConnection(server=self.server, decode_responses=True)


if __name__ == "__main__":
    serve(FakeRedis if "--fake" in sys.argv else RealRedis)
