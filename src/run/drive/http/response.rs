//! Reads the headers and the body of a response, by RFC 9110.

use std::io::{self, Read};
use std::sync::LazyLock;

use encoding_rs::Encoding;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use regex::Regex;
use ureq::http::header::{CONTENT_ENCODING, CONTENT_TYPE, TRANSFER_ENCODING};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};

use crate::drive::Fault;
use crate::drive::data::Data;
use crate::drive::quote::plain;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;

pub enum Content {
    Text(String),
    /// What it is, in words.
    Unreadable(&'static str),
}

pub fn content(response: &mut Response<ureq::Body>) -> Result<Content, Fault> {
    let mut bytes = read(response.body_mut().as_reader(), "broke off")?;
    let codings =
        [CONTENT_ENCODING, TRANSFER_ENCODING].map(|name| header(response.headers(), &name));
    let codings = codings.join(",").to_ascii_lowercase();
    // A response without a body, as to `HEAD`, may still name the coding that one would have.
    let has_body = !bytes.is_empty();
    for coding in codings.rsplit(',').map(str::trim).filter(|_| has_body) {
        match coding {
            "gzip" | "x-gzip" | "deflate" if response.status() == StatusCode::PARTIAL_CONTENT => {
                return Ok(Content::Unreadable("a range of a compressed body"));
            }
            "gzip" | "x-gzip" => bytes = read(MultiGzDecoder::new(&*bytes), "is not gzip")?,
            "deflate" => bytes = read(ZlibDecoder::new(&*bytes), "is not deflate")?,
            "br" | "zstd" | "compress" | "x-compress" | "dcb" | "dcz" | "aes128gcm" => {
                return Ok(Content::Unreadable("a body in a coding other than gzip and deflate"));
            }
            // ureq has undone `chunked`. Browsers too pass over a word that names no coding.
            _ => {}
        }
    }
    let label = charset(&header(response.headers(), &CONTENT_TYPE));
    Ok(match Encoding::for_label_no_replacement(label.as_deref().unwrap_or("utf-8").as_bytes()) {
        Some(encoding) => Content::Text(encoding.decode(&bytes).0.into_owned()),
        // Servers write such words as `binary` or `none` for what is UTF-8.
        None => String::from_utf8(bytes)
            .map_or(Content::Unreadable("a body in an unknown charset"), Content::Text),
    })
}

/// `otherwise` says what an error means of the body.
fn read(body: impl Read, otherwise: &str) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    let broken = |error: io::Error| match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        // ureq says this also of a right chunk whose first line is past 20 bytes.
        Some(ureq::Error::Protocol(ureq_proto::Error::ChunkExpectedCrLf)) => {
            Fault::Driver("a chunk of the body has a long extension, or a wrong length".to_owned())
        }
        _ => Fault::System(format!("the body {otherwise} ({})", plain(error))),
    };
    body.take(limits::RESPONSE_BYTES + 1).read_to_end(&mut bytes).map_err(broken)?;
    if bytes.len() as u64 > limits::RESPONSE_BYTES {
        let limit = grouped(limits::RESPONSE_BYTES);
        return Err(Fault::Driver(format!("the body is past the limit of {limit} bytes")));
    }
    Ok(bytes)
}

fn charset(content_type: &str) -> Option<String> {
    static PARAMETER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#";\s*([^;=\s]+)=("(?:[^"\\]|\\.)*"|[^;]*)"#).ok());
    let mut parameters = PARAMETER.as_ref()?.captures_iter(content_type);
    let charset = parameters.find(|each| each[1].eq_ignore_ascii_case("charset"))?;
    Some(charset[2].replace(['"', '\\'], ""))
}

pub fn header_text(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}

pub fn header_fields(headers: &HeaderMap) -> Data {
    headers.keys().map(|name| (name.to_string(), Data::Text(header(headers, name)))).collect()
}

/// All its lines, as one list.
fn header(headers: &HeaderMap, name: &HeaderName) -> String {
    headers.get_all(name).iter().map(header_text).collect::<Vec<_>>().join(", ")
}
