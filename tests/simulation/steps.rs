//! The steps of a simulation, and their random generation.

use ostler::config::keys::Action;

use super::actor::FIRST_ON_HOST;
use super::agent_actions::AGENT_ACTIONS;
use super::host::Network;
use super::pull_request::PULL_CHANGES;
use crate::support::rng::Rng;

#[derive(Clone, Debug)]
pub enum Step {
    /// An actor's index and the name of its action.
    Agent(usize, &'static str),
    Act(Action),
    /// Key names, separated by spaces. `pause` waits for a second.
    Keys(&'static str),
    /// Presses keys that lead back to the session list, until one changes nothing.
    ToList,
    Paste(&'static str),
    /// A mouse event: column and row in percent of the screen, then -1 to scroll up, 0 to click or 1 to scroll down.
    Point(u16, u16, i8),
    Resize(u16, u16),
    /// Moves the clock by this many seconds.
    Clock(i64),
    /// Repeats the last answer, as a second dashboard would if it had not yet seen that answer.
    Race,
    /// `ostler stop` on an actor whose registry entry names a new process. The seed decides if the entry proves it.
    Stop(usize, u64),
    /// An agent writes to the global instructions.
    AddRule,
    Restart,
    /// The user queues a message for this actor.
    Queue(usize),
    /// The name of a change to the pull request.
    Pull(&'static str),
    /// Adds a host to the config, and starts the dashboard again.
    AddHost,
    Link(Network),
}

/// Key sequences, because random single keys seldom get far into the interface.
const KEY_SEQUENCES: &[&str] = &[
    "tab y",
    "tab y y",
    "tab y pause y",
    "tab y pause y pause y pause y",
    "tab enter G y pause y",
    "tab 1 1 y pause y",
    "tab n N o enter",
    "tab a enter",
    "tab a O k enter",
    "tab 1",
    "tab r Y e s enter",
    "r D r a f t esc",
    "tab x",
    "tab z",
    "G I",
    "G Q G o enter Q 2 3",
    "G * g * z esc",
    "B H i esc",
    "G v",
    "tab enter c W h y enter",
    "tab enter j c H m enter C",
    "tab enter / t enter ctrl-n t enter",
    "G l",
    "G h h h h b",
    "p esc x / a enter",
    "G h h ] ] [",
    "G # M esc",
    "s enter j R l",
    "s",
    "i enter o space s t enter t",
    "i enter space m enter t y",
    "i enter d y u",
    "i e w o r d ctrl-s esc",
    "i e down down n e w",
    "i c esc j j c w o",
    "i A esc p esc a a n",
    "i G x y",
    "i G r a enter y u U",
    "i G d y u",
    "i G f enter esc esc",
    "i R enter y",
    "i = l y I y",
    "i + a tab 1 1 enter",
    "i tab j tab P enter y",
    ": s o r t enter",
    "T down esc",
    "G Z enter . - O",
    "G enter e Y / e enter ctrl-n ctrl-p P",
    "G h h enter } m { D D",
    "G h h ] | |",
    "? / y esc",
    "G ctrl-o a ctrl-]",
    "u",
    "W j enter esc ctrl-w",
    "w",
    "!",
    "N enter G o enter",
    "N tab enter tab a tab right tab tab right tab space enter b enter",
    "G = x enter",
    "U enter",
    "V esc J K esc",
    "ctrl-x f5 é 7 backspace",
    "G L P F j F j F",
    "G M 2",
    "M",
    "2",
    "@ enter 3",
    "Q 2 4",
];
const PASTES: [&str; 4] = ["plain words", "\x1b[2J\u{202e}\r\n語👩‍👩‍👧", "/clear", "\n\n"];
const SIZES: [(u16, u16); 8] =
    [(80, 24), (80, 24), (80, 24), (100, 30), (160, 45), (40, 10), (41, 11), (0, 0)];
const LINK_CHANGES: [Network; 10] = {
    use Network::*;
    [FreezesToHost, FreezesToClient, Freezes, Drops, Drops, GoesDown, Recovers, Recovers, Recovers, Recovers]
};
const JUMPS: [i64; 13] = [1, 1, 1, 2, 2, 5, 9, 20, 90, 1_800, 90_000, -3, -4_000];

/// Walks with an even seed have a host.
pub fn random_steps(seed: u64, length: usize) -> Vec<Step> {
    let (rng, has_host) = (&mut Rng(seed), seed.is_multiple_of(2));
    let actors = if has_host { [2, FIRST_ON_HOST, FIRST_ON_HOST + 1] } else { [0, 1, 2] };
    let mut steps = Vec::from_iter(has_host.then_some(Step::AddHost));
    while steps.len() < length {
        let step = match rng.below(if has_host { 113 } else { 107 }) {
            0 => Step::AddRule,
            1 => Step::Stop(*rng.pick(&actors), rng.below(1_000) as u64),
            2..40 => Step::Agent(*rng.pick(&actors), rng.pick(&AGENT_ACTIONS).0),
            40..58 => Step::Act(*rng.pick(Action::ALL)),
            58..80 => Step::Keys(rng.pick::<&str>(KEY_SEQUENCES)),
            80..82 => Step::Paste(rng.pick::<&str>(&PASTES)),
            82..86 => Step::Point(rng.below(100) as u16, rng.below(100) as u16, rng.below(3) as i8 - 1),
            86 => Step::Resize(rng.below(220) as u16, rng.below(60) as u16),
            87..89 => Some(*rng.pick(&SIZES)).map(|(columns, rows)| Step::Resize(columns, rows)).unwrap(),
            89..96 => Step::Clock(*rng.pick(&JUMPS)),
            96..98 => Step::Race,
            98..100 => Step::Restart,
            100..103 => Step::Queue(*rng.pick(&actors)),
            103..106 => Step::Pull(rng.pick(&PULL_CHANGES).0),
            // Part of a fixed walk, with gaps, gets to the same rare states by other ways.
            106 => {
                let walk = rng.pick(&RARE_WALKS);
                let part = walk.iter().skip(rng.below(walk.len())).take(12);
                steps.push(Step::ToList);
                steps.extend(part.filter(|step| !matches!(step, Step::AddHost) && rng.below(6) > 0).cloned());
                continue;
            }
            _ => Step::Link(*rng.pick(&LINK_CHANGES)),
        };
        // Most key sequences work only from the session list, so usually go back to it first.
        steps.extend((matches!(step, Step::Keys(_)) && rng.below(3) > 0).then_some(Step::ToList));
        steps.push(step);
    }
    steps
}

/// Fixed walks through what random steps seldom reach, so that a run needs few walks to reach everything.
pub const RARE_WALKS: [&[Step]; 6] = {
    use Network::*;
    use Step::{AddHost, Agent, Clock, Keys, Link, Pull, Queue, Race, Restart};
    const FAR: usize = FIRST_ON_HOST;
    const ALLOW: Step = Keys("esc tab pause y");
    [
        &[
            Keys("d"),
            Keys("i E esc"),
            Agent(0, "is prompted to plan"),
            Agent(0, "proposes a plan"),
            Keys("esc esc tab enter c W h y enter E"),
            Agent(0, "is refused in the terminal"),
            Keys("C esc esc G C"),
            Agent(1, "asks to run"),
            Clock(90_000),
            Keys("w esc"),
        ],
        &[
            Agent(1, "has Codex beside it"),
            Keys("i w esc esc"),
            Agent(2, "puts a plan"),
            Agent(2, "is allowed in the terminal"),
            Agent(2, "edits"),
            Agent(2, "changes its plan"),
            Agent(2, "finishes"),
            Clock(70),
            Keys("esc G < < > > h h enter } m { } ] ] ] [ [ ["),
            Keys("esc G h pause L"),
            Agent(2, "leaves a note"),
            Keys("esc esc G f F esc # esc"),
            Agent(2, "keeps its books"),
            Agent(2, "compacts"),
            Agent(2, "fails"),
            Agent(1, "asks to run"),
            ALLOW,
        ],
        &[
            Agent(1, "finishes"),
            Agent(2, "is prompted"),
            Queue(2),
            Queue(2),
            Clock(5),
            Agent(2, "finishes"),
            Clock(5),
            Restart,
            Clock(20),
            Agent(2, "finishes"),
            Clock(5),
            Clock(20),
        ],
        &[
            Agent(2, "finishes"),
            Pull("fails its checks"),
            Keys("esc tab pause y pause y"),
            Pull("passes its checks"),
            Keys("esc M"),
            Pull("gets a commit"),
            Pull("passes its checks"),
            Keys("pause 2"),
            Keys("esc M"),
            Pull("fails its checks"),
            Keys("pause 2"),
            Pull("passes its checks"),
            Keys("esc M"),
            Pull("conflicts"),
            Keys("pause 2"),
            Pull("gets a commit"),
            Keys("esc M pause 2"),
        ],
        &[
            Agent(2, "opens a dialog"),
            Agent(0, "proposes a plan"),
            Pull("conflicts"),
            Restart,
            Keys("tab y"),
            Agent(2, "is forked"),
            Race,
        ],
        &[
            AddHost,
            Agent(FAR, "asks to run"),
            Link(FreezesToHost),
            ALLOW,
            Clock(20),
            Link(Recovers),
            Link(FreezesToHost),
            ALLOW,
            Link(Drops),
            Clock(2),
            Clock(1),
            Link(Recovers),
            Clock(20),
            Agent(FAR, "asks to run"),
            Link(Freezes),
            ALLOW,
            Clock(20),
            Clock(20),
            Link(Recovers),
            Link(FreezesToClient),
            ALLOW,
            Link(Drops),
            Clock(2),
            Clock(1),
            Agent(FAR, "asks what to do"),
            Link(Freezes),
            Keys("esc tab r D r a f t esc"),
            Link(Drops),
            Restart,
            Keys("@ esc"),
        ],
    ]
};
