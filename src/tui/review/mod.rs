//! Starts fresh reviews, and lets the user rule on their findings and send them.

mod keys;
