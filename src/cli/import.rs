//! `mbtgen import`: the spec of a model in another notation.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{Outcome, Status, load, print, print_diagnostics, require_no_errors};
use mbtgen_convert::import::{EXTENSIONS, Input, openapi};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_lang::Session;
use mbtgen_lang::{files, syntax};

#[derive(Args)]
pub struct Import {
    /// The model: a .json, .dot or .scxml file, or an OpenAPI document in JSON or YAML
    file: PathBuf,
    /// For OpenAPI: the folder to write the spec and the driver to [default: this one]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(session: &mut Session, Import { file: path, out }: &Import) -> Outcome {
    let shown = path.display();
    let is_yaml = files::has_extension(path, "yaml") || files::has_extension(path, "yml");
    if is_yaml || files::has_extension(path, "json") && openapi::is_meant(&files::read_text(path)?)
    {
        return of_openapi(session, path, is_yaml, out.as_deref().unwrap_or(Path::new("")));
    }
    let known = EXTENSIONS.iter().find(|(extension, _)| files::has_extension(path, extension));
    let (_, format) = known.ok_or_else(|| {
        Diagnostic::unplaced(format!("the name of `{shown}` does not tell its format")).help(
            "end it in `.json` for GraphWalker, `.dot` for a Mealy machine, `.scxml` for SCXML, or `.json` or `.yaml` for OpenAPI",
        )
    })?;
    if out.is_some() {
        return Err(Diagnostic::unplaced("`--out` is for OpenAPI alone")
            .help("the spec goes to standard output, so redirect that")
            .into());
    }
    let file = files::add_file(session, path)?;
    let text = format.translate(Input { file, source: session.sources.file(file) })?;
    require_well_formed(session, &format!("<the spec of {shown}>"), &text)?;
    print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Well)
}

/// The user goes on to edit both files, so neither is ever replaced.
fn of_openapi(session: &mut Session, path: &Path, is_yaml: bool, folder: &Path) -> Outcome {
    let file = files::add_file(session, path)?;
    let translation =
        openapi::translate(Input { file, source: session.sources.file(file) }, is_yaml)?;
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
