//! Cancels blocking work from another thread. Waits for a program or a lock check for it, and then fail.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

thread_local! {
    static CURRENT: RefCell<Option<Token>> = const { RefCell::new(None) };
}

/// Dropping this cancels the work that runs under its token.
#[derive(Default)]
pub struct Guard(Arc<()>);

pub struct Token(Weak<()>);

impl Guard {
    pub fn token(&self) -> Token {
        Token(Arc::downgrade(&self.0))
    }
}

impl Token {
    pub fn scope<T>(self, work: impl FnOnce() -> T) -> T {
        CURRENT.set(Some(self));
        let result = work();
        CURRENT.set(None);
        result
    }
}

pub fn is_requested() -> bool {
    CURRENT.with_borrow(|token| token.as_ref().is_some_and(|token| token.0.strong_count() == 0))
}
