//! Tests of system faults and malformed input.

mod fuzz;
mod machine;
mod store;
