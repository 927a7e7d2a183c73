//! Turns one operation of the document into a schema of the spec, and a table of the driver.

use std::fmt::Write;

use indexmap::IndexMap;
use serde_json::Value as Json;
use toml_writer::ToTomlKey;

use super::schema::Use;
use super::{Names, Translator, code, toml_string};
use mbtgen_core::model::quoted;

const REASONS: [(&str, &str); 14] = [
    ("304", "notModified"),
    ("400", "badRequest"),
    ("401", "unauthorized"),
    ("402", "paymentRequired"),
    ("403", "forbidden"),
    ("404", "notFound"),
    ("405", "methodNotAllowed"),
    ("409", "conflict"),
    ("410", "gone"),
    ("412", "preconditionFailed"),
    ("415", "unsupportedMediaType"),
    ("422", "unprocessable"),
    ("429", "tooManyRequests"),
    ("4XX", "clientError"),
];
/// OpenAPI passes over parameters of these names, and the driver sets the others.
const OWN_HEADERS: [&str; 6] = [
    "accept",
    "content-type",
    "authorization",
    "connection",
    "content-length",
    "transfer-encoding",
];

/// What a request is made of.
#[derive(Default)]
struct Request<'a> {
    names: Names,
    /// As the spec writes them.
    parameters: Vec<String>,
    /// The spec's name for each placeholder of the path.
    in_path: IndexMap<&'a str, String>,
    /// Lines of TOML.
    keys: Vec<String>,
}

#[derive(Default)]
struct Answers {
    result: Option<String>,
    reasons: Vec<String>,
    rules: Vec<String>,
}

impl<'a> Translator<'a> {
    /// Says whether it could be translated.
    pub(super) fn operation(&mut self, method: &str, path: &str, item: &'a Json) -> bool {
        let (written, line) = (&item[method], format!("{} {path}", method.to_ascii_uppercase()));
        let id = written["operationId"].as_str().map(|id| without_route(id, path, method));
        let name = self.names.of_a_value(id.unwrap_or(&line.to_lowercase()));
        let request = self
            .request(&name, [item, written])
            .and_then(|request| Ok((template(path, &request.in_path)?, request)));
        let (path, request) = match request {
            Ok(both) => both,
            Err(why) => {
                self.types.note(format!("{} is left out: {why}", code(&line)));
                return false;
            }
        };
        if written.get("callbacks").is_some() {
            self.types.note(format!("the callbacks of `{name}` are left out"));
        }
        let Answers { result, reasons, rules } =
            self.answers(&name, &written["responses"], method != "head");
        let keyword = if method == "get" && result.is_some() { "query" } else { "operation" };
        let parameters = Some(request.parameters.join(", "))
            .filter(|all| !all.is_empty())
            .map(|all| format!("({all})"));
        let result = result.map(|result| format!(" : {result}"));
        let about = written["summary"]
            .as_str()
            .map_or(line.clone(), |summary| format!("{line}: {summary}"));
        _ = writeln!(
            self.spec,
            "\n{keyword} {name}{}{} {{\n  description: {}",
            parameters.unwrap_or_default(),
            result.unwrap_or_default(),
            quoted(&about)
        );
        reasons.iter().for_each(|reason| {
            _ = writeln!(self.spec, "  pre: nextOutcome <> Outcome::{reason} else {reason}")
        });
        self.spec += "}\n";
        self.reasons.extend(reasons);
        _ = writeln!(
            self.driver,
            "\n[operations.{name}]\nmethod = \"{}\"\npath = {}",
            method.to_ascii_uppercase(),
            toml_string(&path)
        );
        request.keys.iter().for_each(|line| _ = writeln!(self.driver, "{line}"));
        _ = writeln!(
            self.driver,
            "answers = [\n{}]",
            String::from_iter(rules.iter().map(|rule| format!("  {{ {rule} }},\n")))
        );
        true
    }

    /// The operation's parameters replace those of its path.
    fn request(
        &mut self,
        operation: &str,
        [item, written]: [&'a Json; 2],
    ) -> Result<Request<'a>, String> {
        let (mut request, mut parameters) = (Request::default(), IndexMap::new());
        for parameter in
            [item, written].into_iter().filter_map(|owner| owner["parameters"].as_array()).flatten()
        {
            let parameter = self.document.resolved(parameter)?;
            let [place, name] =
                ["in", "name"].map(|key| parameter[key].as_str().unwrap_or_default());
            if place != "header" || !OWN_HEADERS.contains(&&*name.to_ascii_lowercase()) {
                parameters.insert((place, name), parameter);
            }
        }
        for ((place, name), parameter) in parameters {
            let is_required = place == "path" || parameter["required"] == true;
            match self.parameter(&mut request, operation, (place, name), (parameter, is_required)) {
                Err(why) if is_required => {
                    return Err(format!("of its parameter {}, {why}", code(name)));
                }
                Err(why) => self.types.note(format!(
                    "the parameter {} of `{operation}` is left out, since {why}",
                    code(name)
                )),
                Ok(()) => {}
            }
        }
        if let Some(body) = written.get("requestBody") {
            let body = self.document.resolved(body)?;
            match self.body(&mut request, operation, &body["content"]) {
                Err(why) if body["required"] == true => return Err(format!("of its body, {why}")),
                Err(why) => {
                    self.types.note(format!("the body of `{operation}` is left out, since {why}"))
                }
                Ok(()) => {}
            }
        }
        Ok(request)
    }

    fn parameter(
        &mut self,
        request: &mut Request<'a>,
        operation: &str,
        (place, name): (&str, &'a str),
        (parameter, is_required): (&'a Json, bool),
    ) -> Result<(), String> {
        let (table, usage, usual_style) = match place {
            "path" => ("", Use::Word, "simple"),
            "header" => ("headers", Use::Word, "simple"),
            "query" => ("query", Use::Request, "form"),
            _ => return Err("it is in neither the path, the query nor a header".to_owned()),
        };
        let schema = self.document.resolved(&parameter["schema"])?;
        let is_exploded = place == "query" && parameter["explode"] != false;
        if parameter["style"].as_str().is_some_and(|style| style != usual_style)
            || schema["type"] == "object"
            || schema["type"] == "array" && !is_exploded
        {
            return Err("the driver cannot write its style".to_owned());
        }
        let mut found =
            self.types.of(&parameter["schema"], &format!("{operation} {name}"), usage)?;
        // Outside a body there is no way to write a null.
        found.is_nullable = false;
        let own = request.names.of_a_value(name);
        request.parameters.push(format!("{own} : {}", found.written(!is_required)));
        if table.is_empty() {
            request.in_path.insert(name, own);
        } else {
            request.keys.push(format!("{table}.{} = \"{{args.{own}}}\"", name.to_toml_key()));
        }
        Ok(())
    }

    fn body(
        &mut self,
        request: &mut Request<'a>,
        operation: &str,
        content: &'a Json,
    ) -> Result<(), String> {
        let form =
            content.get("application/x-www-form-urlencoded").map(|media| ("", &media["schema"]));
        let (kind, schema) = json_in(content).or(form).ok_or("it is neither JSON nor a form")?;
        let found = self.types.of(schema, &format!("{operation} body"), Use::Request)?;
        let own = request.names.of_a_value("body");
        if kind.is_empty() {
            if found.fields.is_empty() {
                return Err("its form has no fields".to_owned());
            }
            for name in &found.fields {
                if name.contains('\'') {
                    return Err(format!("its field {} has a quote in its name", code(name)));
                }
                request.keys.push(format!(
                    "form.{} = {}",
                    name.to_toml_key(),
                    toml_string(&format!("{{args.{own}.'{name}'}}"))
                ));
            }
        } else {
            request.keys.push(format!("json = \"{{args.{own} | without-nulls}}\""));
        }
        if !["", "application/json"].contains(&kind) {
            request.keys.push(format!("headers.content-type = {}", toml_string(&escaped(kind))));
        }
        request.parameters.push(format!("{own} : {}", found.written(false)));
        Ok(())
    }

    fn answers(&mut self, operation: &str, responses: &'a Json, has_bodies: bool) -> Answers {
        let mut statuses = IndexMap::<String, &Json>::new();
        for (status, response) in responses.as_object().into_iter().flatten() {
            statuses.insert(
                status.to_ascii_uppercase(),
                self.document.resolved(response).unwrap_or(response),
            );
        }
        // The default stands for each class that has no entry of its own. A server error stays a failure.
        let usual = statuses.swap_remove("DEFAULT");
        if !statuses.keys().any(|status| status.starts_with('2')) {
            statuses.insert("2XX".to_owned(), usual.unwrap_or(&Json::Null));
        }
        usual.into_iter().for_each(|usual| _ = statuses.entry("4XX".to_owned()).or_insert(usual));
        statuses.retain(|status, _| {
            status.len() == 3
                && status.starts_with(['2', '3', '4'])
                && (status.ends_with("XX") || status.parse::<u16>().is_ok())
        });
        statuses.sort_keys();
        let schema_of = |response: &'a Json| {
            json_in(&response["content"])
                .map(|media| media.1)
                .filter(|schema| has_bodies && !schema.is_null())
        };
        let successes = Vec::from_iter(
            statuses.iter().filter(|each| each.0.starts_with('2')).map(|each| schema_of(each.1)),
        );
        let mut answers = Answers::default();
        if let Some(first) = successes.iter().flatten().next() {
            let found = match successes.iter().flatten().all(|other| other == first) {
                true => self.types.of(first, &format!("{operation} result"), Use::Answer),
                false => Err("it depends on the status".to_owned()),
            };
            match found {
                Ok(found) => answers.result = Some(found.written(successes.contains(&None))),
                Err(why) => self
                    .types
                    .note(format!("the answer of `{operation}` is not checked, since {why}")),
            }
        }
        for (status, response) in statuses {
            let mut rule = match status.strip_suffix("XX") {
                Some(class) => format!("match.status = '^{class}'"),
                None => format!("when.status = {status}"),
            };
            if !status.starts_with('2') {
                let reason = REASONS
                    .iter()
                    .find(|each| each.0 == status)
                    .map_or(format!("status{status}"), |each| each.1.to_owned());
                rule += &format!(", refused = \"{reason}\"");
                answers.reasons.push(reason);
            } else if answers.result.is_some() && schema_of(response).is_some() {
                rule += ", result = \"{json}\"";
            }
            answers.rules.push(rule);
        }
        answers
    }
}

/// FastAPI ends the name of each function with its path and its method.
fn without_route<'i>(id: &'i str, path: &str, method: &str) -> &'i str {
    let route = format!("{}_{method}", path.replace(|each: char| !each.is_alphanumeric(), "_"));
    id.strip_suffix(&route).filter(|name| !name.is_empty()).unwrap_or(id)
}

/// The media type, and its schema.
fn json_in(content: &Json) -> Option<(&str, &Json)> {
    let is_json = |kind: &str| {
        kind.split(';')
            .next()
            .is_some_and(|kind| kind.ends_with("/json") || kind.ends_with("+json"))
    };
    let (kind, media) = content.as_object()?.iter().find(|(kind, _)| is_json(kind))?;
    Some((kind, &media["schema"]))
}

fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn template(path: &str, parameters: &IndexMap<&str, String>) -> Result<String, String> {
    if !path.starts_with('/') || path.contains(['?', '#']) {
        return Err("it is more than a path".to_owned());
    }
    let mut pieces = path.split('{');
    let mut filled = escaped(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (name, rest) = piece.split_once('}').ok_or("its path has a `{` that is not closed")?;
        let own = parameters
            .get(name)
            .ok_or_else(|| format!("its path has {}, which is no parameter", code(name)))?;
        filled += &format!("{{args.{own}}}{}", escaped(rest));
    }
    Ok(filled)
}
