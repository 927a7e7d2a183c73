"""Systems that work in the background, run on the real clock, and crash."""

import json
import os
import re
import subprocess
import sys

import pytest

JOBS = [f"--{flag}=examples/jobs/jobs.{end}" for flag, end in [("spec", "spec"), ("hyp", "hyp")]]
JOBS.append("--driver=examples/jobs/jobs.toml")

SERVER = """
import json, os, queue, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAULT = os.environ.get("FAULT")
listeners, state = [], {"until": 0}

class Handler(BaseHTTPRequestHandler):
    def reply(self, status, value):
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def do_GET(self):
        if self.path == "/reset":
            listeners.clear()
            self.reply(200, state.update(until=0))
        elif self.path == "/put":
            ttl = {"short": 0.05, "long": 5}.get(FAULT, 0.3)
            self.reply(200, state.update(until=time.monotonic() + ttl))
        elif self.path == "/has":
            self.reply(200, time.monotonic() < state["until"])
        elif self.path.startswith("/say/"):
            for listener in listeners * {"deaf": 0, "echo": 2}.get(FAULT, 1):
                listener.put(self.path[5:])
            self.reply(200, None)
        elif self.path == "/events":
            listeners.append(own := queue.Queue())
            self.send_response_only(200)
            self.end_headers()
            while True:
                lines = [": beat", "event: said", f"data: {own.get()}", "", ""]
                self.wfile.write("\\r\\n".join(lines).encode())
        elif FAULT in ["400", "500"]:
            self.reply(int(FAULT), None)
        else:
            self.reply(200, {"size": -1 if FAULT == "bound" else 3, "weight": 0.1})

ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""

STARTED = """
[server]
program = ["python3", "server.py", "{port}"]
"""
SITE = f"""
[http]
url = "http://127.0.0.1:{{port}}"
method = "GET"
{STARTED}
[[reset]]
path = "/reset"
"""

CACHE = {
    "x.spec": """system Cache { until : Integer = 0 }
        operation put { post: until = now + 300ms }
        query has : Boolean = now < until""",
    "x.hyp": """oracle { clock: real  slack: 20ms  longest: 400ms }
        tests t { pattern: put ; elapse ; has  boundaries: all }""",
    "x.toml": SITE
    + """[operations]
        put = { path = "/put", answers = [{}] }
        has = { path = "/has", answers = [{ result = "{json}" }] }""",
}

CHAT = {
    "x.spec": """system Chat { listens : Boolean = false  untold : Sequence(Integer) }
        message said(n : Integer)
        operation listen { assume: not listens  post: listens }
        operation say(n : 1..2) { post: listens implies untold = untold@pre->append(n) }
        query has : Boolean = false
        internal tell {
          within: 300ms
          pre: untold->notEmpty()
          post: ^said(untold@pre->first()) and untold = untold@pre->tail()
        }""",
    "x.hyp": """oracle { delivery: 100ms }
        tests t { pattern: say(2) ; listen ; say(1) ; say(2) ; tell ; tell }""",
    "x.toml": SITE
    + """[operations]
        say = { path = "/say/{args.n}", answers = [{}] }
        has = { path = "/has", answers = [{ result = "{json}" }] }
        [operations.listen]
        path = "/events"
        answers = [{}]
        stream = "events"
        each = [{ when.event = "said", messages = [{ name = "said", args.n = "{text}" }] }]""",
}


@pytest.fixture
def served(tmp_path, shell):
    def served(files, fault, status):
        for name, text in {"server.py": SERVER, **files}.items():
            (tmp_path / name).write_text(text)
        return shell(f"FAULT={fault} mbtgen run --spec x.spec --hyp x.hyp --driver x.toml", status)

    return served


def test_the_job_queue_passes_with_clients_and_crashes(run):
    assert run(*JOBS)[0] == 0
    status, _, printed = run(JOBS[0], JOBS[2], "--walk=150", "--clients=2")
    assert status == 0, printed


@pytest.mark.parametrize("fault", ["stuck", "ghost", "forgets", "twice"])
def test_a_fault_of_the_job_queue_is_found(run, monkeypatch, fault):
    monkeypatch.setenv("JOBS_FAULT", fault)
    status, _, printed = run(*JOBS, "--no-shrink", "--fail-fast")
    assert status == 1, printed
    assert "wire: " in printed


@pytest.mark.parametrize(("fault", "status"), [("none", 0), ("short", 1), ("long", 1)])
def test_an_expiry_on_the_real_clock(served, fault, status):
    served(CACHE, fault, status)


def test_a_correct_system_passes_on_a_busy_machine(served, run):
    spin = [sys.executable, "-c", "while True: pass"]
    hogs = [subprocess.Popen(spin) for _ in range(3 * (os.cpu_count() or 1))]
    try:
        served(CACHE, "none", 0)
        status, _, printed = run(*JOBS, "--filter=crashes")
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert status == 0, printed


@pytest.mark.parametrize(("fault", "status"), [("none", 0), ("deaf", 1), ("echo", 1)])
def test_server_sent_events_are_messages(served, fault, status):
    served(CHAT, fault, status)


@pytest.mark.parametrize(("fault", "status"), [("none", 0), ("bound", 1), ("500", 1), ("400", 3)])
def test_an_imported_api_checks_statuses_and_shapes(served, shell, tmp_path, fault, status):
    fields = {"size": {"type": "integer", "minimum": 0}, "weight": {"type": "number"}}
    box = {"required": ["size"], "properties": fields}
    responses = {"200": {"content": {"application/json": {"schema": box}}}, "400": {}}
    document = {"openapi": "3.1.0", "paths": {"/box": {"get": {"responses": responses}}}}
    (tmp_path / "x.json").write_text(json.dumps(document))
    shell("mbtgen import x.json")
    mapping = (tmp_path / "x.toml").read_text().replace("{env.API_URL}", "http://127.0.0.1:{port}")
    served({"x.toml": mapping + STARTED, "x.hyp": "oracle {}"}, fault, status)


def test_the_study_of_etcd(root, mbtgen):
    environment = {**os.environ, "MBTGEN": str(mbtgen)}
    done = subprocess.run(
        [root / "examples/study", "etcd"], env=environment, capture_output=True, text=True
    )
    printed = done.stdout + done.stderr
    suite, walk = re.findall(r"(\d+) failed, (\d+) inconclusive", printed)
    assert suite == ("0", "0"), printed
    # On a busy machine, a rare walk has too many orders to judge.
    assert walk in [("0", "0"), ("0", "1")], printed
