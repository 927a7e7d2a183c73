"""The TextMate grammar."""

import json
import re
import subprocess


def scopes(root, text):
    command = ["node", "tests/drivers/scopes.mjs"]
    done = subprocess.run(command, cwd=root, input=text.encode(), capture_output=True, check=True)
    return {token: scope.removesuffix(".mbtgen") for token, scope in json.loads(done.stdout)}


def test_each_kind_of_token_has_its_scope(root):
    found = scopes(
        root,
        """operation démarrer(n : Integer) { /* if
        query */ pre: u.state = Mode::on and _'else' < 30s -- then
        post: ^said('it\\'s -- here') }
        tests all { regularity: length <= 3 }""",
    )
    expected = {
        "operation": "storage.type",
        "démarrer": "entity.name.function",
        "Integer": "support.type",
        "        query ": "comment.block",
        "pre": "keyword.other.label",
        "state": "variable.other",
        "on": "variable.other.enummember",
        "else": "variable.other.quoted",
        "30s": "constant.numeric",
        "-- then": "comment.line.double-dash",
        "said": "entity.name.function.message",
        "s -- here": "string.quoted.single",
        "tests": "storage.type",
        "regularity": "keyword.other.label",
    }
    assert {token: found.get(token) for token in expected} == expected


def test_each_word_that_the_parsers_reserve_or_declare_with_is_coloured(root):
    def words(file, name):
        source = (root / "src" / file).read_text("utf-8")
        return re.findall(r'"(\w+)"', source.split(f"const {name}:")[1].split("];")[0])

    all_words = words("core/lexer.rs", "RESERVED") + words("lang/syntax/spec.rs", "KEYWORDS")
    found = scopes(root, "\n".join(f"{word} X" for word in all_words))
    assert [word for word in all_words if found[word] == "variable.other"] == []
