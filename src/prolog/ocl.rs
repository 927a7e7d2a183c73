//! Writes the values and constraints of an answer in OCL. A term is read by the type of its place.

use indexmap::IndexMap;

use super::Term;
use super::problem::shown;
use mbtgen_core::diagnostic::{listed, nearest};
use mbtgen_core::model::{Domain, Kind, LiteralId, Model, Name, Value, quoted, spelled};

pub struct Writer<'a> {
    pub model: &'a Model,
    /// For each of Prolog's variables that is a whole argument: its name in OCL, and its type.
    pub variables: &'a IndexMap<Name, (Name, &'a Domain)>,
}

pub struct Mistake {
    pub message: String,
    pub help: String,
}

type Written = Result<String, Mistake>;

impl Writer<'_> {
    pub fn value(&self, term: &Term, domain: &Domain) -> Written {
        let bare = domain.bare();
        let is_free = *bare == Domain::Unknown;
        let is_number =
            is_free || matches!(bare, Domain::Integer | Domain::Range(..) | Domain::Real);
        Ok(match (term, term.parts(), bare) {
            (Term::Variable(name), ..) => match self.variables.get(name) {
                Some((name, _)) => spelled(name),
                None => {
                    let message = "a variable stands only inside another term, and so has no type";
                    return Err(mistake(
                        message.into(),
                        "give it a value, or use it as a whole argument too",
                    ));
                }
            },
            (_, ("null", []), _) if domain.is_optional() || is_free => "null".to_owned(),
            (_, (truth @ ("true" | "false"), []), Domain::Boolean | Domain::Unknown) => {
                truth.to_owned()
            }
            (Term::Number(digits), ..)
                if is_number && (!digits.contains('.') || is_free || *bare == Domain::Real) =>
            {
                digits.to_string()
            }
            (_, _, Domain::String | Domain::Unknown) if let Some(text) = as_text(term) => {
                quoted(&text)
            }
            (_, _, Domain::Enum(id)) if let Some(name) = as_text(term) => {
                let Some(literal) = self.model.literal_named(*id, &name) else {
                    let all = self.model[*id]
                        .literals
                        .clone()
                        .map(|each| &*self.model[LiteralId(each)].name);
                    let lack = format!("`{}` has no literal", self.model[*id].name);
                    return Err(missing(&lack, &name, all));
                };
                self.model.show(&Value::Literal(literal))
            }
            (Term::Atom(name), _, Domain::Class(class)) => {
                let all = Vec::from_iter(
                    self.model.actors(*class).map(|id| &*self.model.object_names[id.0]),
                );
                if !all.contains(&&**name) {
                    let lack = format!("there is no `{}` called", self.model[*class].name);
                    return Err(missing(&lack, name, all));
                }
                spelled(name)
            }
            (Term::List(items), _, Domain::Collection(kind, element)) => {
                let item = |item: &Term| match (kind, item.parts(), &element.parts()[..]) {
                    (Kind::Map, ("-", [key, value]), [keys, values]) => Ok(format!(
                        "{} <- {}",
                        self.operand(key, keys)?,
                        self.value(value, values)?
                    )),
                    (Kind::Map, ..) => Err(self.unsuited(term, domain)),
                    _ => self.value(item, element),
                };
                format!("{}{{{}}}", kind.name(), joined(items.iter().map(item), ", ")?)
            }
            (_, (name, given), _) if let Some(variants) = domain.variants() => {
                let Some(literal) = self.model.literal_named(variants.id, name) else {
                    let all = variants.literals(self.model).map(|each| &*self.model[each].name);
                    return Err(missing(
                        &format!("`{}` has no variant", self.model[variants.id].name),
                        name,
                        all,
                    ));
                };
                let name = self.model.show(&Value::Literal(literal));
                match (given, variants.fields_of(self.model, literal)) {
                    ([], []) => name,
                    ([Term::List(given)], fields)
                        if !fields.is_empty() && given.len() == fields.len() =>
                    {
                        format!(
                            "{name}({})",
                            joined(
                                fields.iter().map(|field| self
                                    .field(given, field)
                                    .unwrap_or_else(|| Err(self.unsuited(term, domain)))),
                                ", "
                            )?
                        )
                    }
                    _ => return Err(self.unsuited(term, domain)),
                }
            }
            (Term::List(given), _, Domain::Tuple(fields)) if given.len() == fields.len() => {
                let field = |field: &(Name, Domain)| {
                    let value =
                        self.field(given, field).ok_or_else(|| self.unsuited(term, domain))??;
                    Ok(format!("{} = {value}", spelled(&field.0)))
                };
                format!("Tuple{{{}}}", joined(fields.iter().map(field), ", ")?)
            }
            _ if is_number && let Some(written) = self.arithmetic(term) => written?,
            _ => return Err(self.unsuited(term, domain)),
        })
    }

    /// The value that a list of `name = Value` has for the field.
    fn field(&self, given: &[Term], (name, domain): &(Name, Domain)) -> Option<Written> {
        given.iter().find_map(|each| match each.parts() {
            ("=", [Term::Atom(found), value]) if found == name => Some(self.operand(value, domain)),
            _ => None,
        })
    }

    pub fn condition(&self, term: &Term) -> Written {
        let both =
            |a, word, b| Ok(format!("({}) {word} ({})", self.condition(a)?, self.condition(b)?));
        let compared = |a: &Term, sign, b: &Term| {
            let domain = self.domain_among(&[a.clone(), b.clone()]);
            Ok(format!("{} {sign} {}", self.operand(a, &domain)?, self.operand(b, &domain)?))
        };
        match term.parts() {
            (truth @ ("true" | "false"), []) => Ok(truth.to_owned()),
            (",", [a, b]) => both(a, "and", b),
            (";", [a, b]) => both(a, "or", b),
            ("\\+", [a]) => Ok(format!("not ({})", self.condition(a)?)),
            (sign @ ("<" | ">" | ">="), [a, b]) => compared(a, sign, b),
            ("=<", [a, b]) => compared(a, "<=", b),
            ("=" | "==" | "=:=", [a, b]) => compared(a, "=", b),
            ("\\=" | "\\==" | "=\\=" | "dif", [a, b]) => compared(a, "<>", b),
            ("between", [low, high, x]) => {
                Ok(format!("{} and {}", compared(low, "<=", x)?, compared(x, "<=", high)?))
            }
            ("member", [x, Term::List(items)]) => {
                let domain = self.domain_among(std::slice::from_ref(x));
                let items = joined(items.iter().map(|item| self.value(item, &domain)), ", ")?;
                Ok(format!("Set{{{items}}}->includes({})", self.value(x, &domain)?))
            }
            ("member", [x, all]) => {
                let domain = self.domain_among(std::slice::from_ref(all));
                let element =
                    domain.bare().parts().first().map_or(Domain::Unknown, |each| (*each).clone());
                let all = self.operand(all, &domain)?;
                Ok(format!("{all}->includes({})", self.value(x, &element)?))
            }
            ("matches", [x, regex]) => {
                let [x, regex] = [x, regex].map(|each| self.operand(each, &Domain::String));
                Ok(format!("{}.matches({})", x?, regex?))
            }
            _ if matches!(term, Term::Variable(_)) => self.value(term, &Domain::Boolean),
            _ => Err(mistake(
                format!("`{}` is not a constraint", shown(term)),
                "write a comparison, `between/3`, `member/2` or `matches/2`, and join them with `,`, `;` and `\\+`",
            )),
        }
    }

    /// `//` and `rem` truncate, as OCL does. `div` and `mod` round down.
    fn arithmetic(&self, term: &Term) -> Option<Written> {
        let (name, parts) = term.parts();
        let shape = match (name, parts) {
            ("size", [of]) => {
                let domain = self.domain_among(parts);
                let dot = if matches!(domain.bare(), Domain::Collection(..)) { "->" } else { "." };
                return Some(self.operand(of, &domain).map(|of| format!("{of}{dot}size()")));
            }
            ("-", [_]) => "-{a}",
            ("abs", [_]) => "{a}.abs()",
            ("+" | "-" | "*" | "/", [_, _]) => &format!("{{a}} {name} {{b}}"),
            ("min" | "max", [_, _]) => &format!("{{a}}.{name}({{b}})"),
            ("//", [_, _]) => "{a} div {b}",
            ("rem", [_, _]) => "{a} mod {b}",
            ("div", [_, _]) => "({a} / {b}).floor()",
            ("mod", [_, _]) => {
                "let both = Sequence{{a}, {b}} in let by = both->last() in (both->first() mod by + by) mod by"
            }
            _ => return None,
        };
        let operands = parts.iter().map(|part| self.operand(part, &Domain::Real));
        Some(operands.collect::<Result<Vec<_>, _>>().map(|operands| {
            let (start, end) = shape.split_once("{b}").unwrap_or((shape, ""));
            start.replacen("{a}", &operands[0], 1)
                + operands.get(1).map_or("", String::as_str)
                + end
        }))
    }

    fn operand(&self, term: &Term, domain: &Domain) -> Written {
        let written = self.value(term, domain)?;
        let is_plain = !matches!(term, Term::Compound(..)) && !written.starts_with('-');
        Ok(if is_plain { written } else { format!("({written})") })
    }

    /// The type of the first that is a variable. Any number may be compared with an Integer.
    fn domain_among(&self, terms: &[Term]) -> Domain {
        let first = terms.iter().find_map(|term| match term {
            Term::Variable(name) => self.variables.get(name).map(|each| each.1),
            _ => None,
        });
        match first {
            Some(first) if matches!(first.bare(), Domain::Integer | Domain::Range(..)) => {
                match first.is_optional() {
                    true => Domain::Optional(Domain::Real.into()),
                    false => Domain::Real,
                }
            }
            other => other.cloned().unwrap_or(Domain::Unknown),
        }
    }

    fn unsuited(&self, term: &Term, domain: &Domain) -> Mistake {
        let (wanted, help) = match domain.bare() {
            Domain::Real | Domain::Unknown => {
                ("a number".to_owned(), "write a number, or arithmetic on variables")
            }
            bare => (
                format!("a value of the type {}", self.model.show_domain(domain)),
                match bare {
                    Domain::Boolean => "write `true` or `false`",
                    Domain::Collection(Kind::Map, _) => "write a list of `Key-Value` pairs",
                    Domain::Collection(..) => "write a list",
                    Domain::Tuple(_) if domain.variants().is_some() => {
                        "write `variant`, or `variant([name = Value, …])` if it has fields"
                    }
                    Domain::Tuple(_) => "write a list with `name = Value` for each field",
                    Domain::Integer | Domain::Range(..) => {
                        "write a whole number; a variable starts with a capital"
                    }
                    Domain::Unknown
                    | Domain::Real
                    | Domain::String
                    | Domain::Enum(_)
                    | Domain::Class(_)
                    | Domain::Optional(_)
                    | Domain::Named(_) => {
                        "write an atom, in single quotes if it starts with a digit or a capital"
                    }
                },
            ),
        };
        mistake(format!("expected {wanted}, found `{}`", shown(term)), help)
    }
}

/// An atom, `text(Atom)`, or the characters that double quotes give.
fn as_text(term: &Term) -> Option<String> {
    match (term, term.parts()) {
        (Term::Atom(text), _) | (_, ("text", [Term::Atom(text)])) => Some(text.to_string()),
        (Term::List(items), _) => {
            let character = |item: &Term| match item {
                Term::Atom(name) => name.parse::<char>().ok(),
                _ => None,
            };
            items.iter().map(character).collect()
        }
        _ => None,
    }
}

fn joined(parts: impl Iterator<Item = Written>, between: &str) -> Written {
    Ok(parts.collect::<Result<Vec<_>, _>>()?.join(between))
}

pub fn mistake(message: String, help: &str) -> Mistake {
    Mistake { message, help: help.to_owned() }
}

pub fn missing<'a>(what: &str, name: &str, all: impl IntoIterator<Item = &'a str>) -> Mistake {
    let all: Vec<_> = all.into_iter().collect();
    let help = match nearest(name, all.iter().copied()) {
        Some(near) => format!("did you mean `{}`?", super::term::atom(near)),
        None if all.is_empty() => "the spec has none".to_owned(),
        None => format!("the spec has {}", listed(&all[..all.len().min(12)], "and")),
    };
    mistake(format!("{what} `{}`", shown(&Term::atom(name))), &help)
}
