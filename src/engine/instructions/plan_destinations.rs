//! Resolves the places of a pruning plan to files, in the form in which each reader of the source loads them.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use super::budget;
use super::moves::tracking_repository;
use super::readers::{self, LoadingAgent};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::engine::Context;
use crate::instructions::changeset::{Changeset, PathState, real};
use crate::instructions::limits::{Limit, LimitKind};
use crate::instructions::pruning::Place;
use crate::instructions::pruning::rewrite::Resolved;
use crate::instructions::pruning::{PlannedMove, selection};
use crate::instructions::relative;
use crate::instructions::relocate::{MoveTarget, appended, check_name};
use crate::instructions::stack::{FileText, Layer, LayerScope};
use crate::system::git::Checkout;
use crate::text::units::tilde;

/// Holds the plain files that a plan makes, in a project or in the user's home.
const REFERENCE_FOLDER: &str = ".agents/reference";

pub struct Destinations<'a> {
    pub cx: &'a Context,
    pub source: &'a FileText,
    pub readers: Vec<LoadingAgent>,
    pub is_skill: bool,
    /// Whether the source is kept out of git, so that its text must not go into a file that git would track.
    pub is_private: bool,
    /// The folder whose sessions load the source, if that is the same for all its readers.
    pub owner: Option<PathBuf>,
    pub project: Option<String>,
    /// Whether the project shares the source, but a reader has it only through the user's private file.
    is_imported_privately: bool,
    skill_homes: Result<Vec<PathBuf>, String>,
    rules_folder: Option<PathBuf>,
    files_folder: PathBuf,
}

/// A folder's own instruction file, and the files that must import it for the other readers.
struct FolderFiles {
    main: (PathBuf, Option<String>),
    importers: Vec<(PathBuf, Option<String>)>,
}

impl<'a> Destinations<'a> {
    pub fn new(cx: &'a Context, source: &'a FileText, readers: Vec<LoadingAgent>) -> Self {
        let is_named_skill = source.real.ends_with("SKILL.md");
        let is_skill =
            is_named_skill || readers::skills(&readers).any(|skill| skill.source.real == source.real);
        let is_in = |scope| {
            readers
                .iter()
                .filter_map(|reader| reader.stack.layer(&source.real))
                .any(|layer| layer.scope == scope)
        };
        let any_owner = readers.iter().find_map(|reader| reader.owner.clone());
        let checkout = any_owner.as_deref().and_then(Checkout::containing);
        let project = any_owner.as_ref().map(|owner| match &checkout {
            Some(checkout) => selection::project_name(&checkout.repository, owner, &checkout.root),
            None => name_of(owner),
        });
        let skill_homes: Result<Vec<PathBuf>> = readers.iter().map(|reader| reader.skill_home(cx)).collect();
        let is_tracked = |path: &Path| tracking_repository(path).is_some();
        let is_kept_out =
            readers::is_local(&readers, &source.real) || (checkout.is_some() && !is_tracked(&source.real));
        let would_be_tracked =
            || skill_homes.iter().flatten().any(|home| is_tracked(&real(home).join("a/SKILL.md")));
        let is_private = is_in(LayerScope::Memory) || (is_kept_out && would_be_tracked());
        let personal = cx.config.user_home.join(REFERENCE_FOLDER);
        let files_folder = match (&any_owner, &project) {
            _ if is_named_skill || is_in(LayerScope::Memory) => source.real.with_file_name(""),
            (_, Some(project)) if is_kept_out => personal.join(project),
            (Some(owner), _) => owner.join(REFERENCE_FOLDER),
            (None, _) => personal,
        };
        Self {
            owner: any_owner.filter(|_| readers.iter().map(|reader| &reader.owner).all_equal()),
            is_imported_privately: !is_kept_out && is_in(LayerScope::Local),
            skill_homes: skill_homes.map_err(|error| format!("{error:#}")),
            rules_folder: readers.iter().find_map(|reader| reader.rules_folder(cx)),
            cx,
            source,
            readers,
            is_skill,
            is_private,
            project,
            files_folder,
        }
    }

    pub fn is_personal(&self) -> bool {
        !self.readers.is_empty() && readers::is_personal(&self.readers)
    }

    pub fn makes_skills(&self) -> bool {
        !self.is_skill && !self.is_private && self.skill_homes.is_ok()
    }

    pub fn all_have_rules(&self) -> bool {
        self.readers.iter().all(|reader| reader.stack.agent.profile().rules_folder.is_some())
    }

    pub fn is_name_taken(&self, name: &str) -> bool {
        let skills = self.skill_homes.iter().flatten().map(|home| home.join(name));
        let files = self
            .rules_folder
            .iter()
            .chain([&self.files_folder])
            .map(|folder| folder.join(format!("{name}.md")));
        readers::skills(&self.readers).any(|skill| skill.name == name && !self.is_skill)
            || skills.chain(files).any(|path| path.symlink_metadata().is_ok())
    }

    /// The file that a place stands for, with symlinks resolved.
    fn path(&self, place: &Place) -> Result<PathBuf> {
        Ok(real(&match place {
            Place::Skill { name, .. } => {
                let homes = self.skill_homes.as_ref().map_err(|reason| anyhow::anyhow!("{reason}"))?;
                homes.first().context("no agent would find a skill there")?.join(name).join("SKILL.md")
            }
            Place::Folder(folder) => self.folder_files(folder)?.main.0,
            Place::Rule { name, .. } => self
                .rules_folder
                .as_ref()
                .context("no agent that loads this file has rules")?
                .join(format!("{name}.md")),
            Place::File { name } => self.files_folder.join(format!("{name}.md")),
        }))
    }

    /// The path by which the source names the place. A file that loads in many projects names it from the home folder.
    pub fn pointed(&self, place: &Place) -> Result<PathBuf> {
        let (path, folder) = (self.path(place)?, self.source.real.with_file_name(""));
        let is_outside = self.owner.as_ref().is_none_or(|owner| !path.starts_with(owner));
        let is_far = self.is_personal() || (self.is_private && is_outside);
        Ok(match is_far && !(self.is_skill && path.starts_with(&folder)) {
            true => tilde(&path, &real(&self.cx.config.user_home)).into(),
            false => relative(&folder, &path),
        })
    }

    /// Adds to `changeset` the imports that the move needs.
    pub fn resolve<'p>(&self, planned: &'p PlannedMove, changeset: &mut Changeset) -> Result<Resolved<'p>> {
        let place = &planned.choice.place;
        place.name().map(check_name).transpose()?;
        let path = self.path(place)?;
        let target = match place.clone() {
            Place::Skill { name, description } => MoveTarget::NewSkill {
                homes: readers::skill_homes(self.cx, &self.readers, &name)?,
                name,
                description,
            },
            Place::Folder(folder) => {
                let FolderFiles { main: (named, raw), importers } = self.folder_files(&folder)?;
                for (importer, raw) in importers {
                    // An import is relative to the file that holds it, with symlinks resolved.
                    let import = relative(&real(&importer).with_file_name(""), &named);
                    let line = format!("@{}\n", import.to_string_lossy().replace(' ', "\\ "));
                    let text = appended(raw.as_deref().unwrap_or_default(), &line);
                    if changeset.edit_of(&real(&importer)).is_none() {
                        changeset.write(&importer, raw.as_deref(), text, None);
                    }
                }
                MoveTarget::Layer { path: named, raw, opening: String::new() }
            }
            Place::Rule { patterns, .. } => MoveTarget::NewRule { path: path.clone(), patterns },
            Place::File { .. } => MoveTarget::NewFile(path.clone()),
        };
        Ok(Resolved { planned, target, path, pointed: self.pointed(place)? })
    }

    /// The name of the file through which the agent reaches the source: the source itself, or the file that imports it.
    fn entry_name(&self, reader: &LoadingAgent) -> &'static str {
        let mut from_source = reader
            .stack
            .loading()
            .collect_vec()
            .into_iter()
            .rev()
            .skip_while(|layer| layer.source.real != self.source.real);
        let entry = from_source.find(|layer| layer.depth == 0);
        let mut known = Agent::profiles().map(|agent| agent.instruction_file);
        let name = known.find(|name| entry.is_some_and(|layer| layer.source.path.ends_with(name)));
        name.unwrap_or(reader.stack.agent.profile().instruction_file)
    }

    /// The folder's files follow the project's own form, so that no reader's other files stop loading.
    fn folder_files(&self, below: &Path) -> Result<FolderFiles> {
        let owner = self.owner.as_ref().context("only a project's file can move text to a folder")?;
        let (folder, shown) = (owner.join(below), below.display());
        let is_plain = below.components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(
            is_plain && folder != *owner && folder.is_dir() && real(&folder) == folder,
            "there is no folder {shown} below {}",
            self.cx.display_path(owner)
        );
        ensure!(
            Checkout::containing(&folder) == Checkout::containing(owner),
            "{shown} is in another repository"
        );
        ensure!(
            !self.is_imported_privately,
            "a private file imports this one, so other clones would need different files in {shown}"
        );
        let file_of = |reader: &LoadingAgent| {
            let own = own_layers(reader).find(|layer| layer.owner.as_ref() == Some(&folder));
            let new = folder.join(self.entry_name(reader));
            match own {
                Some(layer) => Ok((layer.source.path.clone(), Some(layer.source.require_text()?.to_owned()))),
                None if new.symlink_metadata().is_err() => Ok((new, None)),
                None => bail!("{} does not load {shown}/{}", reader.stack.agent.product(), name_of(&new)),
            }
        };
        // The text goes in the file of the agent that cannot import another.
        let mut readers =
            self.readers.iter().sorted_by_key(|reader| reader.stack.agent.profile().has_imports);
        let main = file_of(readers.next().context("no agent loads this file")?)?;
        ensure!(real(&main.0) != self.source.real, "the text is already in the file of {shown}");
        let mut importers = Vec::new();
        for reader in
            readers.filter(|reader| reader.stack.loading().all(|layer| layer.source.real != real(&main.0)))
        {
            let (own, agent) = (file_of(reader)?, reader.stack.agent);
            // An import of a file that exists would give the agent text that it does not have now.
            let is_shared = main.1.is_none() && (own.0 == main.0 || agent.profile().has_imports);
            ensure!(is_shared, "{} does not load {shown}/{}", agent.product(), name_of(&main.0));
            importers.extend((own.0 != main.0).then_some(own));
        }
        Ok(FolderFiles { main, importers })
    }

    /// Fails if the changeset would put the layer at `path`, or a file that shares a limit with it, over its limit.
    pub fn check_room(&self, path: &Path, changeset: &Changeset) -> Result<()> {
        let (text, shown) =
            (changeset.edit_of(path).map_or("", |step| step.after.text()), self.cx.display_path(path));
        let of_agents = self.readers.iter().filter_map(|reader| Limit::of_warning(&reader.stack));
        for limit in [budget(self.cx).file_limit()].into_iter().chain(of_agents) {
            ensure!(!limit.measure(text).is_exceeded(), "{shown} would be over {}", limit.describe());
        }
        let is_cut = |layer: &Layer| layer.cuts.iter().any(|limit| matches!(limit.kind, LimitKind::Cut(_)));
        for reader in
            self.readers.iter().filter(|reader| own_layers(reader).any(is_cut) && self.is_folder_file(path))
        {
            let after = |layer: &Layer| {
                changeset
                    .edit_of(&layer.source.real)
                    .map_or(layer.source.bytes, |step| step.after.text().len() as u64)
            };
            let folder = path.parent().unwrap_or(path);
            let created = changeset
                .edits()
                .filter(|step| step.before == PathState::Absent && step.path.file_name() == path.file_name());
            let sizes = own_layers(reader)
                .filter_map(|layer| Some((layer.owner.as_deref()?, after(layer))))
                .chain(created.filter_map(|step| Some((step.path.parent()?, step.after.text().len() as u64))))
                .collect_vec();
            // A session that starts in the folder, or below it, loads every file on the way down.
            let loaded_in = |start: &Path| {
                sizes.iter().filter(|(owner, _)| start.starts_with(owner)).map(|(_, size)| size).sum::<u64>()
            };
            let most = sizes
                .iter()
                .filter(|(owner, _)| owner.starts_with(folder))
                .map(|(owner, _)| loaded_in(owner))
                .max();
            ensure!(
                most.unwrap_or(0) <= reader.stack.total.limit,
                "{} would not read all of {shown} and the files above and below it",
                reader.stack.agent.product()
            );
        }
        Ok(())
    }

    fn is_folder_file(&self, path: &Path) -> bool {
        self.rules_folder.as_ref().is_none_or(|rules| !path.starts_with(real(rules)))
    }
}

/// The project files that the agent finds by their names, and not through an import or as rules.
fn own_layers(reader: &LoadingAgent) -> impl Iterator<Item = &Layer> {
    reader
        .stack
        .loading()
        .filter(|layer| layer.scope == LayerScope::Project && layer.depth == 0 && !layer.is_rule)
}
