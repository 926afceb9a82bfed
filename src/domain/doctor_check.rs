//! The result of one check of `ostler doctor`.

#[derive(Debug)]
pub struct DoctorCheck {
    pub name: &'static str,
    pub found: String,
    pub verdict: Diagnosis,
}

/// The result of a check. `Limited` and `Broken` hold the remedy.
#[derive(Debug)]
pub enum Diagnosis {
    Passed,
    /// Something optional is missing.
    Limited(String),
    Broken(String),
}

pub fn passed(name: &'static str, found: impl Into<String>) -> DoctorCheck {
    DoctorCheck { name, found: found.into(), verdict: Diagnosis::Passed }
}

pub fn limited(name: &'static str, found: impl Into<String>, remedy: &str) -> DoctorCheck {
    DoctorCheck { name, found: found.into(), verdict: Diagnosis::Limited(remedy.to_owned()) }
}

pub fn broken(name: &'static str, found: impl Into<String>, remedy: &str) -> DoctorCheck {
    DoctorCheck { name, found: found.into(), verdict: Diagnosis::Broken(remedy.to_owned()) }
}
