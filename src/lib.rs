#![allow(dead_code)]
mod diagnostic;
mod limits;
mod source;
mod syntax;
mod model;
mod interpret;
mod check;
mod term;
mod solver;
mod symbolic;
