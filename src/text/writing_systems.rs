//! Tells the writing systems that put spaces between words from those that do not.

/// Whether `c` comes at or after the start of the CJK blocks. Such a text cannot be split into words at spaces.
pub fn is_unspaced(c: char) -> bool {
    c > '\u{2e7f}'
}
