//! `mbtgen import`: the spec of a model in another notation.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{Outcome, Status, load, print, print_diagnostics, require_no_errors};
use mbtgen_convert::import::{CONVERTING_GRAPHML, EXTENSIONS, Extras, Format, Input, openapi};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_lang::Session;
use mbtgen_lang::{files, syntax};

#[derive(Args)]
pub struct Import {
    /// The model: GraphWalker's .json, a .dot, .scxml or .mmd file, or an OpenAPI document in JSON or YAML
    file: PathBuf,
    /// For GraphWalker: further files of the same model
    more_files: Vec<PathBuf>,
    /// For SCXML: an event from outside that transitions match only by its start, such as key.enter
    #[arg(long, value_name = "NAME")]
    event: Vec<String>,
    /// For OpenAPI: the folder to write the spec and the driver to [default: this one]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(session: &mut Session, arguments: &Import) -> Outcome {
    let Import { file: path, more_files, event: events, out } = arguments;
    let (shown, format) = (path.display(), format_of(path)?);
    for (is_given, fitting, message) in [
        (
            out.is_some(),
            None,
            "`--out` is for OpenAPI alone; any other spec goes to standard output",
        ),
        (!events.is_empty(), Some(Format::Scxml), "`--event` is for SCXML alone"),
        (
            !more_files.is_empty(),
            Some(Format::GraphWalker),
            "only a GraphWalker model can be in several files",
        ),
    ] {
        if is_given && format != fitting {
            return Err(Diagnostic::unplaced(message).into());
        }
    }
    let Some(format) = format else {
        return of_openapi(session, path, out.as_deref().unwrap_or(Path::new("")));
    };
    let file = files::add_file(session, path)?;
    for other in more_files {
        if format_of(other)? != Some(format) {
            return Err(load::about(other, "is no GraphWalker model in JSON").into());
        }
    }
    let others = more_files
        .iter()
        .map(|path| files::add_file(session, path))
        .collect::<Result<Vec<_>, _>>()?;
    let text = format
        .translate(Input { file, sources: &session.sources }, &Extras { files: &others, events })?;
    require_well_formed(session, &format!("<the spec of {shown}>"), &text)?;
    print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Well)
}

/// There is none for OpenAPI.
fn format_of(path: &Path) -> Outcome<Option<Format>> {
    if is_yaml(path)
        || files::has_extension(path, "json") && openapi::is_meant(&files::read_text(path)?)
    {
        return Ok(None);
    } else if files::has_extension(path, "graphml") {
        return Err(load::about(path, "is GraphML, which cannot be imported")
            .help(CONVERTING_GRAPHML)
            .into());
    }
    let known = EXTENSIONS.iter().find(|(extension, _)| files::has_extension(path, extension));
    let (_, format) = known.ok_or_else(|| {
        Diagnostic::unplaced(format!("the name of `{}` does not tell its format", path.display())).help(
            "end it in `.json` for GraphWalker, `.dot` for a Mealy or Moore machine, `.scxml` for SCXML, `.mmd` for Mermaid, or `.json` or `.yaml` for OpenAPI",
        )
    })?;
    Ok(Some(*format))
}

fn is_yaml(path: &Path) -> bool {
    files::has_extension(path, "yaml") || files::has_extension(path, "yml")
}

/// The user goes on to edit both files, so neither is ever replaced.
fn of_openapi(session: &mut Session, path: &Path, folder: &Path) -> Outcome {
    let file = files::add_file(session, path)?;
    let translation = openapi::translate(Input { file, sources: &session.sources }, is_yaml(path))?;
    require_well_formed(session, &format!("<the spec of {}>", path.display()), &translation.spec)?;
    let [spec, driver] = ["spec", "toml"].map(|extension| {
        folder.join(path.file_name().unwrap_or_default()).with_extension(extension)
    });
    if let Some(old) = [&spec, &driver].into_iter().find(|path| path.exists()) {
        return Err(load::about(old, "is there already")
            .help("name another folder with `--out`, and compare the two")
            .into());
    }
    for (path, text) in [(&spec, &translation.spec), (&driver, &translation.driver)] {
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, text));
        written.map_err(|error| load::about(path, &format!("cannot be written: {error}")))?;
    }
    let gaps = translation.gaps.iter().map(|gap| Diagnostic::unplaced(gap).into_warning());
    print_diagnostics(session, &Vec::from_iter(gaps));
    let (spec, driver, operations) =
        (spec.display(), driver.display(), counted(translation.operations, "operation"));
    print(|out| {
        writeln!(out, "wrote {spec} and {driver}, with {operations}")?;
        writeln!(
            out,
            "set API_URL to a server whose data may be changed, and then: mbtgen run --spec {spec} --driver {driver}"
        )
    })?;
    Ok(Status::Well)
}

/// Warnings are left for `mbtgen check`, which can point into the saved spec.
fn require_well_formed(session: &mut Session, title: &str, text: &str) -> Outcome<()> {
    let file = session.sources.add(title, title, text);
    let declarations = session.accept(syntax::parse_spec(&session.sources, file));
    session.spec(file, &declarations, &[]);
    let errors = session.take_diagnostics().into_iter().filter(Diagnostic::is_error);
    let errors = errors.map(|error| error.note("this is what the model translates to"));
    require_no_errors(session, &Vec::from_iter(errors))
}
