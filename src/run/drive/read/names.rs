//! What a placeholder may name at each point of the file.

use toml::Spanned;

use super::Reader;
use super::tables::with_candidates;
use crate::drive::convert::described;
use crate::drive::secrets;
use crate::drive::template::Reference;
use crate::drive::value::Condition;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_suite::format::{Fields, Type};

/// Those that last for a whole run, and those of one test.
pub const SETTINGS: [&str; 4] = ["env", "folder", "job", "null"];
pub const OF_A_TEST: [&str; 4] = ["constants", "from", "initial", "kept"];

#[derive(Clone, Default)]
pub struct Names<'a> {
    names: Vec<&'static str>,
    parameters: Option<&'a Fields<Type>>,
    groups: Vec<String>,
    /// The places that a condition around this point looks at.
    tested: Vec<Reference>,
}

impl<'a> Names<'a> {
    pub fn and(&self, names: &[&'static str]) -> Self {
        let mut wider = self.clone();
        wider.names.extend(names.iter().filter(|name| !self.names.contains(name)));
        wider
    }

    pub fn with_arguments(&self, parameters: &'a Fields<Type>) -> Self {
        Self { parameters: Some(parameters), ..self.and(&["args"]) }
    }

    pub fn under(&self, condition: &Condition) -> Self {
        let mut wider = self.and(if condition.matches.is_empty() { &[] } else { &["match"] });
        let groups = condition.matches.iter().flat_map(|(_, pattern)| pattern.capture_names());
        wider.groups.extend(groups.flatten().map(str::to_owned));
        wider.tested.extend(condition.places().cloned());
        wider
    }
}

impl Reader<'_> {
    /// For a place whose value is used, and not only tested.
    pub fn placeholder<T>(&mut self, at: &Spanned<T>, place: &Reference, names: &Names) {
        self.place(at, place, names);
        if let ("env", [variable]) = (&*place.name, &place.path[..])
            && !names.tested.contains(place)
            && let Err(error) = std::env::var(variable)
        {
            let state = match error {
                std::env::VarError::NotPresent => "set",
                std::env::VarError::NotUnicode(_) => "UTF-8",
            };
            self.error(at, format!("the environment variable `{variable}` is not {state}"));
        }
    }

    pub fn place<T>(&mut self, at: &Spanned<T>, place: &Reference, names: &Names) {
        let name = &*place.name;
        let signatures = self.signatures;
        if !names.names.contains(&name) {
            let error = Diagnostic::error(self.span(at), format!("there is no `{name}` here"));
            return self.report(match names.parameters {
                Some(parameters) if parameters.contains_key(name) => {
                    error.help(format!("did you mean `args.{name}`?"))
                }
                _ => with_candidates(error, name, &names.names),
            });
        }
        self.uses_job |= name == "job";
        match (name, &place.path[..]) {
            ("args", path) if let Some(parameters) = names.parameters => {
                self.fields(at, path, parameters, "the operation has no parameter");
            }
            ("constants", path) => {
                self.fields(at, path, &signatures.constants, "the spec has no constant");
            }
            ("initial", [part, ..]) => {
                let parts = ["constants", "system", "objects"];
                if !parts.contains(&&**part) {
                    self.unknown(at, format!("`initial` has no `{part}`"), part, parts);
                }
            }
            ("match", [group]) if !names.groups.contains(group) => {
                let message = format!("no pattern here has a group `(?<{group}>…)`");
                self.unknown(at, message, group, &names.groups);
            }
            ("kept", [kept, ..]) => self.recalled.push((self.span(at), kept.clone())),
            ("lines", [index]) if index.parse::<usize>().is_ok() => {}
            ("env", [variable]) => secrets::add(variable),
            ("json" | "item", _) | ("headers" | "cookies" | "match", [_]) => {}
            ("env", []) => self.error(at, "`env` needs the name of a variable, as in `env.HOME`"),
            (_, []) => {}
            _ => self.error(at, format!("there is no `{place}`, since a text has no parts")),
        }
    }

    fn fields<T>(&mut self, at: &Spanned<T>, path: &[String], fields: &Fields<Type>, lack: &str) {
        let [name, rest @ ..] = path else { return };
        match fields.get(&**name) {
            Some(ty) => self.parts(at, rest, ty),
            None => self.unknown(at, format!("{lack} `{name}`"), name, fields.keys()),
        }
    }

    fn parts<T>(&mut self, at: &Spanned<T>, path: &[String], whole: &Type) {
        match (whole, path) {
            (_, []) | (Type::Map { .. }, _) => {}
            (Type::Optional { of }, _) => self.parts(at, path, of),
            (Type::Tuple { fields, .. }, _) => {
                self.fields(at, path, fields, "the Tuple has no field")
            }
            (Type::Variants { variants, .. }, [variant, rest @ ..]) => {
                match variants.get(&**variant) {
                    Some(fields) => self.fields(at, rest, fields, "the variant has no field"),
                    None => self.unknown(
                        at,
                        format!("the enum has no variant `{variant}`"),
                        variant,
                        variants.keys(),
                    ),
                }
            }
            (_, [part, rest @ ..]) => match whole.element() {
                Some(of) if part.parse::<usize>().is_ok() => self.parts(at, rest, of),
                _ => {
                    let whole = described(whole, self.signatures);
                    self.error(at, format!("{whole} has no part `{part}`"));
                }
            },
        }
    }

    pub fn require_kept(&mut self) {
        for (span, name) in std::mem::take(&mut self.recalled) {
            if !self.kept.contains(&name) {
                let error = Diagnostic::error(span, format!("no rule has a `keep.{name}`"));
                self.report(with_candidates(error, &name, &self.kept));
            }
        }
    }
}
