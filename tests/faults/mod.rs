//! Tests of system faults and malformed input.

mod fuzz;
mod log;
mod machine;
mod stalls;
mod store;
