//! Calls GitHub's API through `gh api`, and keeps count of what that costs.

use chrono::{DateTime, TimeDelta};
use serde_json::{Value, json};

use super::gh::{OUTPUT_LIMIT, Printed};
use super::{Gh, GhError};
use crate::domain::Time;
use crate::domain::pull_request::Repository;
use crate::domain::pull_request::pacing::Round;
use crate::system::files::MB;

/// The user's agents share the allowance, so this much of it is left to them.
const RESERVED_POINTS: u64 = 250;
/// gh 2.102 prints a coloured log only with this flag, and gh 2.23 does not know the flag.
const ALLOW_ESCAPES: &str = "--allow-escape-sequences";

pub struct Api {
    pub(super) gh: Gh,
    pub(super) now: Time,
    pub round: Round,
}

/// GitHub answers the parts of a query that it can, and lists an error for each of the others.
pub(super) struct Answer(Value);

impl Answer {
    /// An error anywhere inside a part fails all of it, because a missing field would look like an empty one.
    pub fn part(&self, alias: &str) -> Result<&Value, GhError> {
        let mut errors = self.0["errors"].as_array().into_iter().flatten();
        match (errors.find(|error| error["path"][0] == alias), &self.0["data"][alias]) {
            (Some(error), _) => Err(GhError::other(error["message"].as_str().unwrap_or_default())),
            (None, Value::Null) => Err(GhError::other("GitHub's answer is incomplete")),
            (None, part) => Ok(part),
        }
    }
}

impl Api {
    pub fn new(gh: Gh, now: Time) -> Self {
        Self { gh, now, round: Round::default() }
    }

    /// The query must ask for `rateLimit`. Names and other outside text go in `variables`, never in the query.
    pub(super) fn graphql(&mut self, host: &str, query: &str, variables: Value) -> Result<Answer, GhError> {
        let input = json!({"query": query, "variables": variables}).to_string();
        let words = ["api", "graphql", "--include", &format!("--hostname={host}"), "--input", "-"];
        self.round.cost += 1;
        let Printed { text, error } = self.gh.run(&words, input.as_bytes(), OUTPUT_LIMIT)?;
        let (headers, body) = text.split_once("\r\n\r\n").or(text.split_once("\n\n")).unwrap_or(("", &text));
        let answer: Value = serde_json::from_str(body).unwrap_or_default();
        let limit = &answer["data"]["rateLimit"];
        self.round.cost += limit["cost"].as_u64().map_or(0, |cost| cost.clamp(1, 5_000) as u32 - 1);
        if limit["remaining"].as_u64().is_some_and(|remaining| remaining < RESERVED_POINTS) {
            self.round.limited_until = limit["resetAt"].as_str().and_then(|time| time.parse().ok());
        }
        match error {
            Some(GhError::RateLimited { .. }) => {
                Err(GhError::RateLimited { until: self.end_of_limit(headers) })
            }
            _ if answer["data"].is_object() => Ok(Answer(answer)),
            error => Err(error.unwrap_or_else(|| GhError::other("its answer cannot be read"))),
        }
    }

    /// Asks for `fields` of one pull request. They may use `$after`, which holds `cursor`.
    pub(super) fn pull_request(
        &mut self,
        (repository, number): (&Repository, u64),
        fields: &str,
        cursor: Option<&str>,
    ) -> Result<Value, GhError> {
        let after = if fields.contains("$after") { ", $after: String" } else { "" };
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!{after}) {{ rateLimit {{ cost remaining resetAt }}
            repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ {fields} }} }} }}"
        );
        let variables =
            json!({"owner": repository.owner, "name": repository.name, "number": number, "after": cursor});
        Ok(self.graphql(&repository.host, &query, variables)?.part("repository")?["pullRequest"].clone())
    }

    /// The last megabyte of a job's log.
    pub(super) fn job_log(&mut self, repository: &Repository, job: u64) -> Result<String, GhError> {
        let Repository { host, owner, name } = repository;
        let path = format!("repos/{owner}/{name}/actions/jobs/{job}/logs");
        let words = ["api", &path, &format!("--hostname={host}"), ALLOW_ESCAPES];
        self.round.cost += 1;
        let mut printed = self.gh.run(&words, &[], MB)?;
        if matches!(&printed.error, Some(GhError::Other(message)) if message.contains("unknown flag")) {
            printed = self.gh.run(&words[..3], &[], MB)?;
        }
        printed.error.map_or(Ok(printed.text), Err)
    }

    /// Records a failure that calls for a pause.
    pub fn note_failure(&mut self, error: &GhError) {
        if let GhError::RateLimited { until } = error {
            self.round.limited_until = self.round.limited_until.max(*until);
        }
        self.round.fault = Some(error.to_string());
    }

    fn end_of_limit(&self, headers: &str) -> Option<Time> {
        let number = |wanted: &str| {
            let mut fields = headers.lines().filter_map(|line| line.split_once(':'));
            fields.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?.1.trim().parse::<i64>().ok()
        };
        let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        number("retry-after")
            .and_then(|seconds| self.now.checked_add_signed(TimeDelta::try_seconds(seconds)?))
            .or_else(|| DateTime::from_timestamp(reset?, 0))
    }
}
