//! The themes that the user can choose from while the dashboard runs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use toml::Spanned;

use super::{BUILT_IN, Theme};
use crate::config::Environment;
use crate::config::toml_file::TomlSource;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Catalog {
    /// The file that names the chosen theme. It may not exist.
    pub config_file: PathBuf,
    /// Whether `NO_COLOR` is set.
    pub is_colour_off: bool,
    folders: [PathBuf; 2],
}

impl Catalog {
    pub fn new(config_file: &Path, environment: &Environment) -> Self {
        Self {
            config_file: config_file.to_owned(),
            is_colour_off: environment.no_color,
            folders: [config_file.with_file_name("themes"), environment.config_folder().join("themes")],
        }
    }

    /// The built-in themes, and then the user's own.
    pub fn names(&self) -> Vec<String> {
        let files = self.folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let own = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()));
        let own = own.filter(|name| !name.is_empty() && !name.starts_with('.')).sorted();
        BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).chain(own).unique().collect()
    }

    pub fn load(&self, name: &str) -> Result<Theme> {
        self.load_setting(Some(&Spanned::new(0..0, name.to_owned())), &TomlSource::new(&self.config_file, ""))
    }

    /// `name` is a value in `config`.
    pub(in crate::config) fn load_setting(
        &self,
        name: Option<&Spanned<String>>,
        config: &TomlSource,
    ) -> Result<Theme> {
        let theme = Theme::load(name, config, &self.folders)?;
        Ok(if self.is_colour_off { theme.without_colour() } else { theme })
    }
}
