//! Finds a skill through every agent that lists it, and plans a change to it.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use super::{ensure_saved, projects, stacks};
use crate::agents::vendor;
use crate::domain::file_kinds::{is_markdown, name_of};
use crate::domain::identity::Home;
use crate::engine::Context;
use crate::engine::instructions::loading::{for_stack, load};
use crate::engine::instructions::moves::tracking_repository;
use crate::instructions::changeset::{Changeset, real};
use crate::instructions::relocate::check_name;
use crate::instructions::skills::installation::{Edits, Installation, files_in};
use crate::instructions::skills::pointers::Referrer;
use crate::instructions::skills::{self, pointers};
use crate::instructions::stack::{LayerScope, Skill, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::protocol::instructions::StackKey;
use crate::protocol::upkeep::{ChangePreview, SkillAction, SkillFile};
use crate::system::files::read_text;
use crate::system::git::Checkout;
use crate::text::units::count;

/// The most bytes that are shown of a supporting file.
const SHOWN_BYTES: usize = 8 * 1024;

pub fn files(file: &Path) -> Result<Vec<SkillFile>> {
    let folder =
        real(skills::folder_of(file).context("a command is one file, so it has no supporting files")?);
    let mut probe = Probe::default();
    let files = files_in(&folder)?.into_iter().filter_map(|path| {
        let source = probe.read(&path)?;
        let start = source.text.map(|text| text[..text.floor_char_boundary(SHOWN_BYTES)].to_owned());
        let name = path.strip_prefix(&folder).ok()?.display().to_string();
        Some(SkillFile { name, real: source.real, bytes: source.bytes, start })
    });
    Ok(files.sorted_by_key(|one| (one.real != real(file), one.name.contains('/'))).collect())
}

/// The folders in which the agent looks for skills, with symlinks resolved.
pub fn skill_folders(cx: &Context, stack_key: &StackKey) -> Vec<PathBuf> {
    let agent = stack_key.home.agent;
    for_stack(cx, stack_key, false, |place| {
        let owners = [None].into_iter().chain(place.folder.ancestors().map(Some));
        let roots = owners.flat_map(|owner| {
            let own = place.agent_folder(agent.profile(), owner);
            let inside = agent.profile().skill_folders.iter().map(move |name| own.join(name));
            inside.chain(vendor(agent).skill_home(place, owner))
        });
        roots.filter_map(|root| root.canonicalize().ok()).unique().collect()
    })
}

/// The skill folders of every agent in `folder`.
fn all_skill_folders(cx: &Context, folder: &Path) -> Vec<PathBuf> {
    let key = |home: &Home| StackKey { home: home.clone(), folder: folder.to_owned() };
    cx.config.homes.iter().flat_map(|home| skill_folders(cx, &key(home))).collect()
}

struct FoundSkill<'a> {
    cx: &'a Context,
    /// The agents' stacks in the folders that may list the skill.
    stacks: Vec<Stack>,
    projects: Vec<PathBuf>,
    skill: Skill,
    installation: Installation,
}

pub fn plan(cx: &Context, folder: &Path, path: &Path, action: &SkillAction) -> Result<ChangePreview> {
    let found = FoundSkill::at(cx, folder, path)?;
    let FoundSkill { skill, installation, .. } = &found;
    let (name, is_disabled) = (&skill.name, skills::is_disabled(&skill.source.path));
    let own_files = installation.folder().map_or(Ok(vec![installation.file.clone()]), files_in)?;
    own_files.iter().try_for_each(|file| ensure_saved(cx, file))?;
    let mut changeset = Changeset::new(match action {
        SkillAction::Delete => format!("Delete the skill {name}"),
        SkillAction::Rename(new) => format!("Rename the skill {name} to {new}"),
        SkillAction::Disable => format!("Disable the skill {name}"),
        SkillAction::Enable => format!("Enable the skill {name}"),
    });
    let (mut simplified, mut notes) = (None, Vec::new());
    match action {
        SkillAction::Rename(new) => {
            simplified = Some(found.rename(&mut changeset, &mut notes, new, &own_files)?)
        }
        SkillAction::Enable if !is_disabled => match skill.load.reason().filter(|_| skill.load.is_shadowed())
        {
            Some(reason) => {
                bail!("ostler did not disable {name}; the agent leaves it out for another reason: {reason}")
            }
            None => bail!("{name} is not disabled"),
        },
        SkillAction::Enable => installation.switch(&mut changeset, true)?,
        SkillAction::Disable if is_disabled => bail!("{name} is already disabled"),
        SkillAction::Disable => installation.switch(&mut changeset, false)?,
        SkillAction::Delete => installation.delete(&mut changeset)?,
    }
    if matches!(action, SkillAction::Delete | SkillAction::Disable) {
        let names = std::slice::from_ref(name);
        if matches!(action, SkillAction::Delete) {
            notes.extend(found.settings_notes(names, None));
        }
        notes.extend(found.referrers().iter().filter_map(|(path, text)| mention_note(cx, path, text, names)));
    }
    notes.extend(found.side_effects(action, &changeset, &own_files));
    Ok(ChangePreview { changeset, simplified, notes })
}

/// Lists the lines of a file that may mean the skill by one of its `names`.
fn mention_note(cx: &Context, path: &Path, text: &str, names: &[String]) -> Option<String> {
    let found = names.iter().map(|name| (name, pointers::mentions(text, name)));
    let (names, lines): (Vec<_>, Vec<_>) = found.filter(|(_, lines)| !lines.is_empty()).unzip();
    let mut lines = lines.into_iter().flatten().sorted().dedup();
    let (first, rest) = (lines.next()?, lines.join(", "));
    let more = if rest.is_empty() { rest } else { format!(" More lines: {rest}.") };
    Some(format!("{}:{first} still mentions {}.{more}", cx.display_path(path), names.iter().join(" or ")))
}

impl<'a> FoundSkill<'a> {
    fn at(cx: &'a Context, folder: &Path, path: &Path) -> Result<Self> {
        let file = if path.is_dir() { skills::file_in(path) } else { skills::existing(path) };
        ensure!(
            file.is_file(),
            "there is no skill at {}; give its folder or its file",
            cx.display_path(path)
        );
        let is_below_home = |owner: &PathBuf| *owner != cx.config.user_home;
        let owners = [&file, &real(&file)].map(|file| skills::owner_of(file).filter(is_below_home));
        let folders = owners.into_iter().flatten().chain([folder.to_owned()]).map(|folder| real(&folder));
        let stacks = folders.unique().flat_map(|folder| stacks(cx, &folder)).collect_vec();
        let file = real(&file);
        let listed = stacks.iter().filter_map(|stack| stack.skill(&file)).collect_vec();
        listed.iter().try_for_each(|skill| skills::check_ownership(skill))?;
        let skill = listed.iter().min_by_key(|skill| !skill.load.is_shadowed()).copied().cloned();
        let skill = skill.with_context(|| {
            format!(
                "no agent lists {} as a skill; `ostler instructions list` shows those that they do",
                cx.display_path(path)
            )
        })?;
        let projects = projects(cx, folder);
        let folders = stacks.iter().map(|stack| &stack.folder).chain(&projects).unique();
        let roots = folders.flat_map(|folder| all_skill_folders(cx, folder)).unique().collect_vec();
        let paths = listed.iter().map(|skill| skill.source.path.as_path()).collect_vec();
        let installation = Installation::find(&file, &paths, &roots);
        Ok(Self { cx, stacks, projects, skill, installation })
    }

    fn others(&self) -> impl Iterator<Item = &Skill> {
        let all = self.stacks.iter().flat_map(|stack| &stack.skills);
        all.filter(|other| other.source.real != self.installation.file).unique_by(|other| &other.source.real)
    }

    /// The files in which the skill's name means this skill, with their text.
    fn referrers(&self) -> Vec<(PathBuf, String)> {
        let (cx, is_personal) = (self.cx, self.skill.scope == LayerScope::User);
        let has_namesake = |folder: &PathBuf| {
            let mut files = all_skill_folders(cx, folder)
                .into_iter()
                .map(|root| skills::file_in(&root.join(&self.skill.name)));
            files.any(|file| file.exists() && real(&file) != self.installation.file)
        };
        let keys = self.projects.iter().filter(|_| is_personal).cloned().cartesian_product(&cx.config.homes);
        let elsewhere = keys
            .map(|(folder, home)| load(cx, &StackKey { home: home.clone(), folder }, None, false).0)
            .collect_vec();
        let here = self.stacks.iter().filter(|stack| stack.skill(&self.installation.file).is_some());
        let sources = here.chain(&elsewhere).flat_map(|stack| {
            let is_shared = is_personal && has_namesake(&stack.folder);
            let layers = stack.files.iter().map(|layer| (layer.scope, &layer.source));
            let all = layers.chain(stack.skills.iter().map(|skill| (skill.scope, &skill.source)));
            all.filter(move |(scope, _)| {
                if *scope == LayerScope::User { is_personal } else { scope.is_user_owned() && !is_shared }
            })
        });
        let others = sources.map(|(_, source)| source).filter(|source| source.real != self.installation.file);
        others
            .unique_by(|source| &source.real)
            .map(|source| (source.real.clone(), source.content().to_owned()))
            .collect()
    }

    fn rename(
        &self,
        changeset: &mut Changeset,
        notes: &mut Vec<String>,
        name: &str,
        own_files: &[PathBuf],
    ) -> Result<Changeset> {
        check_name(name)?;
        if let Some(taken) = self.others().find(|other| other.name == name) {
            bail!("the name \"{name}\" is taken by {}", self.cx.display_path(&taken.source.path));
        }
        let file = &self.installation.file;
        let listed = self.stacks.iter().filter_map(|stack| Some(stack.skill(file)?.name.clone()));
        let old_names =
            listed.chain(self.installation.names()).filter(|old| old != name).unique().collect_vec();
        let own = own_files.iter().filter(|path| !path.is_symlink() && *path != file);
        let own = own.filter_map(|path| Some((path.clone(), read_text(path).ok()?)));
        let (mut edits, targets) = (Edits::new(), self.installation.renamed_paths());
        for (path, text) in
            own.chain([(file.clone(), self.skill.source.require_text()?.to_owned())]).chain(self.referrers())
        {
            let referrer = self.referrer(&path);
            let mut new =
                old_names.iter().fold(text.clone(), |text, old| referrer.renamed(&text, old, name, &targets));
            if path == *file {
                new = pointers::with_name(&new, name)?;
            }
            notes.extend(mention_note(self.cx, &path, &new, &old_names));
            edits.extend((new != text).then_some((path, (text, new))));
        }
        // A rule that stops applying matters most, so the notes on settings come first.
        notes.splice(..0, self.settings_notes(&old_names, Some(name)));
        let simplified = self.installation.rename(changeset, name, edits)?;
        ensure!(!changeset.steps.is_empty(), "the skill already has the name \"{name}\"");
        if self.skill.load.is_shadowed() && !skills::is_disabled(&self.skill.source.path) {
            let reason = self.skill.load.reason().unwrap_or_default();
            notes.push(format!("It does not load now ({reason}), and may load under its new name."));
        }
        Ok(simplified)
    }

    fn referrer<'p>(&'p self, path: &'p Path) -> Referrer<'p> {
        let user_home = &self.cx.config.user_home;
        let tops = [skills::owner_of(path), Checkout::containing(path).map(|own| own.root)];
        Referrer {
            is_prose: is_markdown(&skills::enabled(path)),
            folder: path.parent().unwrap_or(path),
            projects: tops.into_iter().flatten().filter(|top| *top != real(user_home)).collect(),
            user_home,
        }
    }

    /// Says what the agents' settings have under `names`, which the skill gives up. ostler does not edit those files.
    fn settings_notes(&self, names: &[String], new_name: Option<&str>) -> Vec<String> {
        let (cx, file) = (self.cx, &self.installation.file);
        let here = self.stacks.iter().filter(|stack| stack.skill(file).is_some()).map(|stack| &stack.folder);
        let around =
            self.projects.iter().filter(|top| self.skill.scope == LayerScope::User || file.starts_with(top));
        let files =
            here.chain(around).unique().cartesian_product(&cx.config.homes).flat_map(|(folder, home)| {
                let key = StackKey { home: home.clone(), folder: folder.clone() };
                let paths = for_stack(cx, &key, false, |place| vendor(home.agent).settings_files(place));
                paths.into_iter().map(|path| (home.agent, path))
            });
        let (mut rules, mut others) = (Vec::new(), Vec::new());
        for (agent, path) in files.unique_by(|(_, path)| real(path)) {
            let Ok(mut text) = read_text(&path) else { continue };
            let against = |name: &str| vendor(agent).rules_against_skill(&text, name);
            let lost = new_name.map(|new| {
                let kept = against(new);
                names
                    .iter()
                    .flat_map(|old| against(old))
                    .filter(|rule| !kept.contains(rule))
                    .unique()
                    .collect_vec()
            });
            for (kind, rule) in lost.unwrap_or_default() {
                rules.push(format!(
                    "The {kind} rule {rule} in {} stops applying, which loosens your permissions. Give it the new name.",
                    cx.display_path(&path)
                ));
                text = text.replacen(&rule, "", 1);
            }
            let note = mention_note(cx, &path, &text, names);
            others.extend(note.map(|note| {
                format!("{note} A hook or setting for this skill stops working until you change it.")
            }));
        }
        [rules, others].concat()
    }

    fn side_effects(
        &self,
        action: &SkillAction,
        changeset: &Changeset,
        own_files: &[PathBuf],
    ) -> Vec<String> {
        let (installation, mut notes) = (&self.installation, Vec::new());
        let place = self.cx.display_path(installation.folder().unwrap_or(&installation.file));
        let inner = own_files
            .iter()
            .filter(|file| skills::folder_of(file).is_some() && **file != installation.file)
            .count();
        match action {
            SkillAction::Delete if installation.is_linked() => {
                notes.push(format!("Only the links are deleted. {place} stays."))
            }
            SkillAction::Delete if inner > 0 => {
                notes.push(format!("Its folder holds {}, deleted with it.", count(inner, "other skill")))
            }
            _ => {}
        }
        if let Some(other) = self
            .others()
            .find(|other| other.name == self.skill.name && !skills::is_disabled(&other.source.path))
        {
            notes.push(format!(
                "{} has the same name, and stays as it is.",
                self.cx.display_path(&other.source.path)
            ));
        }
        let is_changed = changeset.touches(&[installation.folder().unwrap_or(&installation.file).to_owned()]);
        if let Some(repository) = tracking_repository(&installation.file).filter(|_| is_changed) {
            let (repository, file) = (self.cx.display_path(&repository), name_of(&installation.file));
            notes.push(format!("Its {file} is in the repository {repository}. If you commit the change, everyone who uses that gets it."));
        }
        notes
    }
}
