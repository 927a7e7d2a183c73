"""The HTTP driver: against the bank in examples/ebanking, and with servers that it starts."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

BANK = "drivers/http/ebanking.toml"
LOGIN = ("--spec", "specs/ebanking.spec", "--hyp", "hypotheses/login.hyp")
PAYMENTS = ("--spec", "specs/ebanking.spec", "--hyp", "hypotheses/payments.hyp")


@pytest.mark.parametrize("tests", [LOGIN, PAYMENTS], ids=["login", "payments"])
def test_the_correct_bank_passes(run, tests):
    status, report, output = run(*tests, "--driver", BANK, "--jobs", 2)
    assert status == 0, output
    assert {test["verdict"] for test in report["tests"]} == {"pass"}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("logout-is-ignored", "`logout` is accepted where it must be refused"),
        ("unknown-user-panics", "POST /login/name got no answer: the server dropped"),
    ],
)
def test_a_faulty_bank_fails(run, root, tmp_path, fault, words):
    text = (root / BANK).read_text(encoding="utf-8").replace("../..", root.as_posix())
    faulty = tmp_path / "faulty.toml"
    faulty.write_text(text.replace('"{port}"]', f'"{{port}}", "--fault", "{fault}"]'), "utf-8")
    status, report, output = run(*LOGIN, "--driver", faulty)
    assert status == 1, output
    assert words in output
    assert {test["verdict"] for test in report["tests"]} == {"pass", "fail"}


def test_a_wrong_file_stops_the_run_before_any_test(run, tmp_path):
    wrong = tmp_path / "wrong.toml"
    wrong.write_text("[command]\n[operations.logut]\n")
    status, report, output = run(*LOGIN, "--driver", wrong)
    assert status == 2, output
    assert "wrong.toml:2:13" in output
    assert not report.get("tests")


# It answers with what tells one start from another. The first two requests find it not ready.
SERVER = """
import http.server, json, os, ssl, sys

class Handler(http.server.BaseHTTPRequestHandler):
    count = 0

    def do_GET(self):
        Handler.count += 1
        if self.path == "/die":
            os._exit(7)
        is_let_in = self.headers["X-Key"] == os.environ.get("KEY")
        self.send_response(200 if Handler.count > 2 and is_let_in else 503)
        self.end_headers()
        self.wfile.write(json.dumps([str(os.getpid()), *sys.argv[1:3]]).encode())

print("this is not for the protocol", flush=True)
server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
if os.path.exists("key.pem"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""

# The server is a child of the shell, as it would be of `npm start`.
FILE = """
[http]
url = "http://127.0.0.1:{port}"

[server]
program = ["sh", "-c", '"$0" server.py "$@"; exit $?', "{env.PYTHON}", "{port}", "{scratch}"]
ready = "/"

[operations.get]
method = "GET"
path = "/{args.path}"
answers = [{ result = "{json}" }]
"""


class Driver:
    def __init__(self, process):
        self.process = process

    def ask(self, request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def reset(self):
        return self.ask({"reset": {}})

    def get(self, path):
        return self.ask({"op": "get", "args": {"path": path}})

    def new_test(self):
        """Gives the server's process, port and scratch folder."""
        assert self.reset() == {}
        return self.get("who")["result"]


@pytest.fixture
def drive(mbtgen, tmp_path):
    spec = "system S {} query get(path : String) : Sequence(String) = Sequence{path}"
    (tmp_path / "x.spec").write_text(spec)
    (tmp_path / "server.py").write_text(SERVER)
    started = []

    def drive(text):
        (tmp_path / "x.toml").write_text(text)
        process = subprocess.Popen(
            [mbtgen, "drive", tmp_path / "x.toml", "--spec", tmp_path / "x.spec"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHON": sys.executable},
        )
        started.append(process)
        return Driver(process)

    yield drive
    for process in started:
        with process:
            process.kill()


def assert_goes_away(server):
    _, port, scratch = server
    for _ in range(3000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", int(port))) and not Path(scratch).exists():
                return
        time.sleep(0.01)
    pytest.fail("the server or its folder is still there")


def test_without_a_reset_request_each_test_has_a_new_server(drive):
    driver = drive(FILE)
    first, second = driver.new_test(), driver.new_test()
    assert first[0] != second[0]
    driver.process.stdin.close()
    assert driver.process.wait() == 0
    assert_goes_away(first)
    assert_goes_away(second)


def test_a_server_does_not_outlive_a_driver_that_is_killed(drive):
    driver = drive(FILE)
    server = driver.new_test()
    driver.process.kill()
    assert_goes_away(server)


def test_a_server_is_kept_until_it_dies_which_fails_the_step(drive):
    driver = drive(FILE + '[[reset]]\nmethod = "GET"\npath = "/reset"')
    first = driver.new_test()
    assert driver.new_test() == first
    assert "GET /die got no answer" in driver.get("die")["failed"]
    assert driver.new_test()[0] != first[0]


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ('["false"]', "ended before it was ready (exit status: 1)"),
        ('["sleep", "3600"]\nwait-ms = 50', "not ready at / within 50 ms"),
    ],
)
def test_a_server_that_does_not_start_is_an_error(drive, program, words):
    driver = drive(f'http.url = "http://127.0.0.1:{{port}}"\n[server]\nprogram = {program}')
    assert words in driver.reset()["error"]


def test_a_server_that_is_already_there_is_not_taken_for_the_one_to_start(drive):
    with socket.create_server(("127.0.0.1", 0)) as other:
        driver = drive(FILE.replace(":{port}", f":{other.getsockname()[1]}"))
        assert "another server already listens" in driver.reset()["error"]


def test_the_probe_has_the_headers_of_every_request(drive):
    headers = '[http]\nheaders = { X-Key = "k", X-Id = "{cookies.id}", X-From = "{from}" }'
    keyed = FILE.replace("[http]", headers).replace("[server]", '[server]\nenv.KEY = "k"')
    assert len(drive(keyed).new_test()) == 3


def test_what_a_server_prints_is_reported_without_the_environment(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.setenv("TOKEN", "hunter22")
    (tmp_path / "x.spec").write_text("system S {} query get : Integer = 0")
    (tmp_path / "server.py").write_text(SERVER)
    (tmp_path / "x.toml").write_text(FILE.replace("{args.path}", "bot{env.TOKEN}"))
    status, report, output = run("--spec", tmp_path / "x.spec", "--driver", tmp_path / "x.toml")
    assert status == 1, output
    assert '"GET /bot{env.TOKEN} HTTP/1.1" 200' in report["causes"][0]["stderr"]
    assert "hunter22" not in output + json.dumps(report)


def make_certificate(folder, name, options=""):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        f" -subj /CN={name} -keyout key.pem -out {name}.pem {options}"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def answer_by_https(drive, ca):
    secure = FILE.replace("http://", "https://").replace('ready = "/"', "")
    secure = secure.replace('result = "{json}"', 'match.status = "", result = []')
    driver = drive(secure.replace("[http]", f'[http]\nca = "{ca}"' if ca else "[http]"))
    assert driver.reset() == {}
    return driver.get("who")


OWN_NAME = "-addext subjectAltName=IP:127.0.0.1"


@pytest.mark.parametrize("may_sign", ["TRUE", "FALSE"])
def test_https_needs_a_certificate_that_is_trusted(drive, tmp_path, may_sign):
    make_certificate(tmp_path, "other", OWN_NAME)
    make_certificate(tmp_path, "cert", f"{OWN_NAME} -addext basicConstraints=CA:{may_sign}")
    assert answer_by_https(drive, "cert.pem")["result"] == []
    for ca in ("other.pem", None):
        assert "certificate is not trusted" in answer_by_https(drive, ca)["error"]


def test_a_certificate_is_trusted_by_its_issuer_or_by_itself(drive, tmp_path):
    make_certificate(tmp_path, "issuer")
    (tmp_path / "key.pem").rename(tmp_path / "issuer.key")
    signed = "-CA issuer.pem -CAkey issuer.key -addext basicConstraints=CA:FALSE"
    make_certificate(tmp_path, "cert", f"{OWN_NAME} {signed}")
    for ca in ("issuer.pem", "cert.pem"):
        assert answer_by_https(drive, ca)["result"] == []


def test_a_trusted_certificate_needs_the_right_name_and_dates(drive, tmp_path):
    make_certificate(tmp_path, "cert", "-addext subjectAltName=DNS:other.test")
    assert "lacks the host" in answer_by_https(drive, "cert.pem")["error"]
    make_certificate(tmp_path, "fresh", OWN_NAME)
    (tmp_path / "index").touch()
    (tmp_path / "ca.cnf").write_text(
        "[ca]\ndefault_ca = own\n[own]\ndatabase = index\nnew_certs_dir = .\npolicy = any\n"
        "serial = serial\ndefault_md = sha256\nx509_extensions = extensions\n[any]\nCN = supplied\n"
        "[extensions]\nbasicConstraints = CA:TRUE\nsubjectAltName = IP:127.0.0.1\n"
    )
    backdate = (
        "openssl ca -batch -config ca.cnf -create_serial -ss_cert fresh.pem -cert fresh.pem"
        " -keyfile key.pem -startdate 20000101000000Z -enddate 20010101000000Z -out cert.pem"
    )
    subprocess.run(backdate.split(), cwd=tmp_path, check=True, capture_output=True)
    assert "expired" in answer_by_https(drive, "cert.pem")["error"]
