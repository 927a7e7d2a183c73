"""A job queue over HTTP, with a worker in the background: `server.py PORT DATABASE [FAULT]`."""

import json
import sqlite3
import sys
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAULTS = {
    "none": "it is correct",
    "stuck": "the worker never takes job 3",
    "ghost": "a cancelled job runs all the same",
    "forgets": "after a crash, the worker does not take up the jobs that were queued",
    "twice": "after a crash, the jobs that were done run again",
}
WORK_SECONDS = 0.03

Answer = tuple[HTTPStatus, object]


class Queue:
    def __init__(self, path: str, fault: str) -> None:
        self.fault, self.lock = fault, threading.Lock()
        self.database = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self.database.execute("pragma synchronous = off")
        self.database.execute("create table if not exists jobs (id primary key, stage, runs)")
        if fault == "twice":
            self.database.execute("update jobs set runs = runs + 1 where stage = 'done'")
        queued = self.database.execute("select id from jobs where stage = 'queued'")
        # When each job will be finished.
        self.due = {job: 0.0 for (job,) in queued if fault != "forgets"}

    def work(self) -> None:
        while True:
            time.sleep(0.005)
            with self.lock:
                for job in [job for job, due in self.due.items() if due <= time.monotonic()]:
                    del self.due[job]
                    if job != 3 or self.fault != "stuck":
                        finish = "update jobs set stage = 'done', runs = runs + 1 where id = ?"
                        self.database.execute(finish, [job])

    def answer(self, method: str, path: str) -> Answer:
        if path == "/reset":
            self.database.execute("delete from jobs")
            self.due.clear()
            return HTTPStatus.OK, None
        if path == "/sum":
            return HTTPStatus.OK, self.first("select coalesce(sum(id * runs), 0) from jobs")
        job = int(path.removeprefix("/jobs/"))
        stage = self.first("select stage from jobs where id = ?", job)
        if method == "POST":
            return self.submit(job) if stage is None else (HTTPStatus.CONFLICT, None)
        if stage is None:
            return HTTPStatus.NOT_FOUND, None
        if method == "DELETE":
            return self.cancel(job) if stage == "queued" else (HTTPStatus.CONFLICT, None)
        return HTTPStatus.OK, stage

    def submit(self, job: int) -> Answer:
        self.database.execute("insert into jobs values (?, 'queued', 0)", [job])
        self.due[job] = time.monotonic() + WORK_SECONDS
        return HTTPStatus.ACCEPTED, None

    def cancel(self, job: int) -> Answer:
        self.database.execute("update jobs set stage = 'cancelled' where id = ?", [job])
        if self.fault != "ghost":
            self.due.pop(job, None)
        return HTTPStatus.OK, None

    def first(self, query: str, *values: int) -> object:
        row = self.database.execute(query, values).fetchone()
        return row[0] if row else None


def serve(port: int, queue: Queue) -> None:
    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            with queue.lock:
                status, value = queue.answer(self.command, self.path)
            body = json.dumps(value).encode()
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_DELETE = respond

    threading.Thread(target=queue.work, daemon=True).start()
    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    port, path, fault, *_ = [*sys.argv[1:], "none"]
    if fault not in FAULTS:
        sys.exit(f"the faults are {', '.join(FAULTS)}")
    serve(int(port), Queue(path, fault))
