//! The result of one check of `ostler doctor`.

#[derive(Debug)]
pub struct DoctorCheck {
    pub link: &'static str,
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

pub fn passed(link: &'static str, found: impl Into<String>) -> DoctorCheck {
    DoctorCheck { link, found: found.into(), verdict: Diagnosis::Passed }
}

pub fn limited(link: &'static str, found: impl Into<String>, remedy: &str) -> DoctorCheck {
    DoctorCheck { link, found: found.into(), verdict: Diagnosis::Limited(remedy.to_owned()) }
}

pub fn broken(link: &'static str, found: impl Into<String>, remedy: &str) -> DoctorCheck {
    DoctorCheck { link, found: found.into(), verdict: Diagnosis::Broken(remedy.to_owned()) }
}
