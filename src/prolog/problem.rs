//! Puts what went wrong in Prolog into words.

use super::Term;
use super::term::atom;
use super::text::Text;
use mbtgen_core::diagnostic::{Diagnostic, grouped, listed, nearest};
use mbtgen_core::limits;
use mbtgen_core::source::{Sources, Span};

/// A term in a message is cut to so many characters.
const SHOWN: usize = 120;
const LIBRARIES: [&str; 6] = ["lists", "dcgs", "dif", "between", "pairs", "iso_ext"];
/// What other systems have, and what stands for it here.
const OTHER_NAMES: [(&str, &str); 9] = [
    ("not", "\\+"),
    ("|", ";"),
    ("*->", "->"),
    ("assert", "assertz/1"),
    ("sumlist", "sum_list/2"),
    ("max_list", "list_max/2"),
    ("min_list", "list_min/2"),
    ("atomic_list_concat", "atom_concat/3"),
    ("format", "write/1"),
];
const ENDLESS: &str = "bound the length first, as in `between(1, 4, N), pattern(N, …)`";

pub struct Words<'a> {
    pub text: &'a Text,
    pub sources: &'a Sources,
    pub inferences: u64,
}

impl Text {
    /// The place of a `site(Clause, Name, Arity)`.
    pub fn site(&self, site: &Term) -> Span {
        let ("site", [clause, name, arity]) = site.parts() else { return self.tests() };
        let [clause, arity] = [clause, arity].map(|each| each.as_count().unwrap_or(usize::MAX));
        self.goal(clause, name.parts().0, arity)
    }
}

impl Words<'_> {
    pub fn problem(&self, site: &Term, ball: &Term) -> Diagnostic {
        let span = self.text.site(site);
        match ball.parts() {
            ("refusal", [why]) => self.refusal(span, why),
            ("error", [what, context]) => match (what.parts(), site.parts().1) {
                (("syntax_error", [why]), [clause, Term::List(_), _]) => {
                    let line = context.parts().1.last().and_then(Term::as_count).unwrap_or(0);
                    let clause = clause.as_count().unwrap_or(0);
                    self.text.syntax_error(self.sources, clause, why.parts().0, line)
                }
                _ => error(span, what, context),
            },
            _ => {
                Diagnostic::error(span, format!("nothing catches the exception `{}`", shown(ball)))
            }
        }
    }

    /// The child has given up, or died.
    pub fn stopped(&self, why: &str) -> Diagnostic {
        let past = |limit: String| {
            Diagnostic::error(self.text.tests(), format!("this goes past the limit of {limit}"))
        };
        let hint = "look for a recursion without an end, or for a huge list or number";
        match why {
            "memory" => {
                past(format!("{} MB of memory", grouped(limits::PROLOG_BYTES >> 20))).help(hint)
            }
            "time" => past(format!("{} seconds", grouped(super::seconds(self.inferences))))
                .help(format!("{hint}; `--max-inferences` also allows more time")),
            "size" => past(format!("{} MB of answers", limits::SUITE_BYTES >> 20)).help(ENDLESS),
            "depth" => {
                past(format!("{} terms inside one another", limits::PROLOG_DEPTH)).help(hint)
            }
            "answers" => past(format!("{} answers", grouped(limits::PROLOG_ANSWERS))).help(ENDLESS),
            "events" => past(format!("{} events in all answers", grouped(limits::PROLOG_EVENTS)))
                .help(ENDLESS),
            _ => Diagnostic::error(self.text.tests(), "Prolog has crashed on this file")
                .note(cut(why.trim_start_matches("crash ").escape_debug().to_string()))
                .help(format!("it may have gone past a limit of its own: {hint}")),
        }
    }

    fn refusal(&self, span: Span, why: &Term) -> Diagnostic {
        let error = |message: String| Diagnostic::error(span, message);
        match why.parts() {
            ("unknown", [goal, known]) => unknown(span, goal, known.items()),
            ("goal", [Term::Variable(_)]) => error("a goal here is still a variable when it is called".into()),
            ("goal", [goal]) => error(format!("`{}` cannot be called", shown(goal))),
            ("head", [head]) => error(format!("`{}` cannot start a clause", shown(head))),
            ("redefined", [name, arity]) => {
                error(format!("`{}` is built in, and cannot be defined", indicator(name, arity)))
                    .help("a full stop may stand where a comma belongs, in the lines before")
            }
            ("static", [name, arity]) => {
                let predicate = indicator(name, arity);
                error(format!("`{predicate}` cannot be changed")).help(format!("add `:- dynamic({predicate}).`"))
            }
            ("directive", [directive]) => {
                error(format!("a hypothesis cannot have the directive `{}`", shown(directive)))
                    .help("it may have `use_module`, `dynamic`, `discontiguous`, and `op` for a new operator")
            }
            ("library", [library]) => error(format!("a hypothesis cannot load `{}`", shown(library)))
                .help(format!("its libraries are {}, and they are loaded already", listed(&LIBRARIES, "and"))),
            ("pattern", [pattern]) => error(format!("`{}` is not a pattern", shown(pattern)))
                .help("write `ev(Call, Outputs)`, `and(P, Q)`, `or(P, Q)`, `star(P)`, `plus(P)` or a list of patterns"),
            ("operation", [name]) => error(format!("there is no operation `{}`", shown(name))),
            ("undone", [undoer]) => {
                error(format!("this has no effect inside `{}`", shown_indicator(undoer)))
                    .help("mbtgen solves it with each answer of `tests/1`, so call it after that goal")
            }
            ("inferences", []) => {
                error(format!("this goes past the limit of {} inferences", grouped(self.inferences)))
                    .note("this goal was the last to be called")
                    .help(format!("look for a recursion without an end; {ENDLESS}; or raise `--max-inferences`"))
            }
            ("no_tests", [defined]) => {
                let missing = error("this file does not define `tests/1`".into())
                    .help("add `tests(L) :- pattern(2, star(ev(_, _)), L), uniform(L), valid(L, true).`");
                match alike("tests", defined.items()) {
                    Some(near) => missing.note(format!("it defines `{near}`")),
                    None => missing,
                }
            }
            ("answer", [answer]) => error(format!("the answer `{}` is not a list of events", shown(answer)))
                .help("`tests/1` gives a whole list, such as `[ev(someOperation(X), _)]`"),
            ("too_long", []) => {
                error(format!("an answer is past the limit of {} events in a test", grouped(limits::TEST_EVENTS)))
            }
            _ => error(format!("nothing catches the exception `refusal({})`", shown(why))),
        }
    }
}

fn unknown(span: Span, goal: &Term, known: &[Term]) -> Diagnostic {
    let (name, arguments) = goal.parts();
    let predicate = indicator(&Term::atom(name), &Term::number(arguments.len()));
    let error = Diagnostic::error(
        span,
        format!("`{predicate}` is not defined here, nor allowed in a hypothesis"),
    );
    match name {
        ":" => error.help("call the predicate without its module"),
        "halt" => error.help("`tests/1` ends by having no more answers"),
        _ if let Some((_, ours)) = OTHER_NAMES.iter().find(|each| each.0 == name) => error.help(format!("write `{ours}`")),
        _ if let Some(near) = alike(name, known) => error.help(format!("did you mean `{near}`?")),
        _ => error.help("define it in this file; nothing that reaches files, programs or the system's state is allowed"),
    }
}

/// Among `Name/Arity`s: one of this name, or of a name near it.
fn alike(name: &str, known: &[Term]) -> Option<String> {
    let names = || known.iter().filter_map(|each| Some(each.parts().1.first()?.parts().0));
    let near = names().find(|each| *each == name).or_else(|| nearest(name, names()))?;
    known.get(names().position(|each| each == near)?).map(shown_indicator)
}

fn error(span: Span, what: &Term, context: &Term) -> Diagnostic {
    let error = |message: String| Diagnostic::error(span, message);
    let words = |term: &Term| shown(term).replace('_', " ");
    let found = match what.parts() {
        ("instantiation_error", []) => error("a variable here has no value yet".into())
            .help("an event's arguments are solved later: compare them with `constrain(X > 3)`"),
        ("type_error", [kind, culprit]) if kind.parts().0 == "evaluable" => {
            error(format!("`{}` is not arithmetic", shown_indicator(culprit)))
        }
        ("type_error" | "domain_error", [kind, culprit]) => error(format!(
            "expected a value of the kind \"{}\", found `{}`",
            words(kind),
            shown(culprit)
        )),
        ("evaluation_error", [why]) => {
            error(format!("this arithmetic has no value: {}", words(why)))
        }
        ("resource_error", _) => error("this goes past the limit of Prolog's memory".into()),
        ("representation_error", [what]) if what.parts().0 == "dcg_body" => {
            error("a grammar rule cannot have `\\+`, nor `->` without `;`".into())
                .help("put the test inside `{ }`")
        }
        _ => error(format!("nothing catches the error `{}`", shown(what))),
    };
    match context.parts() {
        // Loading a clause compiles its arithmetic.
        ("/", [name, _]) if name.parts().0 != "assertz" => {
            found.note(format!("raised by `{}`", shown_indicator(context)))
        }
        _ => found,
    }
}

fn indicator(name: &Term, arity: &Term) -> String {
    let name = name.parts().0;
    let is_symbol = name.chars().all(|c| c.is_ascii_punctuation());
    cut(format!("{}/{arity}", if is_symbol { format!("({name})") } else { atom(name) }))
}

fn shown_indicator(term: &Term) -> String {
    if let ("/", [name, arity]) = term.parts() { indicator(name, arity) } else { shown(term) }
}

/// Variables that have only numbers are shown as `_`.
pub fn shown(term: &Term) -> String {
    let mut plain = term.clone();
    plain.rename(&|name| if name.starts_with('_') { "_".into() } else { name.clone() });
    cut(plain.to_string())
}

fn cut(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(SHOWN) {
        text.replace_range(end.., "…");
    }
    text
}
