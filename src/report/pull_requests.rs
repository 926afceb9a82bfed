//! The JSON of `pr`, and of a pull request's card.

use super::Report;
use crate::domain::pull_request::card::PullCard;
use crate::domain::pull_request::{Check, Log, PullRequest, ReviewComment, Thread};

reports! { it;
    PullRequest {
        number, url, title,
        state: <&str>::from(it.state),
        status: <&str>::from(it.status()),
        head, base, checks,
        review: it.review.map(<&str>::from),
        unresolved, threads,
        mergeability: <&str>::from(it.mergeability),
        methods: Vec::from_iter(it.methods.iter().map(|method| method.name())),
        as_of,
    }
    Check {
        name,
        status: <&str>::from(it.status),
        url,
        log: if let Log::End(log) = &it.log { Some(log) } else { None },
    }
    Thread { path, line, outdated: it.is_outdated, comments }
    ReviewComment { author, text }
    PullCard { topic: <&str>::from(it.topic), number, url, message: it.message() }
}
