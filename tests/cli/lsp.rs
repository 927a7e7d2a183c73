//! `mbtgen lsp`, over the real protocol.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value as Json, json};

use crate::project::Project;

const SHOP: &str = "system Shop { total : Integer = 0  items : Set(Item) }
class Item { price : Integer  size : Size }
enum Size { small, large }
const Limit : Integer = 2 * 50
message full(total : Integer)
def fits(price : Integer) : Boolean = price <= Limit
operation add(price : Integer) {
  description: 'Adds <b>one</b> item.'
  aliases: dear = items->exists(price | price.size = Size::large)
  pre: /* 😀é */ fits(price) and not dear
  post: total = total@pre + items.price->sum() and ^full(total)
}
statechart Till { state Idle { on add -> Busy } state Busy { on add } }
";
const TESTS: &str = "pattern Twice = add ; add\ntests t {\n  pattern: Twice ; add(cost) with full\n  where: cost < Limit\n}\n";

struct Editor {
    project: Project,
    server: Child,
    answers: BufReader<ChildStdout>,
    version: i32,
}

impl Editor {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Project::empty();
        files.iter().for_each(|(name, text)| project.write(name, text));
        let mut command = Command::new(env!("CARGO_BIN_EXE_mbtgen"));
        let mut server =
            command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { project, server, answers, version: 0 };
        let greeting = editor.ask("initialize", json!({ "capabilities": {} }));
        assert_eq!(greeting["result"]["capabilities"]["hoverProvider"], true);
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.project.path("").canonicalize().unwrap().join(name))
            .unwrap()
            .into()
    }

    fn tell(&mut self, method: &str, params: Json) {
        Message::from(Notification::new(method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
    }

    fn wait_for(&mut self, is_wanted: impl Fn(&Json) -> bool) -> Json {
        let mut all =
            std::iter::repeat_with(|| json!(Message::read(&mut self.answers).unwrap().unwrap()));
        all.find(is_wanted).unwrap()
    }

    fn ask(&mut self, method: &str, params: Json) -> Json {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
        self.wait_for(|message| message["id"] == 1)
    }

    fn open(&mut self, name: &str, text: &str) {
        self.version += 1;
        let document = json!({ "uri": self.uri(name), "languageId": "mbtgen", "version": self.version, "text": text });
        self.tell("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// The next diagnostics of the file, each as `line:column message`.
    fn diagnostics(&mut self, name: &str) -> Vec<String> {
        let uri = self.uri(name);
        let published = self.wait_for(|message| message["params"]["uri"] == uri);
        let shown = |own: &Json| {
            let start = &own["range"]["start"];
            format!("{}:{} {}", start["line"], start["character"], own["message"].as_str().unwrap())
        };
        published["params"]["diagnostics"].as_array().unwrap().iter().map(shown).collect()
    }

    /// Asks about the place of the `§` in the text.
    fn at(&mut self, method: &str, name: &str, text: &str) -> Json {
        let before = text.split_once('§').unwrap().0;
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        self.open(name, &text.replace('§', ""));
        let position = json!({ "line": before.matches('\n').count(), "character": column });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "position": position });
        self.ask(&format!("textDocument/{method}"), params)["result"].take()
    }

    /// The hover text, and the definition as `file:line:column`.
    fn meaning(&mut self, name: &str, text: &str, marked: &str) -> String {
        assert!(text.contains(&marked.replace('§', "")), "{marked}");
        let text = text.replacen(&marked.replace('§', ""), marked, 1);
        let (hover, place) = (self.at("hover", name, &text), self.at("definition", name, &text));
        let (file, start) = (
            place["uri"].as_str().unwrap_or("").rsplit('/').next().unwrap(),
            &place["range"]["start"],
        );
        format!(
            "{marked}  ⇒  {}  at {file}:{}:{}\n",
            hover["contents"]["value"], start["line"], start["character"]
        )
    }

    fn completions(&mut self, name: &str, text: &str) -> Vec<String> {
        let items = self.at("completion", name, text);
        items
            .as_array()
            .unwrap()
            .iter()
            .map(|own| own["label"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = (self.server.kill(), self.server.wait());
    }
}

#[test]
fn diagnostics_follow_the_text_and_reach_the_hypotheses() {
    let mut editor = Editor::new(&[("shop.spec", SHOP)]);
    editor.open("shop.spec", &SHOP.replace("*/ fits", "*/ fitz").replace('\n', "\r\n"));
    assert_eq!(
        editor.diagnostics("shop.spec"),
        ["9:17 there is no def `fitz`\nhelp: did you mean `fits`?"]
    );
    editor.open("other.hyp", TESTS);
    assert_eq!(
        editor.diagnostics("other.hyp"),
        ["0:0 `shop.spec` has an error: there is no def `fitz`"]
    );
    let document = json!({ "uri": editor.uri("shop.spec"), "version": 9 });
    let changes = [json!({ "text": SHOP.replace("full", "packed") })];
    editor.tell(
        "textDocument/didChange",
        json!({ "textDocument": document, "contentChanges": changes }),
    );
    assert!(editor.diagnostics("shop.spec").is_empty());
    assert!(editor.diagnostics("other.hyp")[0].starts_with("2:34 there is no message `full`"));
    editor.tell("textDocument/didClose", json!({ "textDocument": document }));
    assert!(editor.diagnostics("other.hyp").is_empty());
}

#[test]
fn a_file_is_checked_with_the_spec_that_it_belongs_to() {
    let files = [
        ("specs/all.spec", "import 'parts/queries.spec' system S { n : Integer = 0 } operation go"),
        ("specs/parts/queries.spec", ""),
        ("specs/shop.spec", SHOP),
        ("hypotheses/shop.hyp", ""),
    ];
    let mut editor = Editor::new(&files);
    let cases = [
        ("specs/parts/queries.spec", "query q : Integer = n", None),
        ("hypotheses/any.hyp", TESTS, None),
        ("hypotheses/all.hyp", "tests t { pattern: q }", None),
        ("hypotheses/shop.hyp", "-- spec: ../specs/all.spec\ntests t { pattern: go }", None),
        ("hypotheses/lost.hyp", "-- spec: gone.spec\ntests t { pattern: go }", Some("cannot read")),
        ("a/b/c/alone.hyp", "tests t { pattern: go }", Some("no spec was found")),
    ];
    for (name, text, says) in cases {
        editor.open(name, text);
        let found = editor.diagnostics(name);
        assert!(says.map_or(found.is_empty(), |text| found[0].contains(text)), "{name}: {found:?}");
    }
}

#[test]
fn hover_and_definition_know_each_kind_of_name() {
    let mut editor = Editor::new(&[("shop.spec", SHOP)]);
    let in_spec = [
        "fits(pri§ce) and",
        "| §price.size",
        "price.si§ze",
        "= price§ <=",
        "items.§price->",
        "add(§price",
        "not §dear",
        "§dear =",
        "*/ §fits",
        "<= §Limit",
        "post: §total",
        "^§full",
        "Size::§large",
        "= §Size::",
        "Set(§Item)",
        "on §add",
        "-> §Busy",
        "->§sum",
        "->§exists",
        "§pre:",
        "§post",
    ];
    let in_tests = [": §Twice", "§add(cost", "with §full", "where: §cost", "< §Limit"];
    let shown = in_spec.map(|own| editor.meaning("shop.spec", SHOP, own)).concat()
        + &in_tests.map(|own| editor.meaning("shop.hyp", TESTS, own)).concat();
    insta::assert_snapshot!(shown);
    let place = editor.at("definition", "whole.spec", "import 'sh§op.spec'");
    assert_eq!(place["uri"], editor.uri("shop.spec"));
}

#[test]
fn completion_offers_what_may_stand_at_the_cursor() {
    let mut editor = Editor::new(&[("shop.spec", SHOP)]);
    let cases = [
        ("operation f(n : Integer) { pre: § }", "n total Limit fits Size if", "full price"),
        ("operation f(n : Integer) { pre: fits(to§ }", "n total", "full"),
        ("operation f { pre: items->§ }", "exists size", "total toUpperCase"),
        ("operation f { pre: items->exists(each | each.pr§ice) }", "price size", "total"),
        ("operation f { post: if items->forAll(§ }", "price", "full"),
        ("operation f { post: ^§ }", "full", "total"),
        ("operation f { pre: Size::§ }", "small large", "total"),
        ("operation f(n : §)", "Integer Size", "total"),
        ("operation f { po§ }", "pre post", "total"),
        ("statechart C { state A { on add -> § } state B }", "A B", "Idle"),
        ("op§", "operation query", "total"),
        ("-- to§", "", "total"),
        ("operation f { pre: total >§ }", "", "total"),
    ];
    let in_tests = [
        ("tests u { pattern: § }", "add Twice any", "full"),
        ("tests u { pattern: add with § }", "full", "add"),
        ("tests u { cover: § }", "mutants", "add"),
    ];
    let all = cases
        .map(|own| ("shop.spec", SHOP, own))
        .into_iter()
        .chain(in_tests.map(|own| ("shop.hyp", TESTS, own)));
    for (name, start, (rest, offered, withheld)) in all {
        editor.open("shop.spec", SHOP);
        let words = editor.completions(name, &format!("{start}{rest}"));
        let has = |word: &str| words.iter().any(|own| own == word);
        assert!(
            offered.split_whitespace().all(has) && !withheld.split(' ').any(has),
            "{rest}: {words:?}"
        );
    }
}

#[test]
fn odd_requests_get_answers_and_the_server_ends_in_order() {
    let mut editor = Editor::new(&[]);
    assert_eq!(editor.ask("textDocument/rename", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.ask("textDocument/hover", json!({ "position": 1 }))["error"]["code"], -32602);
    editor.tell("textDocument/didOpen", json!({ "nothing": true }));
    let document = json!({ "uri": "untitled:1", "languageId": "mbtgen-spec", "version": 1, "text": "system 😀 'x" });
    editor.tell("textDocument/didOpen", json!({ "textDocument": document }));
    for (uri, line, character) in
        [("untitled:1", 0, 8), ("untitled:1", 99, 99), ("file:///closed.spec", 0, 0)]
    {
        let params = json!({ "textDocument": { "uri": uri }, "position": { "line": line, "character": character } });
        for method in ["hover", "definition", "completion"] {
            assert_eq!(
                editor.ask(&format!("textDocument/{method}"), params.clone())["error"],
                Json::Null
            );
        }
    }
    editor.ask("shutdown", Json::Null);
    editor.tell("exit", Json::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));
    Project::empty().talk(&["lsp"], "no header\n").exits(2).says("broke the protocol");
}

fn framed(content: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{content}", content.len())
}

fn request(id: i32, method: &str) -> String {
    framed(&json!({ "jsonrpc": "2.0", "id": id, "method": method }).to_string())
}

fn notification(method: &str) -> String {
    framed(&json!({ "jsonrpc": "2.0", "method": method }).to_string())
}

/// Each response, as its id and its error's code.
fn session(input: &[String], status: i32) -> Vec<String> {
    let run = Project::empty().talk(&["lsp"], &input.concat()).exits(status);
    let contents = run.out.split("Content-Length").filter_map(|own| own.split_once("\r\n\r\n"));
    let responses = contents.map(|(_, content)| content.parse::<Json>().unwrap());
    responses.map(|own| format!("{} {}", own["id"], own["error"]["code"])).collect()
}

#[test]
fn the_server_follows_the_lifecycle() {
    let input = [
        notification("textDocument/didSave"),
        request(1, "shutdown"),
        request(2, "initialize"),
        request(3, "initialize"),
        notification("initialized"),
        request(4, "shutdown"),
        notification("$/cancelRequest"),
        request(5, "textDocument/hover"),
        request(6, "shutdown"),
        notification("exit"),
        request(7, "shutdown"),
    ];
    let expected = ["1 -32002", "2 null", "3 -32600", "4 null", "5 -32600", "6 -32600"];
    assert_eq!(session(&input, 0), expected);
    assert!(session(&[notification("exit")], 1).is_empty());
    assert_eq!(session(&[request(1, "initialize"), notification("exit")], 1), ["1 null"]);
}

#[test]
fn the_server_outlives_malformed_messages() {
    let cases = [
        (framed("{"), "null -32700"),
        (framed(""), "null -32700"),
        (framed(&"[".repeat(100_000)), "null -32700"),
        (framed("[]"), "null -32600"),
        (framed(r#"{"id": 5, "method": 5}"#), "5 -32600"),
        (framed(r#"{"id": {}, "method": "x"}"#), "null -32600"),
        (framed(r#"{"id": 4294967296, "method": "x"}"#), "4294967296 -32601"),
        (
            framed(r#"{"id": "\\ud83d \ud83d \ud83d\ude00", "method": "x"}"#),
            r#""\\ud83d � 😀" -32601"#,
        ),
        (framed(r#"{"id": null, "error": {}}"#) + &request(5, "x"), "5 -32601"),
        ("Content-Length: 2\r\n\r\n\"é and the rest\"".to_owned(), "null -32700"),
        ("noise\r\n\r\ncontent-length:2\nContent-Type: x\n\n{}".to_owned(), "null -32600"),
    ];
    for (message, expected) in cases {
        let input =
            [request(1, "initialize"), message, request(2, "shutdown"), notification("exit")];
        assert_eq!(session(&input, 0), ["1 null", expected, "2 null"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_may_have_any_name() {
    use std::os::unix::ffi::OsStrExt;

    let mut editor = Editor::new(&[]);
    let root = editor.uri("") + "/";
    let folders: [(&[u8], &str, &str); 3] = [
        (b"[x]", "[x]", "%5Bx%5D"),
        ("é ^|{#?%\\".as_bytes(), "é ^|{%23%3F%25%5C", "%C3%A9%20%5E%7C%7B%23%3F%25%5C"),
        (b"\xff", "%ff", "%FF"),
    ];
    for (name, written, proper) in folders {
        let folder = editor.project.path("").join(std::ffi::OsStr::from_bytes(name));
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("part.spec"), "const A : Integer = 1").unwrap();
        let uri = format!("{root}{written}/main.spec");
        let text = "import 'part.spec'\nsystem S { x : Integer = A }";
        let document = json!({ "uri": uri, "languageId": "mbtgen", "version": 1, "text": text });
        editor.tell("textDocument/didOpen", json!({ "textDocument": document }));
        let published = editor.wait_for(|message| message["params"]["uri"] == uri);
        assert_eq!(published["params"]["diagnostics"], json!([]));
        for (line, character) in [(0, 9), (1, 25)] {
            let position = json!({ "line": line, "character": character });
            let params = json!({ "textDocument": { "uri": uri }, "position": position });
            let found = editor.ask("textDocument/definition", params);
            assert_eq!(found["result"]["uri"], format!("{root}{proper}/part.spec"));
        }
    }
}

#[test]
fn files_that_are_not_on_disk_may_import_each_other() {
    let mut editor = Editor::new(&[]);
    editor.open("new/a.spec", "import 'a.spec'\nimport '../new/./a.spec'\nsystem S {}");
    assert!(editor.diagnostics("new/a.spec").is_empty());
    editor.open("new/b.spec", "import 'c.spec'\nconst B : Integer = 1");
    editor.open("new/c.spec", "import '../new/b.spec'\nsystem S { x : Integer = B }");
    assert!(editor.diagnostics("new/c.spec").is_empty());
}

#[cfg(unix)]
#[test]
fn an_import_does_not_read_the_editors_messages() {
    let mut editor = Editor::new(&[]);
    editor.open("a.spec", "import '/dev/stdin'\nsystem S {}");
    assert_eq!(editor.diagnostics("a.spec"), ["0:7 `/dev/stdin` is not a file"]);
}
