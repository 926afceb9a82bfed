//! A pull request in a few words, for a session's row and its track.

use crate::config::theme::Role;
use crate::domain::Time;
use crate::domain::pull_request::{CheckStatus, Mergeability, PullRequest, PullStatus, ReviewDecision};
use crate::domain::session::Session;
use crate::text::units::{count, elapsed};
use crate::tui::widgets::{Row, fitting};

/// The words for a status, from the longest to the shortest.
fn words(status: PullStatus) -> (&'static [&'static str], Role) {
    match status {
        PullStatus::Merged => (&["merged"], Role::Base),
        PullStatus::Closed => (&["closed"], Role::Muted),
        PullStatus::Queued => (&["queued"], Role::Base),
        PullStatus::Conflict => (&["conflict"], Role::Failure),
        PullStatus::Failed => (&["✗ checks", "✗ CI"], Role::Failure),
        PullStatus::Comments => (&["comments"], Role::Attention),
        PullStatus::Running => (&["running"], Role::Base),
        PullStatus::Draft => (&["draft"], Role::Muted),
        PullStatus::InReview => (&["in review", "review"], Role::Base),
        PullStatus::Behind => (&["behind"], Role::Attention),
        PullStatus::Blocked => (&["blocked"], Role::Attention),
        PullStatus::Unknown => (&["open"], Role::Base),
        PullStatus::Ready => (&["✓ ready", "ready"], Role::Success),
    }
}

/// `None` if the row has something more important to say, such as a warning or a new plan.
pub fn of_session(session: &Session, now: Time, cells: usize) -> Option<Row> {
    let pull = session.pull_request.as_deref()?;
    let has_warning = session.progress.as_ref().is_some_and(|progress| !progress.concerns.is_empty());
    if session.is_planning() || (has_warning && pull.is_open()) {
        return None;
    }
    let (number, (words, role)) = (pull.number, words(pull.status()));
    let numbered = words.iter().map(|word| format!("#{number} {word}"));
    Some(match pull.age(now).map(elapsed) {
        // An old status is muted. A narrow cell drops its words and keeps its age.
        Some(age) => {
            let choices = numbered.map(|text| format!("{text} {age}"));
            let choices = choices.chain([format!("#{number} {age} old"), format!("PR {age} old")]);
            fitting(choices.map(|text| Row::of(text, Role::Muted)), cells)
        }
        None => {
            let choices = numbered.chain(words.iter().map(|word| format!("PR {word}")));
            fitting(choices.map(|text| Row::of(text, role)), cells)
        }
    })
}

/// Such as `#7 checks failed`. It is the last step of the track.
pub fn step(pull: &PullRequest, now: Time, long: bool) -> Row {
    let (status, age) = (pull.status(), pull.age(now).map(elapsed));
    let (words, role) = words(status);
    let text = format!("#{} {}", pull.number, if long { status.phrase() } else { words[0] });
    match age {
        _ if pull.is_merged() => Row::of(format!("✓ {text}"), Role::Success),
        Some(age) => Row::of(format!("{text}, {age} ago"), Role::Muted),
        None => Row::of(text, role),
    }
}

/// The checks, the review and any conflict, for a line of the session's summary.
pub fn facts(pull: &PullRequest) -> Vec<Option<String>> {
    if !pull.is_open() {
        return Vec::new();
    }
    let checks = [CheckStatus::Failed, CheckStatus::Pending, CheckStatus::Passed].map(|status| {
        let number = pull.checks_that(status).count();
        (number > 0).then(|| format!("{} {}", count(number, "check"), <&str>::from(status)))
    });
    let review = pull.review.map(|review| match review {
        ReviewDecision::Approved => "approved".to_owned(),
        ReviewDecision::ChangesRequested => "changes requested".to_owned(),
        ReviewDecision::Required => "needs a review".to_owned(),
    });
    let threads = (pull.unresolved > 0).then(|| format!("{} unresolved", pull.unresolved));
    let conflict =
        (pull.mergeability == Mergeability::Conflicting).then(|| format!("conflicts with {}", pull.base));
    checks.into_iter().chain([review, threads, conflict]).collect()
}
