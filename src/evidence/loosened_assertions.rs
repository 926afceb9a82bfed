//! Decides whether a changed assertion is looser than the original.

use itertools::Itertools;

use super::languages::Language;
use super::masked_source::Fragment;
use super::test_outline::is_literal;

/// A comparison with one of these values checks no more than a plain assertion does.
const TRIVIAL: [&str; 12] =
    ["true", "false", "True", "False", "nil", "None", "null", "undefined", "0", "\"\"", "len", "Ok"];

/// Joins the tokens, and hides the contents of strings so that no pattern matches inside one.
fn masked(tokens: &[&str]) -> String {
    tokens
        .iter()
        .map(|token| if token.len() > 2 && token.starts_with('"') { "\"_\"" } else { *token })
        .join(" ")
}

pub fn is_looser(old: &Fragment, new: &Fragment, language: &Language) -> bool {
    let [old, new] = [old, new].map(|fragment| fragment.tokens.iter().collect_vec());
    let (old, new) = (&old[..], &new[..]);
    let (before, after) = (masked(old), masked(new));
    let is_vacuous = |fragment: &[&str], text: &str| {
        let arguments = fragment.get(3..fragment.len().saturating_sub(1)).unwrap_or_default();
        let operands: Vec<&[&str]> = arguments.split(|token| *token == ",").collect();
        language.vacuous.is_match(text) || matches!(operands[..], [one, other] if one == other)
    };
    let alternatives = |text: &str| {
        text.matches(" or ").count()
            + text.matches(if text.starts_with("if ") { " & & " } else { " | | " }).count()
    };
    let conditions = |text: &str| {
        text.matches(" and ").count()
            + text.matches(if text.starts_with("if ") { " | | " } else { " & & " }).count()
    };
    let lost = || old.iter().filter(|token| !new.contains(token));
    let is_trivial = old.iter().any(|token| TRIVIAL.contains(token))
        && !lost().any(|token| is_literal(token) && !TRIVIAL.contains(token));
    let has_lost_its_value = !is_trivial
        && new.len() < old.len()
        && new.iter().all(|token| !is_literal(token) || old.contains(token));
    let has_wider_bound = || {
        let number = |token: &str| token.replace('_', "").parse::<f64>().ok();
        let mut changed = old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new);
        let (at, (was, is)) =
            changed.next().filter(|_| old.len() == new.len() && changed.next().is_none())?;
        let bound = if number(is)? > number(was)? { &language.upper } else { &language.lower };
        Some(bound.is_match(&format!("{} ", masked(&old[..at]))))
    };
    let is_subset = |part: &[&str], whole: &[&str]| part.iter().all(|token| whole.contains(token));
    // Moving a field is not looser: `expect(reply.status).toBe(200)` to `expect(reply).toMatchObject({status: 200})`.
    let subject = new.split(|token| *token == ")").next().unwrap_or_default();
    let has_moved_a_field =
        old.strip_prefix(subject).is_some_and(|rest| rest.first().is_some_and(|token| *token == "."))
            && lost().count() <= 1;
    let checks_less =
        if language.loose.is_match(&after) { !before.contains("Ok ( ( ) )") } else { has_lost_its_value };
    let has_lost_a_term = lost().any(|token| token.len() > 1 && *token != "and");
    (is_vacuous(new, &after) && !is_vacuous(old, &before))
        || (alternatives(&after) > alternatives(&before) && is_subset(old, new))
        || (conditions(&after) < conditions(&before) && is_subset(new, old) && has_lost_a_term)
        || (language.is_exact(&before) && !language.is_exact(&after) && !has_moved_a_field && checks_less)
        || has_wider_bound() == Some(true)
}
