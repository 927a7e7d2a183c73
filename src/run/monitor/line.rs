//! Reads one line of a trace.

use std::sync::Arc;

use crate::trouble::TroubleKind;
use crate::{Verdict, answer, calendar, words};
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::State;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, Name, OperationId};
use mbtgen_suite::format::{Answer, Json, Signatures};
use mbtgen_suite::handles::{Table, released_by};
use mbtgen_suite::{json, read};

pub enum Line {
    Blank,
    /// What its handles stand for depends on the lines before it, so it is read in its turn.
    Unread,
    Reset,
    /// Each id is as JSON writes it.
    Call {
        id: String,
        at: Option<At>,
        call: Call,
    },
    /// Its answer can be read only with the operation of the call.
    Return {
        id: String,
        at: Option<At>,
        saw: serde_json::Map<String, Json>,
    },
    /// Without a call, it has the messages that came by its time.
    Step {
        at: Option<At>,
        call: Option<Call>,
        /// The messages beside a refusal, which can only be those of timers.
        earlier: Option<Box<Saw>>,
        saw: Box<Saw>,
    },
}

#[derive(Clone, Copy)]
pub struct At {
    pub milliseconds: u128,
    /// It counts from 1970, and not from the reset.
    pub is_of_a_calendar: bool,
}

pub enum Saw {
    Response(Response),
    /// No step of the model could give it.
    Impossible(String),
    /// The recorder could not tell what the system did.
    Nothing(String),
    /// The call may take effect at any later time, or never.
    Lost,
}

impl Saw {
    pub fn is_silence(&self) -> bool {
        matches!(self, Self::Response(Response::Accepted(output)) if output.messages.is_empty())
    }
}

pub struct Reader {
    pub model: Arc<Model>,
    /// How many milliseconds an `at` of 1 stands for.
    pub unit: f64,
    pub signatures: Signatures,
    pub ignored: Vec<Name>,
}

impl Reader {
    pub fn new(model: Arc<Model>, rules: &Rules, unit: f64) -> Self {
        let ignored = rules.ignored.iter().map(|id| model[*id].name.clone()).collect();
        Self { signatures: mbtgen_suite::signatures(&model), model, unit, ignored }
    }

    /// The handles are those of the trace so far, with the state that it has led to if its calls come one by one.
    pub fn read(
        &self,
        text: &[u8],
        mut handles: Option<(&mut Table, Option<&State>)>,
    ) -> Result<Line, String> {
        if text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii().is_empty() {
            return Ok(Line::Blank);
        }
        let mut fields =
            answer::object(text).map_err(|trouble| format!("it is {}", trouble.what))?;
        if fields.contains_key("reset") && !fields.contains_key("op") {
            return Ok(Line::Reset);
        }
        let at = fields.get("at").filter(|at| !at.is_null()).map(|at| time(at, self.unit));
        // A line of one whole step may have a field of the recorder's with such a name.
        let is_whole = fields.contains_key("op") && fields.contains_key("saw");
        if let Some(id) = fields.get("return").filter(|_| !fields.contains_key("op")) {
            let id = self::id("return", id)?;
            return match fields.swap_remove("saw") {
                Some(Json::Object(saw)) => {
                    Ok(Line::Return { id, at: at.and_then(Result::ok), saw })
                }
                _ => Err("it has no `saw` that is an object, as in {\"messages\": []}".to_owned()),
            };
        }

        let at = at.transpose()?;
        let has_call = ["op", "args"].iter().any(|key| fields.contains_key(*key)) || at.is_none();
        if has_call && !fields.get("op").is_some_and(Json::is_string) {
            return Err("it has no `op` that is a string, and is no line of `at` and `saw` alone"
                .to_owned());
        }
        let operation =
            fields.get("op").and_then(|name| self.signatures.operations.get(name.as_str()?));
        if let (Some((table, _)), Some(operation), Some(given)) =
            (&handles, operation, fields.get_mut("args"))
            && let Ok(mut args) = serde_json::from_value(given.clone())
        {
            table.with_numbers(&operation.parameters, &mut args)?;
            *given = serde_json::json!(args);
        }
        let call = has_call.then(|| read::call(&self.model, &fields)).transpose()?;
        if let Some(name) = fields
            .get("op")
            .and_then(Json::as_str)
            .filter(|name| self.signatures.unsent(name).is_some())
        {
            return Err(format!(
                "`{name}` is no call: the system does that on its own, so leave the line out"
            ));
        }
        if let Some((id, call)) =
            fields.get("call").filter(|_| !is_whole).and_then(|id| Some((id, call.clone()?)))
        {
            return Ok(Line::Call { id: self::id("call", id)?, at, call });
        }
        if let (Some((table, Some(state))), Some(call)) = (&mut handles, &call) {
            table.release(&released_by(&self.model, state, call));
        }
        let mut table = handles.map(|(table, _)| table);
        let operation =
            call.as_ref().map(|call| call.operation).filter(|id| !self.model.is_elapse(*id));
        if operation.is_none()
            && let Some(call) = &call
            && let Some(wait) = call.arguments[0].as_integer()
            && u64::try_from(wait).ok().is_none_or(|ms| ms == 0)
        {
            return Err(format!("`elapse` waits for at least 1 millisecond, and this has {wait}"));
        }
        let mut saw = match fields.swap_remove("saw") {
            Some(Json::Object(saw)) => saw,
            None if operation.is_none() => Default::default(),
            None => {
                return Err("it has no `saw`, the answer of the system, as in {\"messages\": []}"
                    .to_owned());
            }
            Some(other) => {
                return Err(format!("`saw` is {}, not an object", json::excerpt(&other)));
            }
        };
        let is_refused = saw.get("refused") == Some(&Json::Bool(true));
        if !has_call && (is_refused || saw.get("result").is_some_and(|result| !result.is_null())) {
            return Err("it has a result or a refusal, but no `op`".to_owned());
        }
        let mut earlier = None;
        if is_refused
            && (at.is_some() || !self.model.live.internal.is_empty())
            && let Some(messages) = saw.swap_remove_entry("messages")
        {
            earlier = Some(Box::new(self.saw(
                None,
                [messages].into_iter().collect(),
                text,
                table.as_deref_mut(),
            )?));
        }
        Ok(Line::Step { at, call, earlier, saw: self.saw(operation, saw, text, table)?.into() })
    }

    /// There is no operation where only time passes.
    pub fn saw(
        &self,
        operation: Option<OperationId>,
        saw: serde_json::Map<String, Json>,
        text: &[u8],
        handles: Option<&mut Table>,
    ) -> Result<Saw, String> {
        let name = operation.map_or("", |id| &self.model[id].name);
        let mut answer: Answer =
            match answer::of_fields((&self.signatures, &self.ignored), name, saw, text) {
                Ok(answer) => answer,
                Err(trouble) if trouble.verdict == Verdict::Fail => {
                    return Ok(Saw::Impossible(trouble.to_string()));
                }
                Err(trouble) if trouble.kind == TroubleKind::Lost && operation.is_some() => {
                    return Ok(Saw::Lost);
                }
                Err(trouble)
                    if matches!(trouble.kind, TroubleKind::DriverFailed | TroubleKind::Lost) =>
                {
                    return Ok(Saw::Nothing(trouble.to_string()));
                }
                Err(trouble) => return Err(format!("in `saw`, {}", trouble.what)),
            };
        if let Some(table) = handles {
            table.number(&self.signatures, name, &mut answer);
        }
        let domain = operation.and_then(|id| self.model[id].result.as_ref());
        if let Some(response) = read::response_with(&self.model, domain, &answer) {
            return Ok(Saw::Response(response));
        }
        let shown = words::answer(&answer, &Json::to_string);
        Ok(Saw::Impossible(format!("a value is missing or outside its type in {shown}")))
    }
}

fn id(field: &str, given: &Json) -> Result<String, String> {
    match given {
        Json::String(_) | Json::Number(_) => Ok(given.to_string()),
        other => Err(format!("`{field}` is {}, not a string or a number", json::excerpt(other))),
    }
}

/// A fraction of a millisecond is dropped.
fn time(at: &Json, unit: f64) -> Result<At, String> {
    let text = at.as_str().map_or_else(|| at.to_string(), str::to_owned);
    let whole = text.parse::<u64>().ok().filter(|_| unit == 1.0).map(u128::from);
    // The product may fall just short of a whole number, as that of 1.001 s does.
    let scaled = text
        .parse::<f64>()
        .ok()
        .map(|number| number * unit + 1e-3)
        .filter(|ms| (0.0..9e15).contains(ms));
    if let Some(milliseconds) = whole.or(scaled.map(|ms| ms as u128)) {
        return Ok(At { milliseconds, is_of_a_calendar: false });
    }
    let milliseconds = calendar::milliseconds(&text).and_then(|ms| ms.try_into().ok());
    milliseconds.map(|milliseconds| At { milliseconds, is_of_a_calendar: true }).ok_or_else(|| {
        format!("`at` is {}, which is neither a number from 0 up nor a time such as \"2026-01-31T12:00:00.250Z\"", json::excerpt(at))
    })
}
