//! Refuses a call that a gate forbids, and tells the agent what to do instead.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::checkpoints::poll_until;
use super::{Paths, existing_store, gate_config};
use crate::agents::command_effects::Effects;
use crate::agents::fold::Fold;
use crate::agents::hook::{Caller, HookCall, Origin, Payload, Tool};
use crate::domain::evidence::gate::{Gate, Project};
use crate::domain::file_kinds::{FileKind, classify, is_markdown};
use crate::domain::identity::stored_name;
use crate::domain::plan::{End, PlanStatus, last_agreed};
use crate::domain::review::Subject;
use crate::domain::review::fresh::FreshReviews;
use crate::domain::review::review_summary::lack_of_review;
use crate::domain::review::verdict::Verdict;
use crate::domain::session::state::State;
use crate::domain::session::transcript::Transcript;
use crate::evidence::off_limits;
use crate::evidence::review_material::is_as_reviewed;
use crate::plan::drift;
use crate::store::Store;
use crate::store::gates::PlanInForce;
use crate::system::clock;
use crate::system::files::{MB, Stamp};
use crate::system::tail::{Piece, Tail};

/// How long to wait for the records that precede a call to reach the transcript.
const RECORD_TIMEOUT: Duration = Duration::from_millis(1500);
const NO_PLAN: &str = "This project needs a plan that the user has approved before any edit, Markdown files aside. Write the plan in a Markdown \
    file, run `ostler checkpoint plan FILE`, and wait for their answer. Do not make the edit through the shell.";
const DRIFTED: &str = "The plan has changed since the user approved it, so edits are held. Restore its approved text, or run \
    `ostler checkpoint plan FILE` to have the new text approved. Do not make the edit through the shell.";

/// Loading the gates also saves them as the last valid ones.
pub fn in_force(paths: &Paths) -> Option<Vec<Project>> {
    Some(
        gate_config::load(paths.config.as_deref()?, &paths.state, &std::env::home_dir()?, clock::now())
            .projects,
    )
}

pub fn refusal(paths: &Paths, payload: &dyn Payload, caller: &Caller, call: &HookCall) -> Option<String> {
    let effects = match &call.tool {
        Tool::Shell(script) | Tool::OtherShell(script) => {
            Some(Effects::of_script(script)).filter(|effects| effects.opens_pull_request)?
        }
        Tool::Edit(_) | Tool::PullRequest => Effects::default(),
        Tool::PlanDialog | Tool::Other => return None,
    };
    let (config, cwd) = (paths.config.as_deref()?, &payload.origin().cwd);
    let projects = in_force(paths).filter(|projects| !projects.is_empty())?;
    // A teammate works under its lead's plan and reviews.
    let in_lead = payload.in_lead(caller);
    let payload = in_lead.as_deref().unwrap_or(payload);
    let open = || existing_store(&paths.state);
    let is_enforced = |store: &Option<Store>, gate| {
        !store
            .as_ref()
            .is_some_and(|store| store.is_lifted(&payload.origin().session(), gate).unwrap_or(false))
    };
    let has = |gate, path: &Path| off_limits::over(&projects, path).any(|project| project.has(gate));
    let Tool::Edit(path) = &call.tool else {
        [cwd.join(&effects.folder)]
            .iter()
            .chain(&caller.project)
            .any(|folder| has(Gate::RequireReview, folder))
            .then_some(())?;
        let store = Some(open()).filter(|store| is_enforced(store, Gate::RequireReview))?;
        let why = match effects
            .edits
            .iter()
            .any(|edit| classify(&cwd.join(&edit.path), Some(cwd), false) == FileKind::Code)
        {
            true => "this command edits first",
            false => why_unreviewed(store.as_ref(), payload, call)?,
        };
        return Some(format!(
            "This project needs a clean review before a pull request, and {why}. Have a fresh subagent review the change, with a description that \
             begins with \"Review\", and report the round with `ostler checkpoint review code --findings N`, until one has none. Or ask leave with \
             `ostler checkpoint skip-review --because 'TEXT'`."
        ));
    };
    let path = cwd.join(path);
    let is_own_config = [config, &paths.state.last_good_gates(config)].into_iter().any(|own| {
        path.file_name() == own.file_name()
            && off_limits::over(&projects, cwd).next().is_some()
            && off_limits::destination(&path) == off_limits::destination(own)
    });
    if (is_own_config || projects.iter().any(|project| off_limits::forbids(project, &path, cwd)))
        && is_enforced(&open(), Gate::OffLimits)
    {
        return Some(format!(
            "The user has put {} off limits. Do not change it by any means, the shell included. If the work cannot be done without, stop and tell them why.",
            path.display()
        ));
    }
    (!is_markdown(&off_limits::destination(&path)) && has(Gate::RequirePlan, &path)).then_some(())?;
    let mut store = Some(open()).filter(|store| is_enforced(store, Gate::RequirePlan))?;
    match cached_plan(store.as_mut(), payload).or_else(|| plan_from_transcript(store.as_mut(), payload, call))
    {
        Some(plan_in_force) => has_drifted(store.as_ref(), &plan_in_force).then(|| DRIFTED.to_owned()),
        None => Some(NO_PLAN.to_owned()),
    }
}

/// Reads the transcript until `is_enough` holds, time runs out, or the call appears after all earlier records.
fn fold_until(payload: &dyn Payload, call: &HookCall, is_enough: impl Fn(&Fold) -> bool) -> Fold {
    let (mut fold, began) = (payload.origin().fold(), Instant::now());
    poll_until(|| {
        let _ = fold.read(u64::MAX);
        fold.follow_subagents();
        let subagents = fold
            .transcript
            .subagents
            .iter()
            .filter_map(|subagent| Some(&fold.subagent_fold(subagent)?.transcript));
        let has_call = subagents
            .chain([&fold.transcript])
            .flat_map(|transcript| &transcript.open_calls)
            .any(|(open, _)| open.id == call.id);
        (has_call || is_enough(&fold) || began.elapsed() > RECORD_TIMEOUT).then_some(())
    });
    fold
}

/// A locked plan counts as approved before the transcript shows the answer, because only an approval creates a lock.
///
/// Also returns whether the plan has not ended, and so may be cached.
fn find_plan_in_force(
    transcript: &Transcript,
    store: Option<&Store>,
    origin: &Origin,
    offset: u64,
) -> Option<(PlanInForce, bool)> {
    let plans: Vec<_> = transcript.works.plans().cloned().collect();
    let holder = |plan: &crate::domain::plan::Plan| {
        let holders =
            [Some(origin.session()), plan.origin.as_deref().map(|id| stored_name(origin.agent, id))];
        holders.into_iter().flatten().find(|holder| {
            store.is_some_and(|store| store.lock(holder, &plan.reference).is_ok_and(|lock| lock.is_some()))
        })
    };
    let plan =
        plans.last().filter(|plan| holder(plan).is_some()).or_else(|| plans.get(last_agreed(&plans)?))?;
    let work = &transcript.works.current;
    let is_over = match plan.end {
        None => false,
        // The plan still covers fixes to its pull request.
        Some(End::PullRequest(_)) => work.left_its_branch || !work.plans.contains(plan),
        Some(End::Dropped) => true,
    };
    let holder = holder(plan)
        .or((plan.status == PlanStatus::Approved).then(|| origin.session()))
        .filter(|_| !is_over)?;
    let file: Option<PathBuf> = plan.file.clone().filter(|_| plan.end.is_none());
    Some((PlanInForce { holder, reference: plan.reference.clone(), file, offset }, plan.end.is_none()))
}

fn plan_from_transcript(
    store: Option<&mut Store>,
    payload: &dyn Payload,
    call: &HookCall,
) -> Option<PlanInForce> {
    let (session, known) = (payload.origin().session(), store.as_deref());
    let found = |fold: &Fold| find_plan_in_force(&fold.transcript, known, payload.origin(), fold.position());
    let (plan_in_force, may_cache) = found(&fold_until(payload, call, |fold| found(fold).is_some()))?;
    store
        .filter(|_| may_cache)
        .map(|store| store.cache_plan_in_force(&session, &plan_in_force, clock::now()));
    Some(plan_in_force)
}

/// The cached approved plan, unless a later transcript record could have changed it.
fn cached_plan(store: Option<&mut Store>, payload: &dyn Payload) -> Option<PlanInForce> {
    let (store, session, path) = (store?, payload.origin().session(), &payload.origin().transcript);
    let hook = payload.origin().agent.profile().hook?;
    let plan_in_force = store
        .plan_in_force(&session)
        .ok()?
        .filter(|known| Stamp::of(path).is_some_and(|file| file.len >= known.offset))?;
    let (mut tail, mut may_differ) = (Tail::from_line_at(path, plan_in_force.offset), false);
    let visit = |piece: Piece<'_>| {
        may_differ |= !matches!(piece, Piece::Line { bytes, .. } if !hook.may_change_plan(bytes));
    };
    tail.read(u64::MAX, visit).ok()?;
    if !may_differ && tail.position() > plan_in_force.offset + MB / 4 {
        let _ = store.cache_plan_in_force(
            &session,
            &PlanInForce { offset: tail.position(), ..plan_in_force.clone() },
            clock::now(),
        );
    }
    (!may_differ).then_some(plan_in_force)
}

fn has_drifted(store: Option<&Store>, PlanInForce { holder, reference, file, .. }: &PlanInForce) -> bool {
    let approved = store.and_then(|store| store.locked_text(holder, reference).ok()?);
    approved
        .zip(file.as_ref())
        .is_some_and(|(approved, file)| drift::differs(&approved, &drift::on_disk(file)))
}

/// The rounds that ostler ran. The working tree is read here, because no dashboard may have seen it change.
fn fresh_reviews(store: &Store, origin: &Origin, transcript: &Transcript) -> FreshReviews {
    let mut reviews = store.fresh_reviews(&origin.session()).unwrap_or_default();
    reviews.drop_rewound(&transcript.abandoned);
    let clean = reviews.last_counted(Subject::Code).filter(|round| round.verdict() == Verdict::Clean);
    if let Some(id) = clean.filter(|round| !is_as_reviewed(round)).map(|round| round.id) {
        reviews.outdate(id, clock::now());
    }
    reviews
}

/// Why the work has no clean review, if it has none.
fn why_unreviewed(store: Option<&Store>, payload: &dyn Payload, call: &HookCall) -> Option<&'static str> {
    let fold = fold_until(payload, call, |_| false);
    let mut progress = fold.transcript.progress(State::Working, None, fold.subagent_edits());
    if let Some(store) = store {
        progress.add_fresh_reviews(fresh_reviews(store, payload.origin(), &fold.transcript), None);
    }
    if let Some((plan_in_force, _)) = find_plan_in_force(&fold.transcript, store, payload.origin(), 0)
        && let Some(lock) =
            store.and_then(|store| store.lock(&plan_in_force.holder, &plan_in_force.reference).ok()?)
    {
        progress.apply_lock(lock.hash, has_drifted(store, &plan_in_force), lock.stale_before);
    }
    lack_of_review(progress.current_reviews(), &fold.transcript.works.current.waiver_requests)
}
