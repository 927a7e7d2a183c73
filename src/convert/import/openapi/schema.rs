//! Turns JSON Schemas into types.
//!
//! Where a type cannot say all that its schema does, that of a request is narrower and that of an answer wider. So the
//! tests send nothing that the document rules out, and reject nothing that it allows.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json};

use super::document::Document;
use super::{Names, code};
use crate::import::MOST_NESTING;
use crate::import::names::spelled;
use mbtgen_core::model::{Regex, quoted};

/// An `allOf` may name one schema many times, at each of its levels.
const MOST_PARTS: usize = 1_000_000;
/// Values of these formats that any server takes.
const FORMATS: [(&str, &str); 6] = [
    ("uuid", "[0-9a-f]{8}-0000-4000-8000-0{12}"),
    ("date", "20[0-9]{2}-0[1-9]-1[0-9]"),
    ("date-time", "20[0-9]{2}-0[1-9]-1[0-9]T12:00:00Z"),
    ("email", "[a-z]{1,8}@example\\.com"),
    ("uri", "https://example\\.com/[a-z]{0,8}"),
    ("url", "https://example\\.com/[a-z]{0,8}"),
];
const UNTRANSLATED: [&str; 10] = [
    "not",
    "if",
    "contains",
    "prefixItems",
    "patternProperties",
    "propertyNames",
    "dependentRequired",
    "dependentSchemas",
    "minProperties",
    "maxProperties",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Use {
    Request,
    /// In a path or a header, where a server may read some characters as more than text.
    Word,
    Answer,
}

#[derive(Clone)]
pub struct Type {
    text: String,
    pub is_nullable: bool,
    /// Those of a Tuple.
    pub fields: Vec<String>,
}

/// An error says why there is none.
type Translated = Result<Type, String>;

pub struct Types<'a> {
    document: &'a Document,
    names: Names,
    pub declarations: Vec<String>,
    pub gaps: IndexSet<String>,
    /// The name of each declaration so far, by its wished name and the rest of its text.
    declared: FxHashMap<(String, String), String>,
    /// There is none for one that is being translated.
    referenced: FxHashMap<(&'a str, Use), Option<Translated>>,
    depth: usize,
    parts: usize,
}

/// A schema with those of its `allOf`.
#[derive(Default)]
struct Merged<'a> {
    keys: FxHashMap<&'a str, &'a Json>,
    properties: IndexMap<&'a str, &'a Json>,
    required: Vec<&'a str>,
}

impl Type {
    fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_nullable: false, fields: Vec::new() }
    }

    pub fn written(&self, is_optional: bool) -> String {
        format!("{}{}", self.text, if is_optional || self.is_nullable { "[0..1]" } else { "" })
    }
}

impl<'a> Merged<'a> {
    fn get(&self, key: &str) -> &'a Json {
        self.keys.get(key).copied().unwrap_or(&Json::Null)
    }
}

impl<'a> Types<'a> {
    pub fn new(document: &'a Document, system: &str) -> Self {
        let (declarations, gaps, declared, referenced) = Default::default();
        let names = Names([system.to_owned()].into());
        Self { document, names, declarations, gaps, declared, referenced, depth: 0, parts: 0 }
    }

    pub fn note(&mut self, gap: String) {
        self.gaps.insert(gap);
    }

    /// `title` says where it stands, and names a type that it needs.
    pub fn of(&mut self, schema: &'a Json, title: &str, usage: Use) -> Translated {
        let Some(reference) =
            schema["$ref"].as_str().filter(|_| has_only_words_beside(schema, "$ref"))
        else {
            return self.nested(|types| types.unreferenced(schema, title, usage));
        };
        if let Some(known) = self.referenced.get(&(reference, usage)) {
            return known
                .clone()
                .unwrap_or_else(|| Err(format!("{} holds itself", code(reference))));
        }
        self.referenced.insert((reference, usage), None);
        let title = reference.rsplit('/').next().unwrap_or(title);
        let found = self.document.resolved(schema).and_then(|schema| self.of(schema, title, usage));
        self.referenced.insert((reference, usage), Some(found.clone()));
        found
    }

    fn nested<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        self.parts += 1;
        if self.depth == MOST_NESTING / 4 || self.parts > MOST_PARTS {
            return Err("it is nested too deeply".to_owned());
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    fn merge(&mut self, schema: &'a Json, merged: &mut Merged<'a>) -> Result<(), String> {
        if schema.get("$ref").is_some() {
            let target = self.document.resolved(schema)?;
            self.nested(|types| types.merge(target, merged))?;
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            self.nested(|types| types.merge(part, merged))?;
        }
        let entries = |object: &'a Json| {
            object
                .as_object()
                .into_iter()
                .flat_map(Map::iter)
                .map(|(key, value)| (key.as_str(), value))
        };
        merged.keys.extend(entries(schema));
        merged.properties.extend(entries(&schema["properties"]));
        merged
            .required
            .extend(schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str));
        Ok(())
    }

    fn unreferenced(&mut self, written: &'a Json, title: &str, usage: Use) -> Translated {
        if let Some([only]) = written["allOf"]
            .as_array()
            .map(Vec::as_slice)
            .filter(|_| has_only_words_beside(written, "allOf"))
        {
            return self.of(only, title, usage);
        }
        let mut schema = Merged::default();
        self.merge(written, &mut schema)?;
        for key in UNTRANSLATED.into_iter().filter(|key| schema.keys.contains_key(key)) {
            self.note(format!("the `{key}` of {} is passed over", code(title)));
        }
        let mut kinds = Vec::from_iter(
            schema
                .get("type")
                .as_array()
                .map_or(std::slice::from_ref(schema.get("type")), Vec::as_slice)
                .iter()
                .filter_map(Json::as_str),
        );
        let is_nullable = schema.get("nullable") == true || kinds.contains(&"null");
        kinds.retain(|kind| *kind != "null");
        let options = schema.get("anyOf").as_array().or(schema.get("oneOf").as_array());
        let listed = schema
            .get("enum")
            .as_array()
            .map(Vec::as_slice)
            .or(schema.keys.get("const").map(|only| std::slice::from_ref(*only)));
        let found = match (&kinds[..], options, listed) {
            (.., Some(listed)) => self.listed(listed, title),
            (_, Some(options), _) if schema.properties.is_empty() => {
                self.one_of(options, title, usage)
            }
            (["boolean"], ..) => Ok(Type::of("Boolean")),
            (["integer"], ..) => Ok(self.integer(&schema, title)),
            (["number"], ..) => Ok(self.restricted("Real", title, bounds(&schema))),
            (["string"], ..) => self.string(&schema, title, usage),
            (["array"], ..) => self.array(&schema, title, usage),
            ([] | ["object"], ..) => {
                options.into_iter().for_each(|_| {
                    self.note(format!("the alternatives of {} are passed over", code(title)))
                });
                self.object(&schema, title, usage)
            }
            _ => Err("it may be of several types".to_owned()),
        }?;
        Ok(Type { is_nullable: found.is_nullable || is_nullable, ..found })
    }

    fn one_of(&mut self, options: &'a [Json], title: &str, usage: Use) -> Translated {
        let (nulls, others): (Vec<_>, Vec<_>) =
            options.iter().partition(|option| option["type"] == "null");
        let found = match others[..] {
            [only] => self.of(only, title, usage),
            [first, ..] if usage != Use::Answer => {
                self.note(format!(
                    "of the alternatives of {}, only the first is sent",
                    code(title)
                ));
                self.of(first, title, usage)
            }
            _ => Err("it has several alternatives".to_owned()),
        }?;
        Ok(Type { is_nullable: found.is_nullable || !nulls.is_empty(), ..found })
    }

    fn listed(&mut self, values: &[Json], title: &str) -> Translated {
        let given = Vec::from_iter(values.iter().filter(|value| !value.is_null()));
        let all = |write: fn(&Json) -> Option<String>| {
            let all = given.iter().map(|value| write(value)).collect::<Option<IndexSet<_>>>();
            all.filter(|all| !all.is_empty()).map(|all| Vec::from_iter(all).join(", "))
        };
        let found = if let Some(literals) =
            all(|value| value.as_str().filter(|text| !text.is_empty()).map(spelled))
        {
            self.declare("enum", title, format!("{{ {literals} }}"))
        } else {
            let sorts = [
                ("String", all(|value| value.as_str().map(quoted))),
                ("Integer", all(|value| value.as_i64().map(|whole| whole.to_string()))),
                ("Boolean", all(|value| value.as_bool().map(|holds| holds.to_string()))),
            ];
            let (base, values) = sorts
                .into_iter()
                .find_map(|(base, values)| Some((base, values?)))
                .ok_or("its `enum` has values of several types")?;
            self.restricted(base, title, vec![format!("Set{{{values}}}->includes(self)")])
        };
        Ok(Type { is_nullable: given.len() < values.len(), ..found })
    }

    fn integer(&mut self, schema: &Merged<'_>, title: &str) -> Type {
        let base = match schema.get("format").as_str() {
            Some("int32") => "I32",
            Some("int64") => "I64",
            _ => "Integer",
        };
        let multiple = schema
            .get("multipleOf")
            .as_u64()
            .filter(|step| *step > 0)
            .map(|step| format!("self mod {step} = 0"));
        self.restricted(base, title, bounds(schema).into_iter().chain(multiple).collect())
    }

    fn string(&mut self, schema: &Merged<'_>, title: &str, usage: Use) -> Translated {
        let mut conditions = sizes(schema, "self.size()", ["minLength", "maxLength"]);
        let (format, mut pattern) = (schema.get("format").as_str(), None);
        if let Some(written) = schema.get("pattern").as_str() {
            pattern = whole_pattern(written);
            if pattern.is_none() {
                self.note(format!("the pattern of {} is passed over", code(title)));
            }
        }
        let usual = FORMATS.iter().find(|(name, _)| Some(*name) == format).map(|each| each.1);
        match (format, usual) {
            (Some("binary"), _) => return Err("it is a file".to_owned()),
            (None | Some("password"), _) => {}
            (_, Some(usual)) if usage != Use::Answer => {
                pattern = pattern.or(Some(usual.to_owned()))
            }
            (Some(format), _) if usage == Use::Answer => {
                self.note(format!("the format {} of answers is not checked", code(format)))
            }
            (Some(format), _) => {
                self.note(format!("requests do not keep to the format {}", code(format)))
            }
        }
        let plain = (usage == Use::Word).then(|| "[A-Za-z0-9_~-]+".to_owned());
        conditions
            .extend(pattern.or(plain).map(|pattern| format!("self.matches({})", quoted(&pattern))));
        Ok(self.restricted("String", title, conditions))
    }

    fn array(&mut self, schema: &Merged<'a>, title: &str, usage: Use) -> Translated {
        let element = self.of(schema.get("items"), &format!("{title} item"), usage)?;
        let kind = if schema.get("uniqueItems") == true { "Set" } else { "Sequence" };
        Ok(self.restricted(
            &format!("{kind}({})", element.written(false)),
            title,
            sizes(schema, "self->size()", ["minItems", "maxItems"]),
        ))
    }

    fn object(&mut self, schema: &Merged<'a>, title: &str, usage: Use) -> Translated {
        if schema.properties.is_empty() {
            let values = Some(schema.get("additionalProperties"))
                .filter(|values| values.as_object().is_some_and(|keys| !keys.is_empty()));
            let value =
                self.of(values.ok_or("it may be anything")?, &format!("{title} value"), usage)?;
            return Ok(Type::of(format!("Map(String, {})", value.written(false))));
        }
        let mut fields = IndexMap::new();
        for (name, property) in &schema.properties {
            let flag = if usage == Use::Answer { "writeOnly" } else { "readOnly" };
            if property[flag] == true
                || self.document.resolved(property).is_ok_and(|target| target[flag] == true)
            {
                continue;
            }
            let (place, is_required) = (format!("{title} {name}"), schema.required.contains(name));
            match self.of(property, &place, usage) {
                Ok(mut field) => {
                    // A spec has `null` for both a missing field and a null one.
                    let place = format!("the field {} of {}", code(name), code(title));
                    if is_required && field.is_nullable && usage == Use::Answer {
                        self.note(format!("{place} counts as null if it is missing"));
                    } else if is_required && field.is_nullable {
                        field.is_nullable = false;
                        self.note(format!("{place} is never sent as null"));
                    }
                    fields.insert(
                        name.to_string(),
                        format!("{} : {}", spelled(name), field.written(!is_required)),
                    );
                }
                Err(why) if is_required && usage != Use::Answer => {
                    return Err(format!("in {}, {why}", code(name)));
                }
                Err(why) => self.note(format!(
                    "the field {} of {} is left out, since {why}",
                    code(name),
                    code(title)
                )),
            }
        }
        if fields.is_empty() {
            return Err("none of its fields is left".to_owned());
        }
        let (fields, written): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        Ok(Type {
            fields,
            ..self.declare("type", title, format!("= Tuple({})", written.join(", ")))
        })
    }

    fn restricted(&mut self, base: &str, title: &str, conditions: Vec<String>) -> Type {
        if conditions.is_empty() {
            return Type::of(base);
        }
        self.declare("type", title, format!("= {base} where {}", conditions.join(" and ")))
    }

    fn declare(&mut self, keyword: &str, title: &str, rest: String) -> Type {
        let name = self.declared.entry((title.to_owned(), rest)).or_insert_with_key(|(_, rest)| {
            let name = self.names.of_a_type(title);
            self.declarations.push(format!("{keyword} {name} {rest}"));
            name
        });
        Type::of(name.clone())
    }
}

/// Whether the schema's other keys only describe it.
fn has_only_words_beside(schema: &Json, key: &str) -> bool {
    let is_wording = |other: &str| {
        [
            "title",
            "description",
            "default",
            "example",
            "examples",
            "deprecated",
            "readOnly",
            "writeOnly",
        ]
        .contains(&other)
            || other.starts_with("x-")
    };
    schema
        .as_object()
        .into_iter()
        .flat_map(Map::keys)
        .all(|other| other == key || is_wording(other))
}

/// OpenAPI 3.0 makes a bound exclusive with a flag, and 3.1 gives it as a number.
fn bounds(schema: &Merged<'_>) -> Vec<String> {
    let mut conditions = Vec::new();
    for (sign, closed, open) in
        [(">", "minimum", "exclusiveMinimum"), ("<", "maximum", "exclusiveMaximum")]
    {
        let equal = if schema.get(open) == true { "" } else { "=" };
        conditions
            .extend(number(schema.get(closed)).map(|bound| format!("self {sign}{equal} {bound}")));
        conditions.extend(number(schema.get(open)).map(|bound| format!("self {sign} {bound}")));
    }
    conditions
}

/// With no exponent, and with no point if it is whole.
fn number(value: &Json) -> Option<String> {
    if value.is_f64() {
        value.as_f64().map(|real| real.to_string())
    } else {
        value.as_number().map(ToString::to_string)
    }
}

fn sizes(schema: &Merged<'_>, size: &str, keys: [&str; 2]) -> Vec<String> {
    let bounds = keys
        .into_iter()
        .zip([">=", "<="])
        .filter_map(|(key, sign)| Some((schema.get(key).as_u64()?, sign)));
    bounds
        .filter(|bound| *bound != (0, ">="))
        .map(|(count, sign)| format!("{size} {sign} {count}"))
        .collect()
}

/// A schema's pattern may match any part of the text, and that of a spec has to match all of it.
fn whole_pattern(written: &str) -> Option<String> {
    let has_one_way = !written.contains('|')
        || written.starts_with("^(")
            && written.ends_with(")$")
            && written.matches('(').count() == 1;
    let (start, rest) = written
        .strip_prefix('^')
        .filter(|_| has_one_way)
        .map_or(("(?s:.*)", written), |rest| ("", rest));
    let bare = rest.strip_suffix('$').filter(|rest| has_one_way && !rest.ends_with('\\'));
    let (body, end) = bare.map_or((rest, "(?s:.*)"), |body| (body, ""));
    let whole =
        if has_one_way { format!("{start}{body}{end}") } else { format!("{start}(?:{body}){end}") };
    Regex::new(&whole).is_ok().then_some(whole)
}
