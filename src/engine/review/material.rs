//! Collects what a reviewer is given, and ties its findings to lines and passages.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Error, Result, ensure};
use itertools::Itertools;

use crate::domain::Time;
use crate::domain::identity::{Home, digest};
use crate::domain::plan::PlanSource;
use crate::domain::review::Subject;
use crate::domain::review::fresh::Basis;
use crate::domain::review::fresh::finding::Finding;
use crate::domain::review::fresh::prompt::{LIMIT, Prompt};
use crate::domain::review::waiver::WaiverRequest;
use crate::domain::session::Session;
use crate::engine::Context;
use crate::engine::evidence::{approved_plan, working_folder};
use crate::engine::instructions::loading;
use crate::engine::sessions::detail;
use crate::engine::sessions::reader::Reader;
use crate::evidence::changed_files::{Changes, Since};
use crate::evidence::review_material::{TreeListing, numbered_diff};
use crate::instructions::stack::{Layer, LayerScope};
use crate::protocol::instructions::StackKey;
use crate::system::files::{self, Stamp};
use crate::text::checkboxes;
use crate::text::markdown::lossless_blocks;

/// Where the session's latest plan is. It differs whenever the plan's text may.
#[derive(PartialEq)]
pub struct PlanVersion(PlanSource, Option<Stamp>);

impl PlanVersion {
    /// A plan's file is preferred to its record, because the agent reads the file again on approval.
    pub fn latest(reader: &Reader) -> Option<Self> {
        let work = &reader.fold().transcript.works.current;
        let source = match (&work.draft, work.plans.last()) {
            (Some(draft), plan) if draft.fresh || plan.is_none() => PlanSource::File(draft.path.clone()),
            (_, plan) => {
                plan?.file.clone().filter(|file| file.exists()).map_or(plan?.source.clone(), PlanSource::File)
            }
        };
        let version = Self(source, None);
        let stamp = version.file().and_then(Stamp::of);
        Some(Self(version.0, stamp))
    }

    fn file(&self) -> Option<&Path> {
        if let PlanSource::File(path) | PlanSource::Checkpoint(path) = &self.0 { Some(path) } else { None }
    }

    pub fn text(&self, reader: &Reader) -> Result<String> {
        match &self.0 {
            PlanSource::Record(offset) => detail::in_record(reader, *offset).map_err(Error::msg),
            PlanSource::File(path) | PlanSource::Checkpoint(path) => {
                files::read_text(path).with_context(|| format!("cannot read the plan {}", path.display()))
            }
        }
    }
}

/// Ticked boxes do not make another plan.
pub fn plan_digest(text: &str) -> String {
    digest(checkboxes::normalized(text).trim())
}

enum Source {
    Plan { text: String, file: Option<PathBuf> },
    Code { session_began: Option<Time>, approved_plan: Option<String> },
}

/// What a step knows of the material. The rest takes git or a walk of folders, so a job reads it.
pub struct Inputs {
    pub basis: Basis,
    source: Source,
    author: Home,
    rulings: Vec<String>,
}

pub struct Material {
    /// The digest of the plan or the working tree.
    pub content: String,
    /// `None` for a plan outside any repository.
    pub tree: Option<TreeListing>,
    pub text: String,
    pub prompt: String,
}

impl Inputs {
    pub(super) fn of(cx: &Context, session: &Session, of: Subject) -> Result<Self> {
        let progress = session.progress.as_ref().context("the session's transcript is still being read")?;
        let reader = cx.reader(&session.key).context("the session has done nothing to review yet")?;
        let (transcript, plan) = (&reader.fold().transcript, progress.agreed_plan());
        let started = session.place.cwd.clone().context("the session's folder is not known")?;
        let source = match of {
            Subject::Plan => {
                let version = PlanVersion::latest(reader).context("the session has no plan to review")?;
                Source::Plan { text: version.text(reader)?, file: version.file().map(Path::to_owned) }
            }
            Subject::Code => Source::Code {
                session_began: transcript.activity.began,
                approved_plan: approved_plan(cx, session, Some(reader)),
            },
        };
        let basis = Basis {
            folder: working_folder(started, transcript.cwd.clone()),
            work: progress.first_plan,
            offset: reader.fold().position(),
            plan: plan.map(|plan| plan.reference.clone()),
            plan_file: plan.and_then(|plan| plan.file.clone()),
        };
        let rulings = progress.rulings.iter().filter_map(WaiverRequest::principle).collect();
        Ok(Self { basis, source, author: session.key.home.clone(), rulings })
    }

    pub(super) fn read(&self, cx: &Context) -> Result<Material> {
        // The tree is listed before the diff is read, so that no edit between the two goes unnoticed.
        let tree = TreeListing::read(&self.basis.folder);
        let (of, content, tree, text, changed, approved_plan) = match &self.source {
            Source::Plan { text, .. } => {
                ensure!(!text.trim().is_empty(), "the plan is empty");
                let numbered =
                    (1..).zip(text.lines()).map(|(number, line)| format!("{number:>4} {line}")).join("\n");
                (Subject::Plan, plan_digest(text), tree.ok(), numbered, Vec::new(), None)
            }
            Source::Code { session_began, approved_plan } => {
                let tree = tree?;
                let changes = Changes::read(&self.basis.folder, &Since::Branching(*session_began))?;
                let changed = changes.files.iter().map(|file| changes.root.join(&file.path)).collect();
                let (content, text) = (tree.digest(&self.basis), numbered_diff(&changes)?);
                (Subject::Code, content, Some(tree), text, changed, approved_plan.as_deref())
            }
        };
        let instructions = &self.instructions(cx, &changed);
        let prompt =
            Prompt { of, instructions, approved_plan, rulings: &self.rulings, material: &text }.text();
        ensure!(
            prompt.len() <= LIMIT,
            "the {} and the instruction files are over the {} KB that one reviewer can read",
            of.name(),
            LIMIT / 1000
        );
        Ok(Material { content, tree, text, prompt })
    }

    /// The author's instruction files that bear on the `changed` files. Its memory is left out, as it tells of the work.
    fn instructions(&self, cx: &Context, changed: &[PathBuf]) -> Vec<(String, String)> {
        let key = StackKey { home: self.author.clone(), folder: self.basis.folder.clone() };
        let (stack, _) = loading::load(cx, &key, None, true);
        let applies = |layer: &&Layer| {
            let is_above_change = |folder: &Path| changed.iter().any(|path| path.starts_with(folder));
            layer.scope != LayerScope::Memory
                && !layer.load.is_shadowed()
                && (layer.is_rule
                    || stack.at_start().any(|first| std::ptr::eq(first, *layer))
                    || layer.source.path.parent().is_some_and(is_above_change))
        };
        let entry = |layer: &Layer| {
            let when = layer.load.reason().map(|reason| format!(" ({reason})")).unwrap_or_default();
            (format!("{}{when}", layer.source.path.display()), layer.source.content().to_owned())
        };
        stack.files.iter().filter(applies).map(entry).filter(|(_, text)| !text.trim().is_empty()).collect()
    }

    /// Makes the finding's path relative, and quotes what it points at.
    pub fn locate(&self, finding: &mut Finding, root: &Path) {
        let relative = |path: &Path| -> PathBuf {
            path.strip_prefix(root)
                .unwrap_or(path)
                .components()
                .filter(|part| *part != Component::CurDir)
                .collect()
        };
        if let Source::Plan { text, file } = &self.source {
            finding.path = file.as_deref().map(relative);
            let line = finding.line.filter(|line| *line <= text.lines().count());
            finding.block = line
                .and_then(|line| lossless_blocks(&text.lines().take(line).join("\n")).len().checked_sub(1));
            finding.quote = finding.block.and_then(|block| Some(lossless_blocks(text).get(block)?.text()));
            return;
        }
        finding.path = finding.path.as_deref().map(relative);
        // A reviewer can name any path, and the quote goes to the author, so only the repository's files are read.
        let file = finding.path.as_ref().and_then(|path| root.join(path).canonicalize().ok());
        let file = file.filter(|file| root.canonicalize().is_ok_and(|root| file.starts_with(root)));
        finding.quote = file.zip(finding.line).and_then(|(file, line)| {
            let text = files::read_text(&file).ok()?;
            text.trim_start_matches('\u{feff}')
                .lines()
                .nth(line - 1)
                .filter(|line| line.len() < 4_096)
                .map(str::to_owned)
        });
    }
}
