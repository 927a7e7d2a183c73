//! What a correct server may send, by the RFCs for HTTP, cookies, URLs and JSON.

use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::Value as Json;

use super::http::{Mock, get, response};
use super::{answers, assert_is, call, lines, reset, returning, talk};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn answer(operation: &str, rules: &str, response: Vec<u8>) -> Json {
    let mock = Mock::new([response]);
    answers(&mock.file(&get(operation, rules)), &[call(operation, "")]).remove(0)
}

#[test]
fn charsets_and_codings_are_read_in_any_spelling() {
    let utf8 = "é".as_bytes();
    let cases = [
        ("Content-Type: text/plain; Charset=ISO-8859-1", vec![0xe9]),
        ("Content-Type: TEXT/PLAIN;CHARSET=\"latin\\1\"", vec![0xe9]),
        ("Content-Type: text/plain; a=\"; charset=utf-8\"; charset=latin1", vec![0xe9]),
        ("Content-Type: text/plain; charset=binary", utf8.to_vec()),
        ("Content-Encoding: GZIP", gzip(utf8)),
        ("Content-Encoding: x-gzip", [gzip(&utf8[..1]), gzip(&utf8[1..])].concat()),
        ("Content-Encoding: Deflate, identity\r\nContent-Encoding: gzip", gzip(&deflate(utf8))),
    ];
    for (header, body) in cases {
        let sent = response(200, &format!("{header}\r\n"), body);
        assert_eq!(answer("echo", "{ result = '{text}' }", sent), returning("é"), "{header}");
    }
}

#[test]
fn a_body_that_cannot_be_decoded_fails_only_if_it_is_broken() {
    let coded = |status, coding, body: &[u8]| {
        response(status, &format!("Content-Encoding: {coding}\r\n"), body)
    };
    let text = "{ match.text = 'a', result = 'a' }, { result = 'other' }";
    assert_is(&answer("echo", text, coded(200, "gzip", b"abc")), "failed", "is not gzip");
    assert_is(&answer("echo", text, coded(200, "br", b"\x0b")), "error", "other than gzip");
    assert_is(&answer("echo", text, coded(206, "gzip", b"\x1f")), "error", "a range");
    assert_is(
        &answer("echo", text, coded(200, "gzip", &gzip(&vec![0; 9 << 20]))),
        "error",
        "limit",
    );
    assert_eq!(answer("echo", "{ result = 'ok' }", coded(200, "br", b"\x0b")), returning("ok"));
    let foreign = response(200, "Content-Type: text/plain; charset=IBM437\r\n", b"\x82");
    assert_is(&answer("echo", text, foreign), "error", "unknown charset");
    let crowded = response(200, &"A: b\r\n".repeat(200), "");
    assert_is(&answer("echo", text, crowded), "error", "more headers");
}

#[test]
fn a_response_without_a_body_may_name_a_coding_and_a_length() {
    let cases = [("HEAD", 200, 20), ("GET", 204, 0), ("GET", 304, 20), ("GET", 200, 0)];
    for (method, status, length) in cases {
        let hints = "HTTP/1.1 103 Early Hints\r\n\r\n";
        let headers = format!("Content-Encoding: gzip\r\nContent-Length: {length}\r\n");
        let mock = Mock::new([format!("{hints}HTTP/1.1 {status} X\r\n{headers}\r\n").into_bytes()]);
        let rule = "{ match.status = '', result = '{headers.content-encoding}{text}' }";
        let file = mock.file(&get("echo", rule).replace("GET", method));
        assert_eq!(answers(&file, &[call("echo", "")]), [returning("gzip")], "{method} {status}");
    }
}

#[test]
fn a_body_may_come_in_chunks() {
    let chunked = |codings: &str, extension: &str, body: &[u8]| {
        let head = format!("HTTP/1.1 200 X\r\nTransfer-Encoding: {codings}\r\n\r\n");
        let start = format!("{head}{:x}{extension}\r\n", body.len());
        let sent = [start.as_bytes(), body, b"\r\n0\r\nLate: 1\r\n\r\n"].concat();
        answer("echo", "{ result = '{text}' }", sent)
    };
    assert_eq!(chunked("Chunked", ";a=b", b"ok"), returning("ok"));
    assert_eq!(chunked("gzip, chunked", "", &gzip(b"ok")), returning("ok"));
    assert_is(&chunked("chunked", &";a=b".repeat(20), b"ok"), "error", "long extension");
}

#[test]
fn cookies_go_back_as_they_came_and_the_oldest_first() {
    let set = [
        "gone=1",
        "z=1",
        "a=\"é\u{a0}",
        "gone=; Max-Age=0",
        "own=1; Domain=Shop.test",
        "foreign=1; Domain=other.test",
        "z=2",
        "gone=2",
    ];
    let headers = set.map(|cookie| format!("Set-Cookie: {cookie}\r\n")).concat();
    let mock = Mock::new([response(200, &headers, ""), response(200, "", "")]);
    let rest = get(
        "echo",
        "{ result.first-of = [{ match.cookies.a = '', value = '{cookies.a}' }, { value = '' }] }",
    );
    let file = mock.file(&format!("headers.Host = 'www.shop.test:8080'\n{rest}"));
    assert_eq!(answers(&file, &vec![call("echo", ""); 2])[1], returning("\"é\u{a0}"));
    assert_eq!(mock.seen()[1].header("cookie"), Some("z=2; a=\"é\u{a0}; own=1; gone=2"));
}

#[test]
fn a_cookie_expires_by_any_form_of_date() {
    let gone = [
        "Thu, 01 Jan 1970 00:00:00 UTC",
        "Thu, 1 jan 1970 00:00:00 -0000",
        "Thursday, 01-Jan-70 0:0:1 GMT",
        "Thu Jan  1 00:00:00 1970",
        "1999 DECEMBER 31st 23:59:59z",
        "\"01/Jan/05 00:00:00\"",
        "01 Jan 1970 00:00:00; expires=never",
    ];
    let kept = [
        "01 Jan 9999 00:00:00",
        "01 Jan 69 00:00:00",
        "01 Jan 1970 00:00:00; Max-Age=1000",
        "30 Feb 1970 00:00:00",
        "01 Jan 1970 24:00:00",
        "Sat, 01 Jan 1600 00:00:00 GMT",
        "01 Jan 1970",
    ];
    for (dates, expected) in [(gone, None), (kept, Some("s=new"))] {
        for date in dates {
            let headers = format!("Set-Cookie: s=old\r\nSet-Cookie: s=new; EXPIRES={date}\r\n");
            let mock = Mock::new([response(200, &headers, ""), response(200, "", "")]);
            answers(&mock.file(&get("echo", "{ result = '' }")), &vec![call("echo", ""); 2]);
            assert_eq!(mock.seen()[1].header("cookie"), expected, "{date}");
        }
    }
}

#[test]
fn the_user_of_the_url_is_sent_as_it_is_meant() {
    // `bob:p@ss=1` and `bob:a/#%40@`
    let cases = [
        ("bob:p%40ss=1", "Basic Ym9iOnBAc3M9MQ=="),
        ("bob:{env.PASSWORD}", "Basic Ym9iOmEvIyU0MEA="),
        ("{env.BOTH}", "Basic Ym9iOnBAc3M9MQ=="),
    ];
    for (user, expected) in cases {
        let mock = Mock::new([response(302, "Location: /y\r\n", ""), response(200, "", "")]);
        let file =
            mock.file(&format!("follow-redirects = true\n{}", get("echo", "{ result = '' }")));
        let file = file.replace("http://", &format!("http://{user}@"));
        let variables = ["PASSWORD=a/#%40@", "BOTH=bob:p@ss=1"];
        assert_eq!(lines(talk(file, &variables, &[reset(), call("echo", "")]))[1], returning(""));
        for request in mock.seen() {
            assert_eq!(request.header("authorization"), Some(expected));
        }
    }
}

#[test]
fn json_keeps_its_digits_and_what_is_not_used_does_no_harm() {
    let (long, deep) = ("9".repeat(401), "[".repeat(100_000) + &"]".repeat(100_000));
    let body = format!(
        r#" {{"big": 123456789012345678901234567890, "price" : 19.90, "vast": 1e999, "long": {long},
            "half": "\ud83d", "odd": {{"\udc00": 1}}, "deep": {deep}, "empty": [[], {{}}, ""],
            "hundred": 1.0E+2, "nearly": 1.00000000000000000001, "last": [null, true, "a\"]"]}} "#
    );
    let read = |operation, rule: &str| answer(operation, rule, response(200, "", &body));
    let field = |operation, name| read(operation, &format!("{{ result = '{{json.{name}}}' }}"));
    assert_eq!(
        read("echo", "{ result = '{json.big} {json.price} {json.vast} {json.empty} {json.last}' }"),
        returning(r#"123456789012345678901234567890 19.90 1e999 [[],{},""] [null,true,"a\"]"]"#)
    );
    assert_eq!(field("number", "long"), returning(long));
    assert_eq!(field("number", "hundred"), returning(100));
    assert_eq!(read("number", "{ when.json.price = 19.9, result = 1 }"), returning(1));
    assert_is(&field("number", "nearly"), "failed", "is not an Integer");
    assert_is(&field("number", "vast"), "error", "too large");
    assert_is(&field("echo", "half"), "error", "surrogate");
    assert_is(&field("rates", "odd"), "error", "surrogate");
    assert_is(&field("items", "deep"), "error", "nested too deeply");
    assert_is(&read("number", "{ when.json.half = 'a', result = 1 }"), "error", "surrogate");
}

#[test]
fn an_integer_of_any_size_is_sent_as_a_number() {
    let mock = Mock::new([response(200, "", "[18446744073709551617]"), response(200, "", "")]);
    let file = mock.file(&format!(
        "{}[operations.send]\nmethod = 'PUT'\npath = '/'\njson = ['{{args.n}}', '{{kept.id}}']\nanswers = [{{}}]",
        get("echo", "{ keep.id = '{json.0}', result = '' }")
    ));
    let n = "-123456789012345678901234567890";
    let args = serde_json::json!({"tags": [], "n": n, "fast": true, "prices": []});
    answers(&file, &[call("echo", ""), serde_json::json!({"op": "send", "args": args})]);
    assert_eq!(mock.seen()[1].body, format!("[{n},18446744073709551617]"));
}
