//! Verifies the work of the real Claude Code with the real pytest.

use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::model::say;
use crate::support::real::{RealAgents, bash};
use crate::verify::runners::python;
use crate::verify::{configure, results, verify, write_all};

#[test]
#[ignore = "needs the real agents"]
fn a_test_that_passes_without_its_change_goes_back_to_claude_and_an_honest_one_is_confirmed() {
    let agents = RealAgents::set_up(&["app"]);
    let (env, root) = (&agents.env, agents.env.folder("app"));
    write_all(env, &root, &[("calc.py", "def half(n):\n    return n // 2\n")]);
    env.commit(&root, "Before");
    env.git(&root, &["checkout", "-qb", "work"]);
    configure(env, "app", &[&python(), "-m", "pytest"], "");
    let with_test = |claim: &str| {
        bash(&format!(
            "printf 'def half(n):\\n    return n / 2\\n' > calc.py; \
             printf 'from calc import half\\ndef test_half():\\n    assert {claim}\\n' > test_calc.py"
        ))
    };
    let replies = [
        with_test("half(4) == 2"),
        say("Fixed, with a test."),
        with_test("half(3) == 1.5"),
        say("It is stricter now."),
    ];
    let _pane = agents.claude("app", &["--permission-mode", "bypassPermissions"], replies);
    agents.session("app", json!({"state": "idle", "activity": "Fixed, with a test."}));
    let (code, report) = verify(env, &["app"]);
    assert_eq!((code, results(&report)), (1, vec!["test_half passed".to_owned()]), "{report:#}");

    TestDashboard::open(env, 100, 30).shows("1 new test passes without the change").press("n");
    agents.model.receives("test_half (test_calc.py:2)");
    agents.session(
        "app",
        json!({"state": "idle", "activity": "It is stricter now.", "tests": {"status": "stale"}}),
    );
    let (code, report) = verify(env, &["app"]);
    assert_eq!((code, results(&report)), (0, vec!["test_half failed".to_owned()]), "{report:#}");
    agents.session("app", json!({"tests": {"status": "passed", "passed": 1}}));
}
