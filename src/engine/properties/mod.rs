//! The search and the prover against brute force and random walks, on random specs.

mod assertions;
mod audit;
mod charts;
mod cover;
mod enumeration;
mod reach;
mod scxml;
