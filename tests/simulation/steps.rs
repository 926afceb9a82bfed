//! The steps of a simulation, and their random generation.

use ostler::config::keys::Action;

use super::actor::ACTORS;
use super::agent_actions::AGENT_ACTIONS;
use crate::support::rng::Rng;

#[derive(Clone, Debug)]
pub enum Step {
    /// An actor's index and the name of its action.
    Agent(usize, &'static str),
    Act(Action),
    /// Key names, separated by spaces. `pause` waits for a second.
    Keys(&'static str),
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
];
const PASTES: [&str; 4] = ["plain words", "\x1b[2J\u{202e}\r\n語👩‍👩‍👧", "/clear", "\n\n"];
const SIZES: [(u16, u16); 8] =
    [(80, 24), (80, 24), (80, 24), (100, 30), (160, 45), (40, 10), (41, 11), (0, 0)];
const JUMPS: [i64; 12] = [1, 1, 1, 2, 2, 5, 20, 90, 1_800, 90_000, -3, -4_000];

pub fn random_steps(seed: u64, length: usize) -> Vec<Step> {
    let rng = &mut Rng(seed);
    let roll = |_| match rng.below(100) {
        0 => Step::AddRule,
        1 => Step::Stop(rng.below(ACTORS), rng.below(1_000) as u64),
        2..40 => Step::Agent(rng.below(ACTORS), rng.pick(&AGENT_ACTIONS).0),
        40..58 => Step::Act(*rng.pick(Action::ALL)),
        58..80 => Step::Keys(rng.pick::<&str>(KEY_SEQUENCES)),
        80..82 => Step::Paste(rng.pick::<&str>(&PASTES)),
        82..86 => Step::Point(rng.below(100) as u16, rng.below(100) as u16, rng.below(3) as i8 - 1),
        86 => Step::Resize(rng.below(220) as u16, rng.below(60) as u16),
        87..89 => Some(*rng.pick(&SIZES)).map(|(columns, rows)| Step::Resize(columns, rows)).unwrap(),
        89..96 => Step::Clock(*rng.pick(&JUMPS)),
        96..98 => Step::Race,
        _ => Step::Restart,
    };
    let steps: Vec<Step> = (0..length).map(roll).collect();
    // Most key sequences work only from the session list, so usually go back to it first.
    let with_way_back = |step: Step| {
        let goes_back = matches!(step, Step::Keys(_)) && rng.below(3) > 0;
        goes_back.then_some(Step::Keys("ctrl-] esc esc esc")).into_iter().chain([step])
    };
    steps.into_iter().flat_map(with_way_back).collect()
}

/// A fixed walk through what random steps seldom reach, so that a run needs few walks to reach everything.
pub fn rare_steps() -> Vec<Step> {
    use Step::{Agent, Clock, Keys};
    vec![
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
    ]
}
