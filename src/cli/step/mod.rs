//! `mbtgen step`: a prompt at which to call operations on the model.

mod view;

use std::io::IsTerminal;
use std::path::Path;

use rustyline::error::ReadlineError;

use super::arguments::Simulate;
use super::{Outcome, Status, Stop, load, print, print_diagnostics, regressions};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::lexer::{self, Token};
use mbtgen_core::model::{Decomposition, Expr, Model, State, Value};
use mbtgen_core::options::Options;
use mbtgen_core::source::{FileId, Span, with_plain_line_ends};
use mbtgen_engine::partition::picks::step_with_picks;
use mbtgen_lang::files;
use mbtgen_lang::syntax::{self, ast};
use mbtgen_lang::{LoneCall, Session};
use mbtgen_run::records;
use mbtgen_suite::{self as suite, describe_call};
use view::View;

const COMMANDS: [(&str, &str, &str); 8] = [
    (":state", "", "shows the whole state"),
    (":operations", "", "lists what can be called"),
    (":history", "", "lists the calls so far"),
    (":undo", "", "takes the last call back"),
    (":reset", "", "takes all calls back"),
    (":save", "FILE.hyp", "adds the calls to the file as a `tests` block"),
    (":help", "", "shows this"),
    (":quit", "", "ends, as Ctrl-D does"),
];

struct Prompt<'a> {
    session: &'a mut Session,
    view: View,
    /// Each with the state after it.
    history: Vec<(suite::Step, State)>,
    options: Options<'a>,
    /// For what the system picks.
    rng: fastrand::Rng,
}

pub fn run(session: &mut Session, arguments: &Simulate) -> Outcome {
    load::sound_spec(session, &arguments.spec, &arguments.settings)?;
    let options = arguments.limits.options(&arguments.settings);
    let is_typed = std::io::stdin().is_terminal();
    let unreadable = |error| Diagnostic::unplaced(format!("cannot read standard input: {error}"));
    let config = rustyline::Config::builder().auto_add_history(true).build();
    let mut editor = rustyline::DefaultEditor::with_config(config).map_err(unreadable)?;
    if is_typed {
        print(|out| {
            writeln!(out, "call an operation, or write an OCL expression; `:help` lists the rest")
        })?;
    }
    let view = View::new(session);
    let rng = fastrand::Rng::with_seed(options.seed);
    let mut prompt = Prompt { session, view, history: Vec::new(), options, rng };
    loop {
        if let Some(start) = prompt.session.model.start_call().filter(|_| prompt.history.is_empty())
        {
            prompt.perform(&start, prompt.session.model[start.operation].span)?;
        }
        let line = match editor.readline(if is_typed { "> " } else { "" }) {
            Ok(line) if line.trim() == ":quit" => return Ok(Status::Well),
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(Status::Well),
            Err(error) => return Err(unreadable(error).into()),
        };
        if let Err(stop) = prompt.obey(line.trim_start_matches('\u{feff}').trim()) {
            if let Stop::Error(error) = stop {
                print_diagnostics(prompt.session, &[*error]);
            }
            // A person tries again, but what a script does next rests on this line.
            if !is_typed {
                return Ok(Status::Wrong);
            }
        }
    }
}

impl Prompt<'_> {
    fn state(&self) -> &State {
        self.history.last().map_or(&self.session.model.initial, |last| &last.1)
    }

    fn obey(&mut self, line: &str) -> Outcome<()> {
        if line.starts_with(':') {
            let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            return self.command(word, rest.trim());
        }
        let file = self.session.sources.add("input", "input", line);
        let tokens = lexer::tokens(file, line);
        // An attribute may be named like a query, so what follows the name tells them apart.
        let is_call = match &tokens[..] {
            [] if line.is_empty() || line.starts_with("--") => return Ok(()),
            [(Token::Name(name) | Token::QuotedName(name), _), rest @ ..]
                if self.session.is_operation(name) =>
            {
                matches!(rest.first(), None | Some((Token::Fixed("(" | ";") | Token::Name(_), _)))
            }
            [(Token::Name(class), _), (Token::Fixed("::"), _), (Token::Name(name), _), ..] => {
                self.session.is_operation(&format!("{class}::{name}"))
            }
            _ => false,
        };
        if is_call { self.calls(file) } else { self.evaluate(file, &tokens) }
    }

    fn command(&mut self, word: &str, rest: &str) -> Outcome<()> {
        let Some((_, argument, _)) = COMMANDS.iter().find(|&&(name, _, _)| name == word) else {
            let error = Diagnostic::unplaced(format!("there is no command `{word}`"))
                .help("`:help` lists them");
            return Err(error.suggest(word, COMMANDS.map(|(name, _, _)| name)).into());
        };
        if argument.is_empty() != rest.is_empty() {
            let usage = format!("{word} {argument}");
            return Err(Diagnostic::unplaced(format!("write `{}`", usage.trim_end())).into());
        }
        let lines = match word {
            ":state" => self.view.whole(self.state()),
            ":operations" => {
                let symbols = self.session.symbols().into_iter();
                symbols
                    .filter(|symbol| symbol.kind == mbtgen_lang::SymbolKind::Operation)
                    .map(|symbol| symbol.signature)
                    .collect()
            }
            ":history" => (1..)
                .zip(&self.history)
                .map(|(number, (step, _))| format!("{number}. {}", step.event))
                .collect(),
            ":undo" => self.take_back(1),
            ":reset" => self.take_back(usize::MAX),
            ":save" => return self.save(Path::new(rest)),
            _ => {
                let usual = [
                    ("operation(…)", "[from actor]", "calls it; `;` joins calls"),
                    ("expression", "", "prints its value in the current state"),
                ];
                let all = usual.iter().chain(&COMMANDS);
                all.map(|(word, argument, effect)| {
                    format!("{:27}{effect}", format!("{word} {argument}"))
                })
                .collect()
            }
        };
        show(&lines)
    }

    fn take_back(&mut self, most: usize) -> Vec<String> {
        let before = self.state().clone();
        let count = most.min(self.history.len());
        let undone = self.history.split_off(self.history.len() - count);
        let head = match &undone[..] {
            [] => "there is no call to take back".to_owned(),
            [(only, _)] => format!("took back {}", describe_call(&self.session.model, &only.call)),
            all => format!("took back {}", counted(all.len(), "call")),
        };
        let after = self.state().clone();
        let mut lines = vec![head];
        lines.extend(self.view.move_to(&before, &after));
        lines
    }

    fn save(&self, path: &Path) -> Outcome<()> {
        regressions::require_hypotheses(path)?;
        let model = &self.session.model;
        let calls = Vec::from_iter(self.history.iter().map(|(taken, _)| taken.call.clone()));
        let old = if path.exists() {
            with_plain_line_ends(&files::read_text(path)?)
        } else {
            String::new()
        };
        // Where the system picks, a name follows from the paths alone, and other arguments need another.
        let mut blocks = (1..).map_while(|number| {
            let again = if number > 1 { format!(" {number}") } else { String::new() };
            let name = format!("stepped {}{again}", model[calls.last()?.operation].name);
            records::block(model, &name, "Saved from `mbtgen step`.", &calls)
        });
        let taken = regressions::Contents::of(&old).names;
        let block = blocks
            .find(|(name, text)| !taken.contains(name.as_str()) || old.contains(text))
            .ok_or_else(|| {
                let most = mbtgen_core::diagnostic::grouped(mbtgen_core::limits::TEST_EVENTS);
                Diagnostic::unplaced(format!(
                    "a test has from 1 to {most} calls, and these are {}",
                    calls.len()
                ))
            })?;
        regressions::save(self.session, path, vec![block], None, "test")
    }

    fn evaluate(&mut self, file: FileId, tokens: &[(Token, Span)]) -> Outcome<()> {
        let written = self.session.accept(syntax::parse_expression(&self.session.sources, file));
        let objects = self.view.made_objects(self.state());
        let checked = written.map(|expr| self.session.lone_expression(&expr, &objects));
        let mut diagnostics = self.session.take_diagnostics();
        // An unknown name at the start may be a mistyped operation.
        if let Some((Token::Name(name), span)) = tokens.first()
            && let Some(error) = diagnostics.iter_mut().find(|found| found.span == Some(*span))
        {
            let operations = self.session.model.operations.iter();
            *error = error.clone().suggest(name, operations.map(|operation| &*operation.name));
        }
        super::require_no_errors(self.session, &diagnostics)?;
        let (code, domain) = checked.ok_or(Stop::Reported)?;
        show(&[self.view.value(&self.value_of(&code)?, &domain, self.state())])
    }

    fn value_of(&self, code: &Expr) -> Outcome<Value> {
        let model = &self.session.model;
        let state = self.state();
        let made = state.objects().skip(model.initial.count()).map(|(id, _)| Value::Object(id));
        Ok(interpret::evaluate(model, state, code, &Vec::from_iter(made))
            .map_err(|fault| fault.diagnostic())?)
    }

    fn calls(&mut self, file: FileId) -> Outcome<()> {
        let written = self.session.accept(syntax::parse_pattern(&self.session.sources, file));
        load::finish(self.session)?;
        let all = match written.ok_or(Stop::Reported)? {
            ast::Pattern { kind: ast::PatternKind::Sequence(all), .. } => all,
            only => vec![only],
        };
        all.iter().try_for_each(|written| {
            let objects = self.view.made_objects(self.state());
            let checked = self.session.lone_call(written, &objects);
            load::finish(self.session)?;
            let call = self.call_of(&checked.ok_or(Stop::Reported)?)?;
            self.perform(&call, written.span)
        })
    }

    fn call_of(&self, checked: &LoneCall) -> Outcome<Call> {
        let model = &self.session.model;
        let arguments = checked.arguments.iter().enumerate().map(|(place, code)| {
            match self.value_of(code)? {
                Value::Object(id)
                    if let Some(number) =
                        model.number_for((checked.operation, place), id, self.state()) =>
                {
                    Ok(number)
                }
                Value::Invalid(_) => {
                    Err(Diagnostic::error(code.span, "this argument is `invalid`").into())
                }
                value => Ok(value),
            }
        });
        let sender = checked.sender.as_ref().map(|code| match self.value_of(code)? {
            Value::Object(actor) => Ok(actor),
            _ => Err(Stop::from(Diagnostic::error(code.span, "this names no actor"))),
        });
        let sender = sender.transpose()?;
        let arguments = arguments.collect::<Outcome<_>>()?;
        Ok(Call { operation: checked.operation, sender, arguments })
    }

    fn perform(&mut self, call: &Call, span: Span) -> Outcome<()> {
        let before = self.state().clone();
        let model = &self.session.model;
        let how = (self.options, Decomposition::Paths);
        let found = step_with_picks(model, &before, call, how, &mut self.rng);
        let shown_by = || {
            format!(
                "shown by {} in the current state, which stays as it is",
                describe_call(model, call)
            )
        };
        let (call, step) =
            found.map_err(|fault| fault.diagnostic().note(shown_by()))?.ok_or_else(|| {
                let why = "nothing was found for the system to pick here, within the bounds";
                Diagnostic::error(span, why)
            })?;
        if step.response == Response::Unassumed {
            return Err(unassumed(model, &before, &call, span).into());
        }
        let stored = suite::Step::new(model, call, step.response, step.decision_path);
        let mut lines = self.view.answer(&self.session.sources, self.history.len() + 1, &stored);
        lines.extend(self.view.move_to(&before, &step.state));
        self.history.push((stored, step.state));
        show(&lines)
    }
}

fn unassumed(model: &Model, state: &State, call: &Call, span: Span) -> Diagnostic {
    let operation = &model[call.operation];
    let error = |why: String| Diagnostic::error(span, why + ", so the spec gives no answer");
    let is_admitted = |code| {
        interpret::evaluate(model, state, code, &call.arguments).is_ok_and(|value| value.is_true())
    };
    let unfit =
        operation.parameters.iter().zip(&operation.admits).find(|&(_, code)| !is_admitted(code));
    match (unfit, &operation.assume) {
        (Some((parameter, _)), _) => error(format!(
            "no test may send this as `{} : {}`",
            parameter.name,
            model.show_domain(&parameter.domain)
        ))
        .note(if parameter.domain.has_handles() {
            "a test can send an object only once an answer has shown it, and one that is gone only if it is `or deleted`"
        } else if model.internal(call.operation).is_some() {
            "an argument keeps to its type, and an object has to exist"
        } else {
            "an argument keeps to its type, and its Integers to 64 bits"
        }),
        (_, Some(gate)) => {
            error("this breaks an `assume`".to_owned()).related(gate.condition.span, "assumed here")
        }
        _ => error("the sender is gone, or the wait is past a limit".to_owned()),
    }
}

fn show(lines: &[String]) -> Outcome<()> {
    print(|out| lines.iter().try_for_each(|line| writeln!(out, "{line}")))
}
