"""Reasons, payloads, bytes and handles through each kind of driver, and on real software."""

import subprocess

import pytest
from support import verdicts

FILES = "tests/drivers/files.spec"

PYTHON = """
import os
from dataclasses import dataclass
from mbtgen_driver import Driver, Refused, serve

FAULT = os.environ.get("FAULT")

@dataclass
class File:
    folder: str
    data: bytes = b""
    is_locked: bool = False

class FilesDriver(Driver):
    def __init__(self): self.files, self.secret = {}, 0
    def open(self, folder):
        free = [name for name in ("x", 7, 2**63) if name not in self.files]
        if not free: raise Refused("tooMany", most=3)
        self.files[free[0]] = File(folder)
        file = "x" if FAULT == "handle" else free[0]
        self.send("opened", file=file, folder=folder)
        return file
    def close_(self, file):
        if not self.files.pop(file, None):
            raise Refused("readOnly" if FAULT == "reason" else "badDescriptor")
    def file_lock(self, this): self.files[this].is_locked = True
    def file_write(self, this, bytes: bytes):
        if self.files[this].is_locked: raise Refused("readOnly")
        if len(bytes) > 2: raise Refused("tooLong", most=2)
        self.files[this].data = b"" + bytes
    def file_read(self, this):
        data = self.files[this].data
        if len(data) == 2:
            return {"long": {"all": data, "hash": 2**64 - 256 + (data[0] ^ data[1])}}
        return {"short": {"first": data[0]}} if data else "empty"
    def swap(self, pair): return {"left": pair["right"], "right": pair["left"]}
    def copy(self, source, target): self.files[target].data = self.files[source].data
    def clear(self, target):
        if target != "nothing": self.files[target["one"]["file"]].data = b""
    def first_filled(self, files): return next((f for f in files if self.files[f].data), None)
    def within(self, folder): return {f for f in self.files if self.files[f].folder == folder}
    def draw(self):
        self.secret = (self.secret + 201) % 256
        return {"short": {"first": self.secret}}
    def guess(self, n: int): return n == self.secret

if __name__ == "__main__": serve(FilesDriver)
"""

NOTES = """system Notes {}
    refusal notFound
    refusal tooLong(most : Integer)
    class Note { text : Bytes }
    operation add(text : Bytes) : Note {
      pre: text->size() <= 2 else tooLong(2)
      post: result = new Note(text = text)
    }
    context Note::read() : Bytes body: text
    operation remove(note : Note or deleted) {
      pre: note <> null else notFound
      post: delete note
    }"""

JAVASCRIPT = """
import { Driver, Refused, serve } from HELPER;
await serve(class extends Driver {
  notes = new Map();
  add({ text }) {
    if (text.length > 2) throw new Refused("tooLong", { most: MOST });
    const id = crypto.randomUUID();
    this.notes.set(id, Uint8Array.from(text));
    return id;
  }
  Note_read({ self }) { return this.notes.get(self); }
  remove({ note }) { if (!this.notes.delete(note)) throw new Refused("notFound"); }
});
"""

TOOL = """
case $1 in
add) read -r text
  [ "$(printf %s "$text" | tr -cd , | wc -c)" -lt 2 ] || { echo MOST; exit 3; }
  id=1; while [ -e $id ]; do id=$((id + 1)); done; echo "$text" > $id; echo "{\\"id\\": $id}" ;;
read) cat "$2" ;;
remove) rm "$2" 2>/dev/null || exit 4 ;;
esac
"""

MAPPED = """
[command]
program = ["sh", TOOL]

[operations.add]
arguments = ["add"]
json = "{args.text}"
answers = [
  { when.status = 0, result = "{json.id}" },
  { when.status = 3, refused = { name = "tooLong", args.most = "{text}" } },
]

[operations."Note::read"]
arguments = ["read", "{args.self}"]
answers = [{ when.status = 0, result = "{json}" }]

[operations.remove]
arguments = ["remove", "{args.note}"]
answers = [{ when.status = 0 }, { when.status = 4, refused = "notFound" }]
"""


def test_a_python_driver_passes_in_pytest_and_in_run_and_its_faults_show(root, shell, tmp_path):
    (tmp_path / "driver_files.py").write_text(PYTHON)
    shell(f"mbtgen --spec '{root / FILES}' --emit pytest,json --out . && pytest -q")
    shell("mbtgen run --suite files.json --driver 'python driver_files.py'")
    output = shell("FAULT=reason pytest -q", 1)
    assert "expected: refused with badDescriptor()\n    seen: refused with readOnly()" in output
    assert " handles: Folder 1 is 'home', Folder 2 is 'temp', File 1 is 'x'" in shell(
        "FAULT=handle pytest -q", 1
    )


@pytest.mark.parametrize(("most", "status"), [("2", 0), ("3", 1)])
@pytest.mark.parametrize("kind", ["javascript", "mapped"])
def test_other_drivers_give_reasons_and_handles(root, run, tmp_path, kind, most, status):
    helper = (root / "drivers/javascript/mbtgen-driver.mjs").as_uri()
    files = {
        "notes.spec": NOTES,
        "driver.mjs": JAVASCRIPT.replace("HELPER", repr(helper)),
        "tool.sh": TOOL,
        "notes.toml": MAPPED.replace("TOOL", repr(str(tmp_path / "tool.sh"))),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text.replace("MOST", most))
    driver = tmp_path / "notes.toml" if kind == "mapped" else f"node '{tmp_path}/driver.mjs'"
    seen, report, output = run("--spec", tmp_path / "notes.spec", "--driver", driver)
    assert seen == status, output
    assert status == 0 or "refused for a wrong reason" in output
    assert "inconclusive" not in verdicts(report)


@pytest.mark.parametrize(
    ("name", "findings"),
    [
        ("posix", ["expected: refused with EISDIR\n    seen: refused with ENOTEMPTY"]),
        ("redis", ["`transact` answers with a wrong value", "ltrim("]),
    ],
)
def test_the_real_system_passes_and_its_imitation_does_not(root, mbtgen, name, findings):
    def study(*flags):
        command = [root / "examples/study", name, *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    real, fake = study(), study("--fake")
    assert real.returncode == 0, real.stdout + real.stderr
    assert fake.returncode == 1, fake.stdout + fake.stderr
    assert all(finding in fake.stdout for finding in findings), fake.stdout
    assert name != "posix" or fake.stdout.count("fail: ") >= 6
