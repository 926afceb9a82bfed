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

/// Puts the outer scope's token back, even after a panic.
struct OuterToken(Option<Token>);

impl Drop for OuterToken {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

impl Token {
    pub fn scope<T>(self, work: impl FnOnce() -> T) -> T {
        let _outer = OuterToken(CURRENT.replace(Some(self)));
        work()
    }
}

pub fn is_requested() -> bool {
    CURRENT.with_borrow(|token| token.as_ref().is_some_and(|token| token.0.strong_count() == 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cancellation_holds_again_after_an_inner_scope() {
        let cancelled = Guard::default().token();
        cancelled.scope(|| {
            let inner = Guard::default();
            assert!(!inner.token().scope(is_requested));
            assert!(is_requested());
        });
        assert!(!is_requested());
    }
}
