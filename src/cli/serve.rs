//! The driver's side of the protocol: a request on each line of input, an answer on each of output.

use std::io::{BufRead, BufReader, Read, Write};
use std::time::{Duration, Instant};

use serde_json::{Map, json};

use super::{Outcome, print};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_suite::format::Json;

const LONGEST_DELAY: Duration = Duration::from_millis(5);

/// Answers until the input ends. An `Err` is sent as the protocol's `error`.
pub fn serve(mut answer: impl FnMut(&Map<String, Json>) -> Result<Json, String>) -> Outcome<()> {
    let mut input = BufReader::new(std::io::stdin().lock());
    let (mut line, mut answers) = (Vec::new(), Vec::new());
    let unreadable = |error| Diagnostic::unplaced(format!("cannot read standard input: {error}"));
    let mut printed = Instant::now();
    let most = limits::FILE_BYTES + 1;
    while input.by_ref().take(most).read_until(b'\n', &mut line).map_err(unreadable)? > 0 {
        if line.len() as u64 == most && !line.ends_with(b"\n") {
            input.skip_until(b'\n').map_err(unreadable)?;
        }
        if let Some(request) = request(&line).transpose() {
            let answer = request.and_then(|request| answer(&request));
            _ = writeln!(answers, "{}", answer.unwrap_or_else(|why| json!({ "error": why })));
        }
        // Requests that have come together are answered together, unless those before have taken long.
        if !input.buffer().contains(&b'\n') || printed.elapsed() > LONGEST_DELAY {
            print(|out| out.write_all(&answers))?;
            answers.clear();
            printed = Instant::now();
        }
        line.clear();
    }
    Ok(())
}

/// A blank line is none.
fn request(line: &[u8]) -> Result<Option<Map<String, Json>>, String> {
    if line.len() as u64 > limits::FILE_BYTES {
        let limit = grouped(limits::FILE_BYTES);
        return Err(format!("the request is past the limit of {limit} bytes"));
    }
    match encoding_rs::UTF_8.decode_with_bom_removal(line) {
        (_, true) => Err("the request is not UTF-8".to_owned()),
        (text, false) if text.trim().is_empty() => Ok(None),
        (text, false) => serde_json::from_str(&text)
            .map(Some)
            .map_err(|error| format!("the request is not a JSON object: {error}")),
    }
}
