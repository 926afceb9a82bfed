//! Lists the instruction files that Claude Code loads, in the order in which it loads them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};

use super::context::guessed_window;
use super::plugin::switches::POLICY_FOLDERS;
use super::{Claude, PROFILE, auto_memory, skills};
use crate::agents::json::Object;
use crate::agents::{InstructionLoader, LoadContext};
use crate::domain::identity::Agent;
use crate::instructions::frontmatter::{self, Frontmatter};
use crate::instructions::imports;
use crate::instructions::line_endings::{line_at, plain};
use crate::instructions::stack::{Allowance, FileText, Layer, LayerScope, Load, SizeUnit, Slot, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{Warning, WarningCode};
use crate::system::files;
use crate::system::git::Checkout;
use crate::text::units::tilde;

const MAX_IMPORT_DEPTH: usize = 4;
const LARGEST: u64 = 4 * files::MB;
/// Claude Code imports only files with one of these extensions, or with no extension.
const IMPORTED: &str = "\
    md txt text json yaml yml toml xml csv html htm css scss sass less js ts tsx jsx mjs cjs mts cts py \
    pyi pyw rb erb rake go rs java kt kts scala c cpp cc cxx h hpp hxx cs swift sh bash zsh fish ps1 bat \
    cmd env ini cfg conf config properties sql graphql gql proto vue svelte astro ejs hbs pug jade php \
    pl pm lua r dart ex exs erl hrl clj cljs cljc edn hs lhs elm ml mli f f90 f95 for cmake make \
    makefile gradle sbt rst adoc asciidoc org tex latex lock log diff patch";
const NAMES: [&str; 2] = ["CLAUDE.md", ".claude/CLAUDE.md"];
const FALLBACKS: [&str; 2] = ["AGENTS.md", ".claude/AGENTS.md"];
const LOCAL: &str = "CLAUDE.local.md";

/// The text of the user, project and local settings. Later ones override earlier ones.
pub struct MemorySettings(Vec<String>);

impl MemorySettings {
    /// The value in the last layer that has one.
    pub fn find<T>(&self, read: impl Fn(Object<'_>) -> Option<T>) -> Option<T> {
        self.0.iter().rev().map(|text| Object::of(text)).find_map(read)
    }
}

struct Loader<'a> {
    place: &'a LoadContext<'a>,
    probe: &'a mut Probe,
    excluded: GlobSet,
    allows_outside_imports: Option<bool>,
    files: Vec<Layer>,
    loaded: BTreeSet<PathBuf>,
    warnings: Vec<Warning>,
}

/// The properties that imported files inherit from the file that imports them.
#[derive(Clone)]
struct Origin {
    scope: LayerScope,
    owner: Option<PathBuf>,
    load: Load,
    depth: usize,
    is_rule: bool,
}

impl InstructionLoader for Claude {
    fn stack(&self, place: &LoadContext<'_>, probe: &mut Probe) -> Stack {
        let paths = super::settings::files(place.home, Some(place.folder));
        let settings = MemorySettings(paths.iter().map(|path| probe.settings(path)).collect());
        let patterns = settings
            .0
            .iter()
            .flat_map(|text| Object::of(text).get("claudeMdExcludes").items())
            .filter_map(|pattern| Glob::new(&pattern.text()?).ok());
        let excluded = GlobSet::new(patterns).unwrap_or_default();
        let mut loader = Loader {
            place,
            probe,
            excluded,
            allows_outside_imports: None,
            files: Vec::new(),
            loaded: BTreeSet::new(),
            warnings: Vec::new(),
        };
        loader.load_all(&settings);
        let Loader { files, warnings, .. } = loader;

        let window = place
            .window
            .unwrap_or_else(|| guessed_window(settings.find(|layer| layer.string("model")).as_deref()));
        let (file_limit, limit) = if window > 200_000 { (150_000, 150_000) } else { (40_000, 120_000) };
        let places = [
            (place.home.join("CLAUDE.md"), LayerScope::User),
            (place.folder.join("CLAUDE.md"), LayerScope::Project),
            (place.folder.join(LOCAL), LayerScope::Local),
        ];
        // Creating a project's first CLAUDE.md stops AGENTS.md files from loading, so the new file must import them.
        let opening = |path: &Path, scope| {
            let displaced = files.iter().filter(|layer| {
                scope != LayerScope::User
                    && layer.depth == 0
                    && layer.load == Load::Always
                    && layer.source.path.ends_with(FALLBACKS[0])
            });
            displaced
                .map(|layer| format!("@{}\n\n", relative_name(path, &layer.source.path).replace(' ', "\\ ")))
                .collect()
        };
        let mut stack = Stack {
            slots: places
                .into_iter()
                .filter(|(path, _)| !path.exists())
                .map(|(path, scope)| Slot { opening: opening(&path, scope), path, scope })
                .collect(),
            files,
            window,
            file_limit: Some(file_limit),
            total: Allowance { used: 0, limit, unit: SizeUnit::Characters },
            listing: Allowance { used: 0, limit: 0, unit: SizeUnit::Characters },
            warnings,
            ..place.empty_stack(Agent::Claude, window)
        };
        stack.total.used = stack.sent_chars();
        if place.in_full {
            skills::add(&mut stack, place, &settings, probe);
        }
        stack
    }

    /// Claude Code loads instructions from folders above the repository, but does not load skills from there.
    fn skill_home(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Option<PathBuf> {
        let is_inside =
            |owner: &Path| skills::folders(place).first().is_some_and(|top| owner.starts_with(top));
        owner.is_none_or(is_inside).then(|| place.agent_folder(&PROFILE, owner).join("skills"))
    }

    fn settings_files(&self, place: &LoadContext<'_>) -> Vec<PathBuf> {
        let managed =
            POLICY_FOLDERS.map(|folder| place.system_root.join(folder).join("managed-settings.json"));
        super::settings::files(place.home, Some(place.folder)).into_iter().chain(managed).collect()
    }

    fn rules_against_skill(&self, settings: &str, name: &str) -> Vec<(&'static str, String)> {
        let applies = |rule: &String| match rule.trim_end_matches(')').split_once('(') {
            Some(("Skill" | "SlashCommand", call)) => {
                let pattern = call.trim_start_matches('/').split([' ', ':']).next().unwrap_or_default();
                pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
            }
            _ => [format!("skills/{name}/"), format!("skills/{name})"), format!("commands/{name}.md")]
                .iter()
                .any(|path| rule.contains(path)),
        };
        let mut found = Vec::new();
        for kind in ["deny", "ask"] {
            for item in Object::of(settings).object("permissions").get(kind).items() {
                found.extend(item.text().map(String::from).filter(applies).map(|rule| (kind, rule)));
            }
        }
        found
    }

    fn reload_timing(&self, _: LayerScope, is_new: bool) -> &'static str {
        if is_new { "after /clear or a restart" } else { "with the next prompt" }
    }

    fn skill_uses(&self, record: &Object<'_>) -> Vec<(String, String)> {
        skills::uses(record)
    }
}

impl Origin {
    fn new(scope: LayerScope, owner: Option<&Path>) -> Self {
        Self { scope, owner: owner.map(Path::to_owned), load: Load::Always, depth: 0, is_rule: false }
    }
}

impl Loader<'_> {
    fn load_all(&mut self, settings: &MemorySettings) {
        let place = self.place;
        let managed = place.system_root.join(POLICY_FOLDERS[usize::from(std::env::consts::OS == "macos")]);
        self.file(&managed.join("CLAUDE.md"), &Origin::new(LayerScope::Managed, None));
        self.file(&place.home.join("CLAUDE.md"), &Origin::new(LayerScope::User, None));
        self.rules(&place.home.join("rules"), &Origin::new(LayerScope::User, None));

        let mut folders: Vec<&Path> =
            place.folder.ancestors().filter(|folder| folder.parent().is_some()).collect();
        // A worktree nested in the main checkout does not also load the main checkout's committed files.
        let (checkout, project) = (Checkout::containing(place.folder), project_of(place.folder));
        let is_other_tree = |folder: &Path| {
            checkout
                .as_ref()
                .is_some_and(|own| folder.starts_with(&project) && !folder.starts_with(&own.root))
        };
        folders.reverse();
        let own_files =
            folders.iter().flat_map(|folder| [NAMES[0], NAMES[1], LOCAL].map(|name| folder.join(name)));
        let own_files: Vec<PathBuf> = own_files
            .filter(|path| self.probe.is_file(path) && *path != place.home.join("CLAUDE.md"))
            .collect();
        for folder in folders {
            let origin = Origin::new(LayerScope::Project, Some(folder));
            if !is_other_tree(folder) {
                NAMES.iter().for_each(|name| self.file(&folder.join(name), &origin));
                self.rules(&folder.join(".claude/rules"), &origin);
                FALLBACKS.iter().for_each(|name| self.fallback(&folder.join(name), &origin, &own_files));
            }
            self.file(&folder.join(LOCAL), &Origin::new(LayerScope::Local, Some(folder)));
        }
        self.drop_shadowed_duplicates();
        self.files.extend(auto_memory::layer(place, &project, settings, self.probe));
        if place.in_full {
            self.subfolders(&own_files);
        }
    }

    fn warn(&mut self, code: WarningCode, path: &Path, line: Option<usize>, message: impl Into<String>) {
        self.warnings.push(Warning::new(code, path, line, message));
    }

    fn add(&mut self, source: FileText, origin: &Origin, load: Load, sent: &str) {
        let Origin { scope, owner, depth, is_rule, .. } = origin.clone();
        let sent =
            if matches!(load, Load::Always | Load::Cut { .. }) { sent.trim().into() } else { "".into() };
        self.files.push(Layer { source, scope, load, depth, is_rule, owner, sent, cuts: Vec::new() });
    }

    fn file(&mut self, path: &Path, origin: &Origin) {
        let Some(source) = self.probe.read(path).filter(|source| !self.loaded.contains(&source.real)) else {
            return;
        };
        let (text, real) = (plain(source.content()), source.real.clone());
        let sent = imports::without_comments(frontmatter::body(&text));
        let patterns = if origin.is_rule { self.patterns(path, &text) } else { Vec::new() };
        let load = match () {
            () if self.excluded.is_match(path) || self.excluded.is_match(&real) => {
                Load::Shadowed("excluded by claudeMdExcludes".to_owned())
            }
            () if source.bytes > LARGEST => {
                self.warn(
                    WarningCode::FileTooLarge,
                    path,
                    None,
                    "Claude Code skips a file over 4 MiB; split it",
                );
                Load::Shadowed("over Claude Code's limit of 4 MiB".to_owned())
            }
            () if sent.trim().is_empty() && source.text.is_ok() && origin.depth > 0 => return,
            () if sent.trim().is_empty() && source.text.is_ok() => Load::Shadowed("empty".to_owned()),
            () if !patterns.is_empty() => {
                Load::Conditional(format!("when {} is read", patterns.join(" or ")))
            }
            () => origin.load.clone(),
        };
        let follows_imports = !load.is_shadowed();
        self.add(source, origin, load, &sent);
        if follows_imports {
            self.loaded.insert(real.clone());
            self.imports(path, &real, &text, origin);
        }
    }

    fn patterns(&mut self, path: &Path, text: &str) -> Vec<String> {
        let Some(fields) = Frontmatter::of(text) else { return Vec::new() };
        if let Some(fault) = fields.fault.as_ref().filter(|fault| !fault.is_repairable) {
            let message = format!(
                "not valid YAML ({}), so the rule loads in every session; put each pattern in quotes",
                fault.reason
            );
            self.warn(WarningCode::BadFrontmatter, path, Some(fault.line), message);
        }
        self.warnings.extend(Warning::of_repeated_keys(path, &fields, |_| None));
        let mut patterns = fields.list("paths");
        patterns.retain(|pattern| pattern.strip_suffix("/**").unwrap_or(pattern) != "**");
        patterns
    }

    /// Loads a file's imports. A rule's imports load whether or not the rule does.
    fn imports(&mut self, path: &Path, real: &Path, text: &str, origin: &Origin) {
        let start = frontmatter::split(text).1;
        let mut seen = BTreeSet::new();
        let (folder, user_home) = (real.parent().unwrap_or(real), self.place.user_home);
        let misread =
            imports::misread(&text[start..], |import| self.probe.is_file(&import.resolve(folder, user_home)));
        for (import, message) in &misread {
            self.warn(
                WarningCode::MissingImport,
                path,
                Some(line_at(text, start + import.span.start)),
                message,
            );
        }
        for import in imports::find(&text[start..]) {
            let target = import.resolve(folder, user_home);
            let line = Some(line_at(text, start + import.span.start));
            let is_text = target.extension().is_none_or(|extension| {
                IMPORTED.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
            });
            let is_misread = misread.iter().any(|(meant, _)| meant.span.start == import.span.start);
            if is_misread || !seen.insert(target.clone()) || self.probe.is_beyond_view(&target) {
                continue;
            }
            if !is_text {
                if import.means_a_file() && files::read_text(&target).is_ok() {
                    let message = format!(
                        "@{} imports nothing, as Claude Code skips this type of file; rename it to .md",
                        import.path
                    );
                    self.warn(WarningCode::MissingImport, path, line, message);
                }
                continue;
            }
            let mut inner = Origin { depth: origin.depth + 1, is_rule: false, ..origin.clone() };
            if matches!(origin.scope, LayerScope::Project | LayerScope::Local)
                && origin.load == Load::Always
                && !target.starts_with(self.place.folder)
                && !self.allows_outside_imports()
            {
                inner.load = Load::Conditional("once you allow imports from outside the folder".to_owned());
            }
            if !target.exists() && import.means_a_file() {
                let message = format!(
                    "@{} imports nothing, as there is no {}; correct the path, or put it in backticks",
                    import.path,
                    tilde(&target, user_home)
                );
                self.warn(WarningCode::MissingImport, path, line, message);
            }
            if origin.depth < MAX_IMPORT_DEPTH {
                self.file(&target, &inner);
            } else if target.is_file() && target.canonicalize().is_ok_and(|real| !self.loaded.contains(&real))
            {
                let message = format!(
                    "@{} is a fifth import in a row, which Claude Code does not follow; import it from higher up",
                    import.path
                );
                self.warn(WarningCode::ImportTooDeep, path, line, message);
            }
        }
    }

    /// Claude Code asks the user this once per project. Only that answer is taken from its state file.
    fn allows_outside_imports(&mut self) -> bool {
        let place = self.place;
        *self.allows_outside_imports.get_or_insert_with(|| {
            let usual = place.home == place.user_home.join(".claude");
            // The probe must not track this file, because every session rewrites it constantly.
            let path = if usual { place.user_home } else { place.home }.join(".claude.json");
            let state =
                self.probe.can_see(&path).then(|| files::read_text(&path).ok()).flatten().unwrap_or_default();
            Object::of(&state)
                .object("projects")
                .object(&project_of(place.folder).to_string_lossy())
                .get("hasClaudeMdExternalIncludesApproved")
                .is_true()
        })
    }

    fn rules(&mut self, folder: &Path, origin: &Origin) {
        for path in self
            .probe
            .walk(folder, 16, &|_| true)
            .into_iter()
            .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        {
            self.file(&path, &Origin { is_rule: true, ..origin.clone() });
        }
    }

    /// `AGENTS.md` loads only if the project has no `CLAUDE.md` or `CLAUDE.local.md`.
    fn fallback(&mut self, path: &Path, origin: &Origin, own_files: &[PathBuf]) {
        let Some(winner) = own_files.iter().rfind(|own| !own.ends_with(LOCAL)).or(own_files.last()) else {
            return self.file(path, origin);
        };
        let Some(source) = self.probe.read(path) else { return };
        let name = tilde(winner, self.place.user_home);
        let warning = Warning::new(
            WarningCode::Shadowed,
            path,
            None,
            format!(
                "Claude Code skips it because of {name}; to load both, import it there with @{}",
                relative_name(winner, path)
            ),
        );
        self.warnings.push(if winner.ends_with(LOCAL) { warning } else { warning.as_hint() });
        self.add(source, origin, Load::Shadowed(format!("skipped because of {name}")), "");
    }

    /// Removes the "shadowed" entry and warning of each file that loads anyway, through a link or an import.
    fn drop_shadowed_duplicates(&mut self) {
        let (loaded, warnings) = (&self.loaded, &mut self.warnings);
        self.files.retain(|layer| {
            let loads_anyway = layer.load.is_shadowed() && loaded.contains(&layer.source.real);
            warnings.retain(|warning| {
                !(loads_anyway && warning.code == WarningCode::Shadowed && warning.path == layer.source.path)
            });
            !loads_anyway
        });
    }

    fn subfolders(&mut self, own_files: &[PathBuf]) {
        let names = [NAMES[0], LOCAL, FALLBACKS[0], PROFILE.folder];
        for folder in self.probe.subfolders_with(self.place.folder, &names) {
            self.subfolder(&folder, own_files);
        }
    }

    fn subfolder(&mut self, folder: &Path, own_files: &[PathBuf]) {
        let load = when_read_below(self.place, folder);
        let origin = Origin { load, ..Origin::new(LayerScope::Project, Some(folder)) };
        NAMES.iter().for_each(|name| self.file(&folder.join(name), &origin));
        self.rules(&folder.join(".claude/rules"), &origin);
        if own_files.is_empty()
            && ![NAMES[0], NAMES[1], LOCAL].iter().any(|name| self.probe.is_file(&folder.join(name)))
        {
            FALLBACKS.iter().for_each(|name| self.file(&folder.join(name), &origin));
        }
        self.file(&folder.join(LOCAL), &Origin { scope: LayerScope::Local, ..origin });
    }
}

pub fn when_read_below(place: &LoadContext<'_>, subfolder: &Path) -> Load {
    Load::Conditional(format!("when a file below {} is read", place.name_below(subfolder)))
}

/// The path that Claude Code knows a project by: the main working tree, or the folder of a bare repository.
pub fn project_of(folder: &Path) -> PathBuf {
    let Some(checkout) = Checkout::containing(folder) else { return folder.to_owned() };
    let common = checkout.git_dir.ancestors().nth(2).filter(|_| checkout.is_linked_worktree());
    let bare =
        common.and_then(|common| common.canonicalize().ok()).filter(|common| !common.ends_with(".git"));
    bare.unwrap_or(checkout.repository)
}

fn relative_name(from: &Path, to: &Path) -> String {
    crate::instructions::relative(from.parent().unwrap_or(from), to).display().to_string()
}
