//! Tests of how a review's words are read, and of which words ask for a review.

use ostler::domain::review::assessment::Assessment;
use ostler::domain::review::requests::{answers_comments, asked_in, names_a_review};
use ostler::domain::review::verdict::Verdict;
use proptest::prelude::*;
use proptest::sample::select;

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let read = cases.iter().map(|(report, wanted)| (report, wanted, Assessment::of(report).describe()));
    let wrong: Vec<_> = read.filter(|(_, wanted, found)| *wanted != found).collect();
    assert!(wrong.is_empty(), "report, wanted, found: {wrong:#?}");
}

#[test]
fn a_list_of_findings_is_counted_without_a_verdict_line() {
    check(&[
        ("1. Medium: the lock is dropped early.\n2. Low: a stale comment.", "2 findings"),
        ("- [P1] Close the socket — net.rs:9\n  It leaks.\n- [P3] Rename `x`", "2 findings"),
        ("Findings\n\n1. The key is logged.\n   - on every retry\n2. No test covers it.", "2 findings"),
        ("## Strengths\n- Small\n- Tested\n## Issues\n- A race\n## Summary\n- One race", "1 finding"),
        (
            "## Issues\n### 1. A race\n**Problem:**\n- two writers\n**Fix:**\n- lock\n### 2. A leak\nText.",
            "2 findings",
        ),
        (
            "### Issues\n**1. A race**\n- detail\n**2. A leak** in `open`\n**Recommendations:**\n1. Lock",
            "2 findings",
        ),
        (
            "### Issue 1: The port is fixed\nText.\n### Issue 2: No timeout\nText.\n### The rest\n- fine",
            "2 findings",
        ),
        (
            "### Critical: None\n### Important (should fix)\n1. A race\n### Minor\n1. A name\n2. A typo",
            "3 findings",
        ),
        ("## Findings\n| Where | Severity |\n|---|---|\n| a.rs | High |\n| b.rs | Low |", "2 findings"),
        ("Three issues, all in the parser.", "3 findings"),
        ("## Important\n### The key is logged\nOn each retry it is printed.", "1 finding"),
        ("## Issues\nI did not find any.\n## Summary\nText.", "no verdict"),
        ("Verdict: approve\n## Previous findings\n### Critical\n1. A race, now locked", "clean"),
        (
            "Verdict: approve\n## Previous findings\n1. A race\n### New critical issues\n1. A leak",
            "1 finding",
        ),
        ("### Suggestions\n- Inline the helper.", "1 minor finding"),
        ("**Verdict: approve with nits**\n\n### Issues\n1. A typo\n2. A long line", "2 minor findings"),
        (
            r#"{"findings": [{"title": "[P2] A race"}], "overall_correctness": "patch is correct"}"#,
            "1 finding",
        ),
        ("## High-level design\n1. A parser\n2. A cache\n## Important notes\n- It is new", "no verdict"),
        ("## Issues fixed\n1. The race\n## What changed\n- a.rs", "no verdict"),
        ("```\n## Issues\n1. An example\n```", "no verdict"),
    ]);
}

#[test]
fn the_forms_of_common_workflows_are_read() {
    let superpowers = |important: &str, verdict: &str| {
        format!(
            "### Strengths\n- Clear\n### Issues\n#### Critical (Must Fix)\nNone.\n#### Important (Should Fix)\n{important}\n### Assessment\n{verdict}"
        )
    };
    check(&[
        (&superpowers("1. **No timeout**\n   - File: a.rs:3", "**Ready to merge?** With fixes"), "1 finding"),
        (&superpowers("- None", "**Ready to merge?** Yes"), "clean"),
        (&superpowers("1. **No timeout**", "**Task quality:** Approved"), "1 finding"),
        ("✅ Spec compliant. Each requirement has its code.", "~clean"),
        ("❌ Issues found: the flag is not parsed.", "findings"),
        (
            "### Finding Verdicts\n- **No timeout** — ADDRESSED\n### Verdict\n**Fix round:** All findings addressed, no new breakage",
            "~clean",
        ),
        ("### Verdict\n**Fix round:** Findings remain open — the timeout", "findings"),
        ("## VERIFICATION PASSED\n\n**Plans verified:** 2", "~clean"),
        (
            "## ISSUES FOUND\n\n### Blockers (must fix)\n**1. [coverage] No task for logout**\n- Plan: 02",
            "1 finding",
        ),
        ("## Verification Complete\n\n**Status:** passed\n**Score:** 4/4", "~clean"),
        ("## Verification Complete\n\n**Status:** gaps_found\n**Score:** 3/4", "findings"),
        ("## Verification Complete\n\n**Status:** human_needed", "no verdict"),
        ("No reuse issues found. The helper is new.", "~clean"),
        (r#"{"findings": [], "overall_correctness": "patch is correct"}"#, "~clean"),
        (r#"{"findings": [], "overall_correctness": "patch is incorrect"}"#, "findings"),
    ]);
}

#[test]
fn words_that_only_sound_clean_are_not() {
    for report in [
        "No critical issues found.",
        "No issues in the parser. The lexer loops on empty input.",
        "I found no actionable issues, but I could not open the migration.",
        "Looks good, once the key is rotated.",
        "Looks good at first sight.\n\nThe loop never ends on an empty list.",
        "No findings.\n\n1. High: the token is logged.",
        "The loop never ends.\n\n## Tests\nStatus: passed",
        "Ready to merge? Not yet.",
        "Overall: not ready to merge",
    ] {
        assert_ne!(Assessment::of(report).verdict(), Verdict::Clean, "{report}");
    }
}

const LINES: [&str; 16] = [
    "Verdict: approve",
    "Verdict: approve with nits",
    "Verdict: reject",
    "No findings.",
    "I found no actionable issues.",
    "Looks good.",
    "✅ Spec compliant",
    "## VERIFICATION PASSED",
    "## Strengths",
    "## Issues",
    "### Minor",
    "**Suggestions:**",
    "**2. A title**",
    "1. An item",
    "- None",
    "Some prose.",
];

proptest! {
    #![proptest_config(crate::support::seeded(500))]

    #[test]
    fn only_a_stated_verdict_is_clean_outright(lines in prop::collection::vec(select(&LINES[..]), 0..8)) {
        let report = lines.join("\n");
        let is_outright = Assessment::of(&report) == Assessment::Clean { is_inferred: false };
        prop_assert!(!is_outright || Verdict::stated_in(&report) == Verdict::Clean);
    }

    #[test]
    fn a_report_with_a_critical_finding_is_never_clean(
        before in prop::collection::vec(select(&LINES[..]), 0..6),
        after in prop::collection::vec(select(&LINES[..]), 0..6),
    ) {
        let report = [before, vec!["## Critical", "1. The key is logged."], after].concat().join("\n");
        prop_assert_eq!(Assessment::of(&report).verdict(), Verdict::Findings);
    }
}

#[test]
fn reviews_are_told_from_work_about_one() {
    for name in [
        "Security review",
        "superpowers:code-reviewer",
        "plan_review",
        "Re-review the fix",
        "Review and fix",
        "Post-fix review",
        "Bug fix code review",
        "gsd-plan-checker",
    ] {
        assert!(names_a_review(name), "{name}");
    }
    for name in [
        "Fix review findings",
        "superpowers:receiving-code-review",
        "Build the preview pane",
        "Explore",
        "Explore the review queue",
        "pr-review-comments",
    ] {
        assert!(!names_a_review(name), "{name}");
    }
    assert!(answers_comments("# PR review\n\nHow to reply to open threads with `gh`."));
    assert!(!answers_comments("# PR review\n\nRead the diff, and post comments on what is wrong."));
}

#[test]
fn a_prompt_asks_for_a_review_only_of_a_plan_or_code() {
    for prompt in [
        "Could you review what is on this branch?",
        "That was the last step. Now do a thorough review of the diff.",
        "review src/lock.rs",
        "Take a critical look at the plan",
        "/simplify",
    ] {
        assert!(asked_in(prompt).is_some(), "{prompt}");
    }
    for prompt in [
        "Review the comments on PR 7",
        "Answer the reviewer's feedback, then review it with me",
        "The review found a race. Fix it.",
        "Review is failing on this branch",
        "Review the logs of the last deploy",
        "Mark the PR ready for review",
        "Why does this print:\n```\nreview the code\n```",
    ] {
        assert_eq!(asked_in(prompt), None, "{prompt}");
    }
}

#[test]
fn an_approval_does_not_hide_the_rest_of_the_report() {
    check(&[
        (
            "No findings.\n\nHowever, the migration drops the users table. This must be fixed before merge.",
            "findings",
        ),
        (
            "No issues found (style only).\n\n## Bugs\n1. SQL injection in login()\n2. Token is logged\n\nDo not merge.",
            "2 findings",
        ),
        ("Approved.\n\n- [P2] Retry loop never ends on 500\n- [P2] File handle leaks", "2 minor findings"),
        ("Verdict: approve\n\nHowever, it drops the table.", "no verdict"),
        ("No findings. I could not read the diff, so nothing was reviewed.", "no verdict"),
        ("I was unable to open the files.\n\nVerdict: approve", "no verdict"),
        ("It looked racy, but the lock covers it.\n\nVerdict: approve", "clean"),
        ("Verdict: approve\n\nNothing must be fixed.", "no verdict"),
    ]);
}

#[test]
fn critical_findings_are_seen_in_any_layout() {
    for (body, wanted) in [
        ("## Critical\n  1. SQL injection in login()\n     - in the name\n  2. Token logged", "2 findings"),
        (
            "## Critical\n- No tests: the bug fix is unverified\n- None of the inputs are escaped, so SQL injection is possible",
            "2 findings",
        ),
        ("## Critical\n- Nothing checks the length\n- No regression test covers it", "2 findings"),
        ("| Severity | Issue |\n|---|---|\n| Critical | SQL injection |", "1 finding"),
        ("| Severity | Count |\n|---|---|\n| Critical | 0 |\n| High | None |", "clean"),
        ("## Critical\n- None found.\n- No security issues in this change\n- N/A", "clean"),
    ] {
        check(&[(&format!("Verdict: approve\n\n{body}"), wanted)]);
    }
}

#[test]
fn only_the_reviewers_own_unanimous_and_unconditional_verdict_is_clean() {
    let sections = |first| {
        format!("### Security\nVerdict: {first}\nSQL injection in login().\n### Style\nVerdict: PASS")
    };
    check(&[
        (&sections("FAILED"), "findings"),
        (&sections("Changes required"), "findings"),
        (&sections("block"), "findings"),
        (&sections("worrying"), "no verdict"),
        ("Verdict: approve\nReady to merge? No", "findings"),
        ("## Verdict\nVerdict: approve", "clean"),
        ("Ready to merge? Yes, as soon as the SQL injection is fixed.", "no verdict"),
        ("The previous round said:\n\n\"Verdict: approve\"\n\nThat was wrong. Do not merge.", "findings"),
        ("The previous round said:\n\nVerdict: approve\n\nI disagree.", "no verdict"),
    ]);
}
