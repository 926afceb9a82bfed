//! Changes the `theme` setting in the text of a config file.

use std::path::Path;

use anyhow::Result;

use crate::config::File;
use crate::config::toml_file::TomlSource;

/// Returns `text` with `theme` set to `name`. Only the value's own bytes are replaced, so comments and layout stay.
pub fn with_theme(path: &Path, text: &str, name: &str) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let file: File = TomlSource::new(path, body).parse()?;
    let value = toml::Value::from(name).to_string();
    let (span, replacement) = match file.theme {
        Some(old) if old.get_ref() == name => return Ok(text.to_owned()),
        Some(old) => (old.span(), value),
        None => {
            let (start, ending) = (header_length(body), if body.contains("\r\n") { "\r\n" } else { "\n" });
            (start..start, format!("theme = {value}{ending}"))
        }
    };
    let (mut text, mark) = (text.to_owned(), text.len() - body.len());
    text.replace_range(mark + span.start..mark + span.end, &replacement);
    Ok(text)
}

/// The length of the opening comment and the blank line after it. A comment with no blank line belongs to a setting.
fn header_length(text: &str) -> usize {
    let comments = text.split_inclusive('\n').take_while(|line| line.starts_with('#')).map(str::len).sum();
    let next = text[comments..].split_inclusive('\n').next();
    next.filter(|line| matches!(*line, "\n" | "\r\n")).map_or(0, |blank| comments + blank.len())
}
