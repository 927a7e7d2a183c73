"""Drives a file system in a temporary folder: the real one, or pyfakefs with `--fake`."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from mbtgen_driver import Driver, Refused, serve


def call(function: Callable[..., Any], *args: Any) -> Any:
    """The spec's reasons have the names of errno."""
    try:
        return function(*args)
    except OSError as error:
        raise Refused(errno.errorcode.get(error.errno or 0)) from error


class RealFiles(Driver):
    os: Any = os

    def setup(self) -> None:
        self.root = tempfile.mkdtemp(prefix="mbtgen-posix-")

    def close(self) -> None:
        shutil.rmtree(self.root)

    def _at(self, path: list[str]) -> str:
        return os.path.join(self.root, *path)

    def mkdir(self, path: list[str]) -> None:
        call(self.os.mkdir, self._at(path))

    def rmdir(self, path: list[str]) -> None:
        call(self.os.rmdir, self._at(path))

    def write(self, path: list[str], exclusive: bool, offset: int, length: int) -> None:
        flags = os.O_WRONLY | os.O_CREAT | (os.O_EXCL if exclusive else 0)
        file = call(self.os.open, self._at(path), flags, 0o644)
        self.os.lseek(file, offset, os.SEEK_SET)
        self.os.write(file, b"x" * length)
        self.os.close(file)

    def truncate(self, path: list[str], length: int) -> None:
        call(self.os.truncate, self._at(path), length)

    def unlink(self, path: list[str]) -> None:
        call(self.os.unlink, self._at(path))

    def link(self, old: list[str], fresh: list[str]) -> None:
        call(self.os.link, self._at(old), self._at(fresh))

    def rename(self, old: list[str], fresh: list[str]) -> None:
        call(self.os.rename, self._at(old), self._at(fresh))

    def stat(self, path: list[str]) -> str | dict[str, Any]:
        found = call(self.os.stat, self._at(path))
        if stat.S_ISDIR(found.st_mode):
            return "dir"
        return {"file": {"size": found.st_size, "links": found.st_nlink}}

    def listdir(self, path: list[str]) -> set[str]:
        return set(call(self.os.listdir, self._at(path)))


class FakeFiles(RealFiles):
    def setup(self) -> None:
        from pyfakefs.fake_filesystem import FakeFilesystem
        from pyfakefs.fake_os import FakeOsModule

        self.os, self.root = FakeOsModule(FakeFilesystem()), "/root"
        self.os.mkdir(self.root)

    def close(self) -> None:
        pass


if __name__ == "__main__":
    serve(FakeFiles if "--fake" in sys.argv else RealFiles)
