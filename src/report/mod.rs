//! The JSON that commands print and alerts carry. Scripts depend on it, so fields are only ever added.
//!
//! Each field is listed here by name, so that a change to a domain type cannot change the JSON by accident.

#![allow(non_camel_case_types, reason = "`object!` names each type parameter after its field")]

/// Builds a JSON object that keeps its fields in order. A field without a value is the report of that field of `$of`.
macro_rules! object {
    ($of:expr; $($(#[$option:meta])* $name:ident $(: $value:expr)?),* $(,)?) => {{
        #[derive(serde::Serialize)]
        struct Object<$($name),*> { $($(#[$option])* $name: $name),* }
        Object { $($name: object!(@value $of, $name $(, $value)?)),* }
    }};
    (@value $of:expr, $name:ident) => { $of.$name.report() };
    (@value $of:expr, $name:ident, $value:expr) => { $value };
}

/// Reports each type as an [`object!`] with these fields. `$it` names the value for the computed fields.
macro_rules! reports {
    ($it:ident; $($type:ty { $($fields:tt)* })*) => {
        $(impl Report for $type {
            fn report(&self) -> impl serde::Serialize {
                let $it = self;
                object!($it; $($fields)*)
            }
        })*
    };
}

/// Reports each type in its own serde form. This suits plain values and enums of names.
macro_rules! as_they_are {
    ($($type:ty),*) => {
        $(impl Report for $type {
            fn report(&self) -> impl serde::Serialize {
                self
            }
        })*
    };
}

mod evidence;
mod inbox;
mod instructions;
mod pruning;
mod pull_requests;
mod review;
mod sessions;
mod verify;
mod worktrees;

use std::path::PathBuf;
use std::sync::Arc;

use chrono::SecondsFormat;
use serde::Serialize;

use crate::domain::Time;
use crate::domain::problem::Problem;
pub use review::review;
pub use sessions::{SessionReport, history, usage};
pub use verify::VerifyReport;

pub trait Report {
    fn report(&self) -> impl Serialize;
}

as_they_are!(bool, u32, u64, usize, f64, String, (usize, usize));

reports! { it; Problem { path, message } }

impl Report for Time {
    fn report(&self) -> impl Serialize {
        self.to_rfc3339_opts(SecondsFormat::Secs, true)
    }
}

impl Report for PathBuf {
    fn report(&self) -> impl Serialize {
        self.to_string_lossy()
    }
}

impl<T: Report> Report for Option<T> {
    fn report(&self) -> impl Serialize {
        self.as_ref().map(T::report)
    }
}

impl<T: Report> Report for [T] {
    fn report(&self) -> impl Serialize {
        self.iter().map(T::report).collect::<Vec<_>>()
    }
}

impl<T: Report> Report for Arc<T> {
    fn report(&self) -> impl Serialize {
        T::report(self)
    }
}
