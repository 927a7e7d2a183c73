//! `mbtgen init`: a small project whose tests pass, or the parts of one that a folder lacks.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::generate::{self, Generated};
use super::load::{self, Origin};
use super::output::{self, Earlier};
use super::{Outcome, Status, arguments, explorer, manifest, print, print_diagnostics};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_emit::{Artifact, Content, Format};
use mbtgen_lang::Session;
use mbtgen_lang::files::{self, ReadSpec};

const SPEC: (&str, &str) = ("wallet.spec", include_str!("starter/wallet.spec"));
const HYPOTHESES: (&str, &str) = ("wallet.hyp", include_str!("starter/wallet.hyp"));
const MANIFEST: &str = "[package]\nname = \"wallet\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";

#[derive(Args)]
pub struct Init {
    /// The folder, which may be new or hold a project
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The language of the system and its tests
    #[arg(long, value_name = "LANGUAGE", default_value = "rust")]
    lang: Language,
    /// In a crate that exists, also sets up exploring, which adds lines to its Cargo.toml
    #[arg(long)]
    explore: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Rust,
    Python,
}

/// What one language's project has beside the spec and the hypotheses.
struct Layout {
    format: Format,
    /// The folder of the generated tests.
    tests: &'static str,
    driver: String,
    /// Its manifest has what the exploring test needs.
    explores: bool,
    /// The manifests that exist and get more lines, each with its new text.
    manifests: Vec<(PathBuf, String)>,
    others: Vec<(&'static str, String)>,
    /// The commands that run the tests, and the flags that generate them.
    runner: &'static str,
    flags: &'static str,
}

pub fn run(session: &mut Session, Init { folder, lang, explore }: &Init) -> Outcome {
    if folder.exists() && !folder.is_dir() {
        let error = Diagnostic::unplaced(format!("`{}` is not a folder", folder.display()));
        return Err(error.help("name a folder, which need not exist yet").into());
    }
    let layout = match lang {
        Language::Rust => rust(session, folder, *explore)?,
        Language::Python => python(folder),
    };
    let (settings, limits) = arguments::defaults();
    // Nothing is written until all is ready, so the files that are missing are read from memory.
    let open =
        |path: &Path| match [SPEC, HYPOTHESES].iter().find(|file| path == folder.join(file.0)) {
            Some((_, text)) if !path.exists() => Ok((*text).to_owned()),
            _ => files::read_text(path),
        };
    let spec = ReadSpec::new(session, &folder.join(SPEC.0), &open)?;
    spec.check(session, &[]);
    let path = folder.join(HYPOTHESES.0);
    let file = session.sources.add(&path.to_string_lossy(), HYPOTHESES.0, &open(&path)?);
    let blocks = files::check_hypotheses(session, file);
    load::finish(session)?;
    let is_example = session.sources.file(spec.files[0]).text == SPEC.1;

    let options = limits.options(&settings);
    let selection = generate::select(session, &blocks, options)?;
    let (spec, hypotheses) = (Origin(spec.files), Origin(vec![file]));
    let generated = Generated {
        spec: Some(&spec),
        hypotheses: Some(&hypotheses),
        rules: &blocks[0].oracle,
        options,
    };
    let exploring = (layout.explores)
        .then(|| explorer::exploring(session, &generated, (&blocks, &selection), &[]));
    let suite = generated.standing_alone(session, selection)?;
    let templates = load::templates(None)?;
    let mut rendering = templates.prepare(&suite, "wallet", &[layout.format]);
    if let Some((exploring, _)) = exploring {
        rendering.add_explorer(&suite, "wallet", &exploring);
        rendering.artifacts.extend(explorer::library());
    }
    if layout.format == Format::Pytest {
        let walk =
            explorer::walk(&folder.join(layout.tests), &folder.join(SPEC.0), Some(&path), &[]);
        rendering.add_pytest_explorer("wallet", &walk);
    }
    for artifact in &mut rendering.artifacts {
        artifact.path = Path::new(layout.tests).join(&artifact.path);
        // Another spec needs another driver, of which there is only a skeleton.
        if artifact.is_skeleton && is_example {
            artifact.content = Content::Text(layout.driver.clone());
        }
    }
    let sources = [SPEC, HYPOTHESES].map(|(path, text)| (path, text.to_owned()));
    let sources = sources.into_iter().chain(layout.others).map(|(path, text)| Artifact {
        path: path.into(),
        content: Content::Text(text),
        is_skeleton: true,
    });
    rendering.artifacts.splice(0..0, sources);
    print(|out| writeln!(out, "{} has {}", HYPOTHESES.0, counted(suite.tests.len(), "test")))?;
    output::write(&rendering, folder, Earlier::Kept)?;
    for (path, text) in &layout.manifests {
        output::replace(path, text.as_bytes())?;
        print(|out| writeln!(out, "added lines to {}", path.display()))?;
    }
    let Layout { runner, flags, tests, format, explores, .. } = layout;
    print(|out| {
        writeln!(out, "\nin {}, run the tests with\n  {runner}", folder.display())?;
        writeln!(out, "and after a change to the spec, generate them again with")?;
        writeln!(out, "  mbtgen --spec wallet.spec --hyp wallet.hyp {flags} --out {tests}")?;
        if format == Format::Rust && !explores {
            writeln!(out, "to explore too, let mbtgen add to Cargo.toml with")?;
            writeln!(out, "  mbtgen init . --explore")?;
        }
        Ok(())
    })?;
    Ok(Status::Well)
}

fn rust(session: &Session, folder: &Path, may_add_lines: bool) -> Outcome<Layout> {
    let (system, driver) = (include_str!("starter/system.rs"), include_str!("starter/driver.rs"));
    let manifest = folder.join("Cargo.toml");
    let mut others = Vec::new();
    let is_new = !manifest.exists() && !folder.join("src").exists();
    let (mut explores, mut manifests) = (true, Vec::new());
    if manifest.exists() {
        let table = require_package(session, &manifest)?;
        explores = may_add_lines
            || table.get("dev-dependencies").is_some_and(|all| all.get("mbtgen-explore").is_some());
        if may_add_lines {
            manifests = manifest::with_lines(&manifest, &explorer::manifest_lines("tests"))?;
        }
    } else {
        // Without it, cargo would take the crate for a forgotten member of a workspace around it.
        let is_nested = std::path::absolute(folder)
            .is_ok_and(|folder| folder.ancestors().any(|outer| outer.join("Cargo.toml").exists()));
        let workspace = if is_nested { "\n[workspace]\n" } else { "" };
        others.extend([
            ("Cargo.toml", format!("{MANIFEST}{workspace}\n{}", explorer::manifest_lines("tests"))),
            (".gitignore", "/target\n".to_owned()),
        ]);
    }
    // A crate's own sources stay as they are, so there the example lives in the driver's file.
    if is_new {
        others.push(("src/lib.rs", system.to_owned()));
    }
    let driver = if is_new {
        driver.to_owned()
    } else {
        driver.replace("use wallet::Wallet;\n", &format!("\n{system}"))
    };
    Ok(Layout {
        format: Format::Rust,
        tests: "tests",
        driver,
        others,
        explores,
        manifests,
        runner: if explores { "cargo test" } else { "cargo test --test wallet" },
        flags: if explores { "--emit rust,explore" } else { "--emit rust" },
    })
}

fn require_package(session: &Session, manifest: &Path) -> Outcome<toml::Table> {
    let shown = manifest.display();
    let table = files::read_text(manifest)?.parse::<toml::Table>().map_err(|error| {
        Diagnostic::unplaced(format!("`{shown}` is not TOML, so nothing was written"))
            .note(error.to_string())
    })?;
    let Some(package) = table.get("package") else {
        let error = Diagnostic::unplaced(format!(
            "`{shown}` has no `[package]` to hold tests, so nothing was written"
        ));
        return Err(error
            .help("name the folder of one of the workspace's members, or a new one")
            .into());
    };
    // An edition that comes from the workspace is a table, and is taken on trust.
    if package
        .get("edition")
        .map_or(Some("2015"), toml::Value::as_str)
        .is_some_and(|edition| edition < "2021")
    {
        let error = Diagnostic::unplaced(format!(
            "the tests need the edition 2021 or later, which `{shown}` does not have, so nothing was written"
        ));
        return Err(error
            .help("raise `edition`, or name a new folder for a crate of tests")
            .into());
    }
    if package.get("autotests").and_then(toml::Value::as_bool) == Some(false) {
        let warning = Diagnostic::unplaced(format!(
            "`{shown}` turns `autotests` off, so cargo will not find the tests"
        ))
        .into_warning();
        print_diagnostics(session, &[warning.help("add `[[test]]` and `name = \"wallet\"` to it")]);
    }
    Ok(table)
}

fn python(folder: &Path) -> Layout {
    let (system, driver) =
        (include_str!("starter/wallet.py"), include_str!("starter/driver_wallet.py"));
    // The generated modules import each other by their plain names, which does not work in a package.
    let (tests, place) = match folder.join("tests/__init__.py").exists() {
        true => ("tests/mbtgen", "tests/mbtgen/wallet.py"),
        false => ("tests", "tests/wallet.py"),
    };
    // A module of the project's that is named like the example must be neither used nor hidden.
    let is_name_taken = ["wallet.py", "wallet", "src/wallet.py", "src/wallet", place]
        .iter()
        .any(|name| folder.join(name).exists());
    let (driver, others) = match is_name_taken {
        true => {
            (driver.replace("from wallet import Wallet\n", &format!("\n\n{system}")), Vec::new())
        }
        false => (driver.to_owned(), vec![(place, system.to_owned())]),
    };
    Layout {
        format: Format::Pytest,
        tests,
        driver,
        others,
        explores: false,
        manifests: Vec::new(),
        runner: "pytest",
        flags: "--emit pytest,explore",
    }
}
