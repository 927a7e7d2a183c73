//! Tests of the `mbtgen` command, as its users run it. They share one binary, which links once.

mod assertions;
#[cfg(unix)]
mod bad_drivers;
#[cfg(unix)]
mod budget;
mod charts;
mod check;
#[cfg(unix)]
mod choosing;
mod cover;
mod diagnostics;
mod docs;
mod drive;
mod eval;
mod examples;
mod exploring;
mod files;
mod import;
#[cfg(unix)]
mod init;
#[cfg(unix)]
mod judged;
#[cfg(unix)]
mod keeping;
#[cfg(unix)]
mod known;
mod limits;
mod live;
mod lsp;
mod monitor;
mod nets;
mod networks;
#[cfg(unix)]
mod overlap;
mod project;
mod prolog;
mod proofs;
mod reaching;
#[cfg(unix)]
mod real_apis;
mod recipes;
#[cfg(unix)]
mod released;
#[cfg(unix)]
mod run;
mod rust;
mod rust_open;
mod rust_served;
mod selection;
mod simulate;
mod step;
mod terminal;
mod time;
mod verify;
mod warnings;
