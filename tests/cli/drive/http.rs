//! Requests as they arrive at a mock, and what its responses come to mean.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};

use super::{AWKWARD, answers, assert_is, call, lines, reset, returning, say, talk};

/// Gives these responses in turn, and then stops listening.
pub struct Mock {
    pub url: String,
    requests: Receiver<Request>,
}

pub struct Request {
    head: String,
    pub body: String,
}

impl Mock {
    pub fn new(responses: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (responses, (arrived, requests)) = (Vec::from_iter(responses), channel());
        std::thread::spawn(move || {
            let (mut listener, count) = (Some(listener), responses.len());
            for (index, response) in responses.into_iter().enumerate() {
                let mut stream = BufReader::new(listener.as_ref().unwrap().accept().unwrap().0);
                listener.take_if(|_| index + 1 == count);
                let mut request = Request { head: String::new(), body: String::new() };
                while stream.read_line(&mut request.head).unwrap() > 2 {}
                let length = request.header("content-length").map_or(0, |n| n.parse().unwrap());
                stream.by_ref().take(length).read_to_string(&mut request.body).unwrap();
                let _ = arrived.send(request);
                // The driver hangs up on a body that is too long.
                let _ = stream.get_mut().write_all(&response);
            }
        });
        Self { url, requests }
    }

    fn accepting(count: usize) -> Self {
        Self::new(vec![response(200, "", ""); count])
    }

    pub fn file(&self, rest: &str) -> String {
        let reset = if rest.contains("[[reset]]") { "" } else { "reset = []" };
        format!("{reset}\n[http]\nurl = '{}/api/'\n{rest}", self.url)
    }

    pub fn seen(&self) -> Vec<Request> {
        self.requests.try_iter().collect()
    }
}

impl Request {
    fn line(&self) -> &str {
        self.head.split(" HTTP/1.1\r\n").next().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub fn response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = body.as_ref().len();
    let head = format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\n\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

pub fn get(operation: &str, rules: &str) -> String {
    format!("[operations.{operation}]\nmethod = 'GET'\npath = '/x'\nanswers = [{rules}]\n")
}

#[test]
fn values_stay_text_in_paths_queries_and_bodies() {
    let mock = Mock::accepting(2 * AWKWARD.len());
    let file = mock.file(
        "[operations.say]
         method = 'DELETE'
         path = '/é x/{args.text}/end'
         query.q = '{args.text}'
         json = { text = '{args.text}', around = '{{{args.text}}}' }
         answers = [{}]
         [operations.echo]
         method = 'POST'
         path = '/'
         form.f = '{args.text}'
         answers = [{ result = '{text}' }]",
    );
    let requests = AWKWARD.map(|text| [say("ann", text), call("echo", text)]).concat();
    answers(&file, &requests);
    let seen = mock.seen();
    assert_eq!(seen.len(), requests.len());
    for (text, pair) in AWKWARD.iter().zip(seen.chunks(2)) {
        let rest = pair[0].line().strip_prefix("DELETE /api/%C3%A9%20x/").unwrap();
        let (segment, query) = rest.split_once("/end?q=").unwrap();
        for encoded in [segment, query, pair[1].body.strip_prefix("f=").unwrap()] {
            assert!(!encoded.contains(['/', '?', '#', '&', '=', '+', ' ']), "{encoded}");
            assert_eq!(percent_decode_str(encoded).decode_utf8().unwrap(), *text);
        }
        let body: Json = serde_json::from_str(&pair[0].body).unwrap();
        assert_eq!(body, json!({"text": text, "around": format!("{{{text}}}")}));
        assert_eq!(pair[0].header("content-type"), Some("application/json"));
    }
}

#[test]
fn what_a_path_or_a_header_cannot_carry_is_not_sent() {
    let mock = Mock::accepting(4);
    let file = mock.file(
        "[operations.say]
         method = 'DELETE'
         path = '/items/{args.text}'
         answers = [{}]
         [operations.echo]
         method = 'GET'
         path = '/'
         headers = { X-Name = '{args.text}', Cookie = 'a={args.text}', X-Key = 'key {args.text}' }
         answers = [{ result = '{text}' }]
         [operations.number]
         method = 'GET'
         path = '/'
         headers.Authorization = '{args.text}'
         answers = [{ result = 0 }]",
    );
    for answer in answers(&file, &["", ".", ".."].map(|text| say("ann", text))) {
        assert_is(&answer, "error", "would lead elsewhere");
    }
    let texts = ["a\r\nInjected: 1", "a\0", " a", "a; admin=1"].map(|text| call("echo", text));
    for answer in answers(&file, &[&texts[..], &[call("number", "é")]].concat()) {
        assert_is(&answer, "error", "cannot carry");
    }
    assert!(mock.seen().is_empty());
    answers(&file, &[call("echo", "é {x}"), call("echo", "")]);
    let seen = mock.seen();
    assert_eq!(seen[0].header("x-name"), Some("é {x}"));
    assert_eq!((seen[1].header("x-name"), seen[1].header("x-key")), (Some(""), Some("key")));
}

#[test]
fn arguments_keep_their_types_and_nulls_are_left_out_of_queries() {
    let mock = Mock::accepting(1);
    let file = mock.file(
        "[operations.send]
         method = 'PUT'
         path = '/{constants.Limit}'
         query = { tag = '{args.tags}', note = 'is {args.note}', key = '{env.KEY}' }
         json.all = '{args}'
         json.speed.first-of = [{ when.args.fast = true, value = 'FAST' }, {}]
         json.absent.first-of = [{ match.env.NOT_SET = '', value = '{env.NOT_SET}' }, {}]
         json.fixed = [1, 0.5, true, '{null}']
         answers = [{}]",
    );
    let args =
        json!({"tags": ["a", "b"], "n": "9223372036854775807", "fast": true, "prices": [["a", 1]]});
    let run = talk(file, &["KEY=k 1"], &[reset(), json!({"op": "send", "args": args})]);
    assert_eq!(lines(run)[1], json!({"messages": []}));
    let seen = &mock.seen()[0];
    assert_eq!(seen.line(), "PUT /api/3?tag=a&tag=b&key=k%201");
    let all =
        json!({"tags": ["a", "b"], "note": null, "n": i64::MAX, "fast": true, "prices": {"a": 1}});
    assert_eq!(
        serde_json::from_str::<Json>(&seen.body).unwrap(),
        json!({"all": all, "speed": "FAST", "fixed": [1, 0.5, true, null]})
    );
}

#[test]
fn each_actor_has_its_own_cookies_and_tokens_until_a_reset() {
    let cookies = "Set-Cookie: id=a%20b; Path=/; Secure\r\nSet-Cookie: far=1; Path=/other\r\n";
    let plain = || response(200, "", "");
    let mock = Mock::new([
        response(200, "", r#"{"tenant": 7}"#),
        response(200, cookies, r#"{"token": "T"}"#),
        plain(),
        plain(),
        response(200, "", r#"{"tenant": 8}"#),
        plain(),
    ]);
    let file = mock.file(&format!(
        "headers = {{ Authorization = 'Bearer {{kept.token}}', X-Tenant = '{{kept.tenant}}', X-Csrf = '{{cookies.id}}' }}
         [[reset]]
         method = 'POST'
         path = '/reset'
         json = '{{initial}}'
         answers = [{{ keep.tenant = '{{json.tenant}}' }}]
         {}",
        get("say", "{ match.json.token = '', keep.token = '{json.token}' }, {}")
    ));
    answers(&file, &[say("ann", ""), say("bob", ""), say("ann", ""), reset(), say("ann", "")]);
    let seen = mock.seen();
    assert_eq!(seen[0].body, reset()["reset"].to_string());
    let names = ["cookie", "x-csrf", "authorization", "x-tenant"];
    let sent: Vec<_> = seen.iter().map(|each| names.map(|name| each.header(name))).collect();
    let new = |tenant| [None, None, None, tenant];
    let known = [Some("id=a%20b"), Some("a%20b"), Some("Bearer T"), Some("7")];
    assert_eq!(sent, [new(None), new(Some("7")), new(Some("7")), known, new(None), new(Some("8"))]);
}

#[test]
fn rules_turn_responses_into_messages_and_refusals() {
    let mock = Mock::new([
        response(201, "Location: /items/12\r\n", ""),
        response(
            200,
            "",
            r#"{"events": [{"n": 1, "for": "bob"}, {"log": 1}, {"n": "2", "a.b": "x"}]}"#,
        ),
        response(409, "", ""),
        response(422, "", "<html>"),
        response(429, "Retry-After: 3\r\n", ""),
    ]);
    let file = mock.file(
        r#"[[answers]]
         when.status = 429
         error = "throttled for {headers.Retry-After} s"
         [[answers]]
         match.status = '^4'
         refused = true
         [operations.say]
         method = 'POST'
         path = '/'
         [[operations.say.answers]]
         match.headers.Location = '/(?<id>\d+)$'
         messages = [{ name = 'got', args.n = '{match.id}' }, { name = 'done', to = '{null}' }]
         [[operations.say.answers]]
         when.status = [200, 202]
         messages.for-each = '{json.events}'
         messages.value.first-of = [
           { match.item.for = '', value = { name = 'done', to = '{item.for}' } },
           { when.item.log = 1 },
           { value = { name = 'got', args = { n = '{item.n}', note = "{item.'a.b'}" } } },
         ]"#,
    );
    let seen = answers(&file, &vec![say("ann", ""); 5]);
    let got = |n, note: Json| json!({"name": "got", "to": "ann", "args": {"n": n, "note": note}});
    assert_eq!(seen[0]["messages"], json!([got(12, Json::Null), {"name": "done", "args": {}}]));
    assert_eq!(
        seen[1]["messages"],
        json!([{"name": "done", "to": "bob", "args": {}}, got(2, "x".into())])
    );
    assert_eq!(seen[2..4], [json!({"refused": true}), json!({"refused": true})]);
    assert_is(&seen[4], "error", "throttled for 3 s");
}

#[test]
fn results_are_converted_by_their_types() {
    let bodies = [
        ("items", r#"[{"id": "7", "colour": "red", "extra": 1}]"#),
        ("rates", r#"{"1": 0.5, "2": "3"}"#),
        ("number", "\u{feff}9007199254740993"),
        ("items", r#"[{"id": 7, "colour": "green"}]"#),
        ("items", r#"[{"colour": "red"}]"#),
        ("number", "1.5"),
        ("number", "1e30"),
    ];
    let latin = response(200, "Content-Type: text/plain; charset=iso-8859-1\r\n", b"caf\xe9\n");
    let mock = Mock::new(bodies.iter().map(|(_, body)| response(200, "", body)).chain([latin]));
    let operations = ["items", "rates", "number"].map(|name| get(name, "{ result = '{json}' }"));
    let file = mock.file(&(operations.concat() + &get("echo", "{ result = '{text}' }")));
    let seen =
        answers(&file, &[&bodies.map(|(op, _)| call(op, ""))[..], &[call("echo", "")]].concat());
    assert_eq!(seen[0], returning(json!([{"id": 7, "colour": "red", "note": null}])));
    assert_eq!(seen[1], returning(json!([[1, 0.5], [2, 3.0]])));
    assert_eq!(seen[2], returning("9007199254740993"));
    assert_is(&seen[3], "failed", r#"in the field `colour`, "green" is not `red` or `darkBlue`"#);
    assert_is(&seen[4], "failed", "in the field `id`, there is no value");
    assert_is(&seen[5], "failed", "1.5 is not an Integer");
    assert_is(&seen[6], "error", "too large to be read exactly");
    assert_eq!(seen[7], returning("café\n"));
}

#[test]
fn a_broken_server_fails_the_step() {
    let cases = [
        (response(500, "", r#"{"n": 1}"#), r#"GET /api/x answered 500 with `{"n": 1}`: no rule"#),
        (response(200, "", "{}"), "it has no `json.n`"),
        (response(200, "", "<html>"), "it is not JSON"),
        (Vec::new(), "dropped the connection"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{".to_vec(), "the body broke off"),
        (b"hello there\r\n\r\n".to_vec(), "is not HTTP"),
    ];
    let mock = Mock::new(cases.iter().map(|(response, _)| response.clone()));
    let file = mock.file(&get("number", "{ result = '{json.n}' }"));
    let seen = answers(&file, &vec![call("number", ""); cases.len() + 1]);
    let reasons = cases.iter().map(|(_, why)| *why).chain(["no longer takes connections"]);
    seen.iter().zip(reasons).for_each(|(answer, why)| assert_is(answer, "failed", why));
}

#[test]
fn what_says_nothing_of_the_system_is_an_error() {
    let mock = Mock::new([response(200, "", vec![b'1'; (8 << 20) + 1])]);
    let file = mock.file(&get("echo", "{ result = '{text}' }"));
    let seen = answers(&file, &[call("echo", ""), reset(), call("echo", ""), call("number", "")]);
    assert_is(&seen[0], "error", "past the limit of 8,388,608 bytes");
    assert_is(&seen[2], "error", "no server takes connections");
    assert_is(&seen[3], "error", "has no `[operations.number]`");
}

#[test]
fn no_step_follows_a_reset_that_failed_or_that_jobs_would_share() {
    let mock = Mock::new([response(404, "", "")]);
    let file = mock.file(&format!("[[reset]]\nmethod = 'POST'\npath = '/r'\n{}", get("say", "{}")));
    assert_is(&lines(talk(&file, &["MBTGEN_JOB=1"], &[reset()]))[0], "error", "`--jobs 1`");
    let seen = lines(talk(&file, &[], &[reset(), say("ann", "")]));
    assert_is(&seen[0], "error", "POST /api/r answered 404");
    assert_is(&seen[1], "error", "needs a `reset`");
}

#[test]
fn redirects_are_followed_on_request_and_never_to_another_site() {
    let other = Mock::accepting(1);
    let to = |status, place: &str| response(status, &format!("Location: {place}\r\n"), "");
    let mut responses = vec![
        to(303, "/first"),
        response(302, "", ""),
        to(307, "/again"),
        response(303, "Location: page\r\nSet-Cookie: a=1\r\n", ""),
        response(200, "", ""),
        to(302, &other.url),
    ];
    responses.extend(vec![to(302, "/loop"); 11]);
    let mock = Mock::new(responses);
    let operation = "[operations.number]\nmethod = 'POST'\npath = '/x'\nbody = '{args.text}'
        answers = [{ match.status = '', result = '{status}' }]";
    let unfollowed = answers(&mock.file(operation), &vec![call("number", ""); 2]);
    assert_eq!(unfollowed, [returning(303), returning(302)]);
    let file = mock.file(&format!("follow-redirects = true\n{operation}"));
    let followed = answers(&file, &vec![call("number", "b"); 3]);
    assert_eq!(followed[..2], [returning(200), returning(302)]);
    assert_is(&followed[2], "failed", "redirected more than 10 times");
    let seen = mock.seen();
    assert_eq!((seen[3].line(), &*seen[3].body), ("POST /again", "b"));
    assert_eq!((seen[4].line(), seen[4].header("cookie")), ("GET /page", Some("a=1")));
    assert!(other.seen().is_empty());
}

#[test]
fn a_proxy_in_the_environment_is_not_used() {
    let (mock, proxy) = (Mock::accepting(1), Mock::accepting(1));
    let variables = [&*format!("ALL_PROXY={}", proxy.url), "NO_PROXY=", "no_proxy="];
    talk(mock.file(&get("say", "{}")), &variables, &[reset(), say("ann", "")]).exits(0);
    assert_eq!((mock.seen().len(), proxy.seen().len()), (1, 0));
}
