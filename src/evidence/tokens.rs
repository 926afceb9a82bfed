//! A list of source tokens in one allocation. A large diff has hundreds of thousands of tokens.

use itertools::Itertools;

/// Each token is followed by a NUL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tokens(Box<str>);

impl Tokens {
    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.split_terminator('\0')
    }

    pub fn contains(&self, wanted: &str) -> bool {
        self.iter().any(|token| token == wanted)
    }

    /// The tokens with a space between them.
    pub fn spaced(&self) -> String {
        self.iter().join(" ")
    }
}

impl<T: AsRef<str>> FromIterator<T> for Tokens {
    fn from_iter<I: IntoIterator<Item = T>>(tokens: I) -> Self {
        let mut packed = String::new();
        for token in tokens {
            match token.as_ref() {
                token if token.contains('\0') => packed.push_str(&token.replace('\0', "\u{fffd}")),
                token => packed.push_str(token),
            }
            packed.push('\0');
        }
        Self(packed.into())
    }
}
