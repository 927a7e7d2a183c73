//! The suites of the statechart examples, in one program so that they are linked once.

#[path = "account.rs"]
mod account;
#[path = "circuit_breaker.rs"]
mod circuit_breaker;
#[path = "drinks_machine.rs"]
mod drinks_machine;
#[path = "stack.rs"]
mod stack;
#[path = "traffic_light.rs"]
mod traffic_light;
