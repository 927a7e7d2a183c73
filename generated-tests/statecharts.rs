//! The suites of the examples with statecharts or nets, in one program so that they are linked once.

#[path = "account.rs"]
mod account;
#[path = "bank_net.rs"]
mod bank_net;
#[path = "circuit_breaker.rs"]
mod circuit_breaker;
#[path = "drinks_machine.rs"]
mod drinks_machine;
#[path = "drinks_network.rs"]
mod drinks_network;
#[path = "stack.rs"]
mod stack;
#[path = "traffic_light.rs"]
mod traffic_light;
