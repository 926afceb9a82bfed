//! Matches waiting hooks to tool calls.
//!
//! A hook receives a call's name and input but not its id, so it knows only which open calls are similar to its
//! own. A hook is also not notified when its request is answered in the terminal.

/// A waiting hook, and the calls that it may belong to, the most likely first.
pub struct Waiter<'a> {
    pub id: i64,
    pub calls: &'a [String],
}

#[derive(Debug, PartialEq, Eq)]
pub struct Pair<'a> {
    pub call: &'a str,
    /// The hook that most likely made the request comes first.
    pub hooks: Vec<i64>,
    pub is_ambiguous: bool,
}

/// `waiters` are in the order in which they began. `is_open` is whether a call can still be answered.
pub fn pair<'a>(waiters: &[Waiter<'a>], is_open: impl Fn(&str) -> bool) -> Vec<Pair<'a>> {
    let mut pairs = Vec::<Pair<'a>>::new();
    for waiter in waiters {
        let open: Vec<&str> = waiter.calls.iter().map(String::as_str).filter(|call| is_open(call)).collect();
        if let Some(call) = open.iter().find(|call| pairs.iter().all(|pair| pair.call != **call)) {
            pairs.push(Pair { call, hooks: vec![waiter.id], is_ambiguous: false });
            continue;
        }
        // There are more hooks than calls, so some are stale and the agent ignores their replies. With one open
        // call, every hook can get the answer. With more, an answer could reach the wrong call, or none.
        for pair in pairs.iter_mut().filter(|pair| open.contains(&pair.call)) {
            pair.hooks.push(waiter.id);
            pair.is_ambiguous |= open.len() > 1;
        }
    }
    pairs
}
