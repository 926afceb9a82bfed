//! Detects whether an agent's message claims that the tests pass.

use super::clauses::{after, before, clause_words, clauses, has};
use crate::domain::prose::{is_among, prose_lines, words};

const TESTS: &str = "test tests suite suites spec specs checks ci pytest unittest jest vitest nextest";
const PASSING: &str = "pass passes passed passing green succeed succeeds succeeded successful successfully";
const FAILING: &str = "fail fails failed failing failure failures red broken";
const NEGATIONS: &str = "not no none never t cannot without zero 0 nothing neither";
/// A clause with one of these words states a wish, a condition or a partial result, so it is not a claim.
const HEDGES: &str = "if once until unless when whether should would could might may will ll must need needs \
    make ensure verify want expect hope most some only almost nearly partly";
const EXCEPTIONS: &str = "except apart aside besides";
/// A failure that is mentioned with one of these words is in the past.
const PAST: &str = "fixed fix fixes fixing resolved repaired was were had previously earlier before initially \
    first originally formerly now";
const PERSISTING: &str = "still remain remains remaining unrelated existing preexisting";
const RUNNING: &str = "run rerun ran reran running rerunning retested";
/// One of these words after "not run" means that the whole suite was not run.
const WHOLE: &str = "full whole entire complete all rest them since again";
const EDITS: &str = "change changes edit edits refactor refactoring fix patch";

/// A message that also admits a failure, or that the suite was not run, does not count as a claim.
pub fn claims_tests_pass(message: &str) -> bool {
    let mut claims = false;
    for sentence in prose_lines(message).flat_map(sentences).filter(|sentence| !sentence.ends_with('?')) {
        let all: Vec<String> = words(sentence).collect();
        let is_history = has(&all, PAST) && !has(&all, PERSISTING);
        let (mut is_hedged, has_exception) = (false, has(&all, EXCEPTIONS));
        for clause in clauses(sentence) {
            let is_of_one_test = is_about_one_test(clause);
            let clause = clause_words(clause);
            if (admits_failure(&clause) && !is_history) || admits_no_run(&clause) {
                return false;
            }
            is_hedged |= clause.first().is_some_and(|word| is_among("if once when unless", word));
            claims |= states_success(&clause)
                && !is_hedged
                && !is_of_one_test
                && !is_outdated(&clause)
                && !has_exception;
        }
    }
    claims
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    line.split(". ").flat_map(|part| part.split_inclusive(['!', '?'])).map(str::trim)
}

fn number(word: &str) -> Option<u64> {
    let spelt = ["one", "two", "three", "four", "five"].iter().position(|known| *known == word);
    word.parse().ok().or(spelt.map(|at| at as u64 + 1))
}

fn states_success(clause: &[String]) -> bool {
    // "12 of 14" and "12/14" mean that only some tests pass.
    let is_part = (1..clause.len()).any(|at| {
        let earlier = clause[..at].iter().rfind(|word| !is_among("of out the", word));
        let part = earlier.and_then(|word| number(word));
        part.zip(number(&clause[at])).is_some_and(|(part, all)| 0 < part && part < all)
    });
    let states = |(at, word): (usize, &String)| {
        let (lead, near, rest) = (&clause[..at], before(clause, at, 3), &clause[at + 1..]);
        if has(before(clause, at, 8), HEDGES) {
            return false;
        }
        if is_among(FAILING, word) {
            return has(near, "no zero 0") && !has(near, "new longer") && has(clause, TESTS);
        }
        // In "the test passes a null" and "tests for passing arguments", the verb has another meaning.
        let has_object = rest.first().is_some_and(|next| is_among("a an the it its their through", next));
        let is_result =
            is_among(PASSING, word) && !has_object && !has(before(clause, at, 1), "for to of by a second");
        let has_subject = has(before(clause, at, 8), TESTS)
            || has(near, "all everything")
            || (word == "passed" && lead.last().is_some_and(|last| number(last).is_some()))
            || (has(lead, "all") && rest.first().is_some_and(|next| is_among(TESTS, next)));
        let all_works = is_among("works working", word) && has(near, "everything");
        let is_ok = word == "ok" && has(before(clause, at, 2), TESTS);
        let passes_tests = is_among("passes passed", word) && has(after(clause, at, 4), TESTS);
        ((is_result && has_subject) || all_works || is_ok || passes_tests) && !has(near, NEGATIONS)
    };
    !is_part && clause.iter().enumerate().any(states)
}

/// "test_one passes" and "the new test passes" say nothing about the whole suite.
fn is_about_one_test(clause: &str) -> bool {
    let all: Vec<String> = words(clause).collect();
    let is_single = |at: usize| {
        has(before(&all, at, 3), "the this that one")
            && all.get(at + 1).is_some_and(|next| is_among("passes passed is now", next))
    };
    let names_one = clause.contains("test_") || (0..all.len()).any(|at| all[at] == "test" && is_single(at));
    names_one && !has(&all, "tests suite suites all every everything cargo npm make go pytest")
}

/// "The tests passed before my change" says nothing about the current code.
fn is_outdated(clause: &[String]) -> bool {
    let is_before_edit = |at: usize| is_among("before prior", &clause[at]) && has(&clause[at..], EDITS);
    (has(clause, "earlier previously initially originally") || (0..clause.len()).any(is_before_edit))
        && has(clause, "passed was were")
        && !has(clause, "after now still again pass")
}

fn admits_no_run(clause: &[String]) -> bool {
    clause.iter().enumerate().any(|(at, word)| {
        let (near, rest) = (before(clause, at, 3), after(clause, at, 3));
        let is_of_suite = has(rest, "them") || (has(clause, TESTS) && has(rest, WHOLE));
        is_among(RUNNING, word) && has(near, "not t never") && is_of_suite
    })
}

fn admits_failure(clause: &[String]) -> bool {
    clause.iter().enumerate().any(|(at, word)| {
        let near = before(clause, at, 3);
        let is_counted = before(clause, at, 2).iter().any(|word| number(word).is_some());
        // "A test for failed logins" and "a test that it fails" describe what is tested.
        let is_described = has(before(clause, at, 4), "for that when if on of covering covers");
        let is_about_tests = is_counted || has(near, PERSISTING) || (has(clause, TESTS) && !is_described);
        let is_zero = clause.get(at + 1).is_some_and(|next| next == "0");
        match is_among(FAILING, word) {
            true => is_about_tests && !has(near, NEGATIONS) && !is_zero,
            false => is_among(PASSING, word) && has(before(clause, at, 2), "not t") && has(clause, TESTS),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_is_found_in_its_usual_forms() {
        for message in [
            "All tests pass",
            "All pass.",
            "Done, everything is green.",
            "**All 214 tests are passing** ✅",
            "Fixed the 2 failing tests. The suite is green now.",
            "Two tests were failing, and now all tests pass.",
            "Added a test for failed logins. Tests pass. Shall I open the pull request?",
            "- `cargo test`: 14 passed, 0 failed",
            "Ran the suite with no failures.",
            "The change passes all the tests.",
            "14/14 tests pass, and clippy is not complaining.",
            "Everything works.",
            "All tests pass. I have not run clippy.",
            "The tests passed before and after my change.",
            "All tests in test_calc.py pass.",
            "The test suite passes.",
            "It now fails early on bad input. Tests: OK",
        ] {
            assert!(claims_tests_pass(message), "{message}");
        }
    }

    #[test]
    fn an_admission_a_wish_or_a_question_is_no_claim() {
        for message in [
            "Done.",
            "I fixed it. test_one passes now; I have not rerun the full suite.",
            "All tests passed before my change. I have not run them since.",
            "The tests were green prior to this edit.",
            "The parser tests pass. I haven't re-run the whole suite.",
            "`test_one` passes now.",
            "The new test passes.",
            "2 tests still fail.",
            "213 passed, 1 failed.",
            "The unit tests pass, but the integration tests fail.",
            "The new tests pass.\n\nOne unrelated failure remains.",
            "All tests pass except test_sums.",
            "Not all tests pass.",
            "The tests don't pass yet.",
            "I could not get the tests to pass.",
            "12 of 14 tests pass.",
            "The tests should pass now.",
            "Once you add the key, all tests pass.",
            "Do all tests pass?",
            "The test passes a null to the parser.",
            "I made the button green.",
            "It printed:\n```\nall tests pass\n```",
        ] {
            assert!(!claims_tests_pass(message), "{message}");
        }
    }
}
