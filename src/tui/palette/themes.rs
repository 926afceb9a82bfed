//! The theme picker: previews the theme under the cursor, and stores the choice in the config file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::entries::{Availability, Entry, Item};
use super::state::{Palette, Purpose};
use crate::config::theme::setting::with_theme;
use crate::config::toml_file::{Mistake, TomlSource};
use crate::domain::file_kinds::name_of;
use crate::system::{files, save};
use crate::text::units::tilde;
use crate::tui::app::{App, Data, Request};

/// The mode of a new config file, which can come to hold an alert's command.
const NEW_FILE_MODE: u32 = 0o600;

impl App {
    pub(crate) fn open_theme_picker(&mut self) {
        let (names, original) = (self.ui.themes.names(), self.ui.theme.clone());
        let entry = |name: &String| {
            Entry::new(
                Item::Theme(name.clone()),
                name,
                "",
                if *name == original.name { "in use" } else { "" },
            )
        };
        let entries = names.iter().map(entry).collect();
        let cursor = names.iter().position(|name| *name == original.name);
        self.layers
            .open(Palette { cursor, ..Palette::new(Purpose::Themes { original }, entries, self.subject()) });
    }

    pub(super) fn preview_theme(&mut self) -> Option<()> {
        let palette = self.layers.get_mut::<Palette>()?;
        let Purpose::Themes { original } = &palette.purpose else { return None };
        let entry = &mut palette.entries[palette.matches.get(palette.cursor?)?.entry];
        let Item::Theme(name) = &entry.item else { return None };
        if *name != self.ui.theme.name {
            self.ui.theme = self.ui.themes.load(name).unwrap_or_else(|error| {
                entry.availability = Availability::Unavailable(brief(&error));
                original.clone()
            });
        }
        Some(())
    }

    pub(super) fn keep_theme(&mut self, name: &str) -> Option<Request> {
        self.ui.theme = self.ui.themes.load(name).map_err(|error| self.show_error(&brief(&error))).ok()?;
        if self.data == Data::Real {
            return Some(Request::SaveTheme {
                file: self.ui.themes.config_file.clone(),
                name: name.to_owned(),
            });
        }
        self.notify(&format!("The theme is {name} until you leave the demo, which saves nothing"));
        None
    }

    /// Reports the outcome of [`Request::SaveTheme`].
    pub(crate) fn theme_saved(&mut self, outcome: Result<()>) {
        let name = &self.ui.theme.name;
        let file = tilde(&self.ui.themes.config_file, &self.ui.user_home);
        match outcome {
            Ok(()) => self.notify(&format!("Saved the theme {name} in {file}")),
            Err(error) => self.show_error(&format!("the theme lasts only until you quit: {}", brief(&error))),
        }
    }
}

/// One short line. A mistake in a file is placed by the file's name, since the picker is narrow.
fn brief(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Mistake>() {
        Some(mistake) => format!("{}: {}", name_of(Path::new(&mistake.place())), mistake.message),
        None => format!("{error:#}"),
    }
}

/// Sets `theme` in the config file, and changes no other byte of it. A missing file is created.
pub fn save(file: &Path, name: &str) -> Result<()> {
    // This refuses a dangling symlink and whatever is not a regular file.
    TomlSource::read_or_empty(file)?;
    let read = || file.exists().then(|| fs::read_to_string(file)).transpose();
    let before = read().with_context(|| format!("cannot read {}", file.display()))?;
    let after = with_theme(file, before.as_deref().unwrap_or_default(), name)?;
    if before.as_ref() == Some(&after) {
        return Ok(());
    }
    let permissions = file.metadata().ok().map(|metadata| metadata.permissions());
    let is_writable = permissions.as_ref().is_none_or(|own| !own.readonly() && files::is_writable(file));
    ensure!(is_writable, "{} is read-only", file.display());
    let write = || {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mode = permissions.map_or(NEW_FILE_MODE, |own| own.mode());
        save::replace_if(file, after.as_bytes(), mode, || {
            ensure!(read()? == before, "another program has just changed it");
            Ok(())
        })
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
