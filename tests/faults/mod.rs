//! Tests of system faults and malformed input.

mod causes;
mod fuzz;
mod log;
mod machine;
mod stalls;
mod store;
