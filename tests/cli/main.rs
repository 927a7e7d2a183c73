//! Tests of the `mbtgen` command, as its users run it. They share one binary, which links once.

mod assertions;
#[cfg(unix)]
mod bad_drivers;
mod charts;
#[cfg(unix)]
mod choosing;
mod cover;
mod diagnostics;
mod drive;
mod eval;
mod examples;
mod files;
mod import;
mod limits;
mod monitor;
mod nets;
mod networks;
mod project;
mod prolog;
#[cfg(unix)]
mod run;
mod rust;
mod rust_open;
mod rust_served;
mod selection;
mod simulate;
mod time;
mod tutorial;
mod verify;
