//! Reads a TOML file, and reports errors with their line numbers.

use std::fmt::Display;
use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use serde::de::DeserializeOwned;
use toml::de::{DeTable, ValueDeserializer};

const LIMIT: u64 = 1024 * 1024;

/// An error at one line of a file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {message}\n    {text}", self.place())]
pub struct Mistake {
    path: PathBuf,
    line: usize,
    pub message: String,
    text: String,
}

impl Mistake {
    /// The error's location, as `path:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.path.display(), self.line)
    }
}

pub struct TomlSource {
    pub path: PathBuf,
    text: String,
}

impl TomlSource {
    pub fn new(path: &Path, text: &str) -> Self {
        Self { path: path.to_owned(), text: text.trim_start_matches('\u{feff}').to_owned() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let metadata = fs::metadata(path)?;
            ensure!(metadata.is_file(), "not a regular file");
            ensure!(metadata.len() <= LIMIT, "over the 1 MB limit");
            Ok(fs::read_to_string(path)?)
        };
        Ok(Self::new(path, &read().with_context(|| format!("cannot read {}", path.display()))?))
    }

    /// A missing file is treated as empty. A dangling symlink is an error.
    pub fn read_or_empty(path: &Path) -> Result<Self> {
        match path.symlink_metadata().map_err(|error| error.kind()) {
            Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Self::new(path, "")),
            _ => Self::read(path),
        }
    }

    /// The value of a top-level key, as far as it can be parsed despite errors in the file.
    pub fn salvage(&self, key: &str) -> Option<ValueDeserializer<'_>> {
        let (table, _mistakes) = DeTable::parse_recoverable(&self.text);
        table.into_inner().remove(key).map(ValueDeserializer::from)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.error(error.span().unwrap_or_default(), error.message().trim()))
    }

    /// An error that prints as `path:line: message`, followed by the line's text.
    pub fn error(&self, span: Range<usize>, message: impl Display) -> Error {
        let index = self.text.as_bytes().iter().take(span.start).filter(|byte| **byte == b'\n').count();
        let text: String =
            self.text.lines().nth(index).unwrap_or_default().trim().chars().take(120).collect();
        Mistake { path: self.path.clone(), line: index + 1, message: message.to_string(), text }.into()
    }

    pub fn folder(&self, path: &toml::Spanned<PathBuf>, environment: &super::Environment) -> Result<PathBuf> {
        environment
            .expand(path.get_ref())
            .ok_or_else(|| self.error(path.span(), "expected a path that starts with / or ~/"))
    }
}
