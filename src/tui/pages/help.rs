//! The Help page: the keys, and a legend of the symbols.

use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::plan::progress::StepStatus;
use crate::domain::session::state::{State, Wait};
use crate::text::width::width;
use crate::tui::app::App;
use crate::tui::widgets::{Row, meter, symbols};

const LEAD: usize = 12;
const COLUMN: usize = 72;

pub fn rows(app: &App, cells: usize) -> Vec<Row> {
    if cells < 2 * COLUMN {
        return [keys(app, cells), vec![Row::default()], legend(cells)].concat();
    }
    Row::columns(&[(keys(app, COLUMN), COLUMN), (legend(COLUMN), COLUMN)], &Row::blank(2))
}

fn keys(app: &App, cells: usize) -> Vec<Row> {
    let topic = |(topic, actions): &(&str, &[Action])| {
        let labels =
            |action: &Action| app.keymap.keys(*action).map(|key| key.label()).collect::<Vec<_>>().join(" ");
        let own = actions.iter().filter(|action| action.screen().overlaps(app.screen()));
        let bound: Vec<_> =
            own.map(|action| (labels(action), action.help())).filter(|(keys, _)| !keys.is_empty()).collect();
        let column = (bound.iter().map(|(keys, _)| width(keys)).max()? + 2).max(LEAD).min(cells / 2);
        let rows = bound.into_iter().flat_map(|(keys, help)| {
            Row::of(help, Role::Base).hanging(&Row::default().cell(keys, column, Role::Key), cells)
        });
        let heading = Row::of(format!("KEYS: {}", topic.to_uppercase()), Role::Muted);
        Some([heading].into_iter().chain(rows).collect())
    };
    Action::TOPICS.iter().filter_map(topic).collect::<Vec<Vec<Row>>>().join(&Row::default())
}

fn legend(cells: usize) -> Vec<Row> {
    let entry = |mark: Row, meaning: &str| Row::of(meaning, Role::Base).hanging(&mark.fitted(LEAD), cells);
    let state = |(state, meaning): (State, &str)| {
        let (mark, role) = symbols::state(state);
        entry(Row::of(format!("{mark} {}", state.name()), role), meaning)
    };
    let step = |(standing, meaning): (StepStatus, &str)| {
        let (mark, role) = symbols::step(standing);
        entry(Row::of(mark, role), meaning)
    };
    let heading = |text| vec![Row::default(), Row::of(text, Role::Muted)];
    let states = [
        (State::Working, "The agent, a subagent or a background command is busy"),
        (State::Waiting(Wait::Permission), "Blocked on you; the row says for what"),
        (State::Idle { asks: true }, "The agent's turn ended with a question"),
        (State::Idle { asks: false }, "The agent's turn is over"),
        (State::Failed, "The agent's turn ended with an error"),
        (State::Unknown, "The agent's files do not say"),
    ];
    let steps = [
        (StepStatus::Done, "Done"),
        (StepStatus::Active, "In progress"),
        (StepStatus::Waiting, "Waiting for you"),
        (StepStatus::Skipped, "Skipped"),
        (StepStatus::Ahead, "Not started"),
    ];
    [
        vec![Row::of("STATES", Role::Muted)],
        states.map(state).concat(),
        heading("CHECKPOINTS"),
        Row::of("Plan, its review, approval, implement, code review, pull request", Role::Base)
            .wrapped(cells),
        steps.map(step).concat(),
        heading("CONTEXT"),
        entry(
            meter::bar(0.4, Some(0.83), 10, Role::Meter),
            "How full the context is; the agent compacts at the tick",
        ),
        entry(Row::of("~", Role::Base), "The size of the context window is a guess"),
        entry(Row::of("!", Role::Attention), "A compaction is near"),
        heading("INSTRUCTIONS"),
        entry(Row::of("!", Role::Attention), "The file has a warning"),
        entry(Row::of("+", Role::Accent), "The file has changed since you last looked"),
        entry(Row::of("*", Role::Accent), "You have unsaved text for the file"),
    ]
    .concat()
}
