//! Themes: a style for each role, from a built-in file or the user's own.

pub mod catalog;
pub mod setting;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlSource;

const DEFAULT: &str = "terminal";
pub const BUILT_IN: [(&str, &str); 11] = [
    (DEFAULT, include_str!("../../themes/terminal.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("colorblind", include_str!("../../themes/colorblind.toml")),
    ("catppuccin-mocha", include_str!("../../themes/catppuccin-mocha.toml")),
    ("catppuccin-latte", include_str!("../../themes/catppuccin-latte.toml")),
    ("gruvbox-dark", include_str!("../../themes/gruvbox-dark.toml")),
    ("gruvbox-light", include_str!("../../themes/gruvbox-light.toml")),
    ("nord", include_str!("../../themes/nord.toml")),
    ("tokyo-night", include_str!("../../themes/tokyo-night.toml")),
    ("solarized-light", include_str!("../../themes/solarized-light.toml")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::EnumIter)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The default text and background colours.
    Base,
    Strong,
    Muted,
    /// Divider lines, and the empty part of a meter.
    Faint,
    Accent,
    Selection,
    Key,
    Heading,
    Code,
    Working,
    Attention,
    Failure,
    Success,
    Meter,
    Added,
    Removed,
    /// The background of a diff's line. The text keeps its syntax colours.
    AddedLine,
    RemovedLine,
    /// The words that differ within a changed line.
    AddedWord,
    RemovedWord,
    Keyword,
    /// Strings, numbers and constants in code.
    Literal,
    Comment,
    Type,
    Function,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Theme {
    pub name: String,
    styles: BTreeMap<Role, Style>,
}

/// The roles with a tinted background: each with the role whose colour tints it, and the tint's strength in percent.
const TINTS: [(Role, Role, u16); 4] = [
    (Role::AddedLine, Role::Added, 10),
    (Role::RemovedLine, Role::Removed, 10),
    (Role::AddedWord, Role::Added, 26),
    (Role::RemovedWord, Role::Removed, 26),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    inherits: Option<Spanned<String>>,
    #[serde(default)]
    palette: BTreeMap<String, Spanned<String>>,
    #[serde(default)]
    roles: BTreeMap<Role, Spanned<String>>,
}

impl Theme {
    pub fn style(&self, role: Role) -> Style {
        self.styles.get(&role).copied().unwrap_or_default()
    }

    /// False under `NO_COLOR`.
    pub fn has_colour(&self) -> bool {
        self.styles.values().any(|style| style.fg.is_some())
    }

    /// Removes colours but keeps attributes such as bold. Muted and faint text becomes dim, and the selection reversed.
    fn without_colour(self) -> Self {
        let plain = |(role, style): (Role, Style)| {
            let substitute = match role {
                Role::Muted | Role::Faint => Modifier::DIM,
                Role::Selection if style.bg.is_some() => Modifier::REVERSED,
                _ => Modifier::empty(),
            };
            (role, Style::new().add_modifier(style.add_modifier | substitute))
        };
        Self { styles: self.styles.into_iter().map(plain).collect(), ..self }
    }

    /// The background, mixed with the colour of `source`. `None` unless both are known as red, green and blue.
    fn tint(&self, source: Role, percent: u16) -> Option<Color> {
        let (Color::Rgb(r, g, b), Color::Rgb(red, green, blue)) =
            (self.style(Role::Base).bg?, self.style(source).fg?)
        else {
            return None;
        };
        let mix =
            |from: u8, to: u8| ((u16::from(from) * (100 - percent) + u16::from(to) * percent) / 100) as u8;
        Some(Color::Rgb(mix(r, red), mix(g, green), mix(b, blue)))
    }

    /// `name` is a value in `config`. The user's `folders` are searched before the built-in themes.
    fn load(name: Option<&Spanned<String>>, config: &TomlSource, folders: &[PathBuf]) -> Result<Self> {
        let default = Spanned::new(0..0, DEFAULT.to_owned());
        // The chain holds the theme first, then the themes that it inherits from.
        let mut chain = Vec::<(TomlSource, File)>::new();
        let mut next = Some(name.unwrap_or(&default).clone());
        while let Some(name) = next {
            let source = find(name.get_ref(), folders, &chain)?.ok_or_else(|| {
                let names = BUILT_IN.map(|(name, _)| name).join(", ");
                let folder = folders.first().map_or(Path::new("themes"), PathBuf::as_path).display();
                let message = format!(
                    "unknown theme \"{}\", expected one of {names}, or a file in {folder}",
                    name.get_ref()
                );
                chain.last().map_or(config, |(source, _)| source).error(name.span(), message)
            })?;
            let file: File = source.parse()?;
            let is_default = source.path == Path::new(DEFAULT);
            next = file.inherits.clone().or_else(|| (!is_default).then(|| default.clone()));
            chain.push((source, file));
        }

        let mut palette = BTreeMap::new();
        for (source, file) in chain.iter().rev() {
            for (name, value) in &file.palette {
                let colour = colour(value.get_ref(), &BTreeMap::new());
                palette.insert(name.as_str(), colour.map_err(|message| source.error(value.span(), message))?);
            }
        }
        let mut theme = Self { name: name.unwrap_or(&default).get_ref().clone(), ..Self::default() };
        for (source, file) in chain.iter().rev() {
            for (role, value) in &file.roles {
                let style = style(value.get_ref(), &palette);
                theme.styles.insert(*role, style.map_err(|message| source.error(value.span(), message))?);
            }
        }
        // Tints are derived, so that a theme which changes the background does not inherit tints that clash with it.
        let is_set = |role| chain.iter().rev().skip(1).any(|(_, file)| file.roles.contains_key(&role));
        for (role, source, percent) in TINTS.into_iter().filter(|(role, ..)| !is_set(*role)) {
            let is_word = matches!(role, Role::AddedWord | Role::RemovedWord);
            let text = if is_word { theme.style(Role::Strong).underlined() } else { Style::new() };
            let tint = theme.tint(source, percent);
            theme.styles.extend(tint.map(|tint| (role, text.bg(tint))));
        }
        Ok(theme)
    }
}

/// Skips files that are already in `chain`, so that a user's `dark` can inherit from the built-in one.
fn find(name: &str, folders: &[PathBuf], chain: &[(TomlSource, File)]) -> Result<Option<TomlSource>> {
    let is_new = |path: &Path| chain.iter().all(|(source, _)| source.path != path);
    let mut files = folders.iter().map(|folder| folder.join(format!("{name}.toml")));
    if let Some(path) = files.find(|path| is_new(path) && path.exists()) {
        return TomlSource::read(&path).map(Some);
    }
    let built_in = BUILT_IN.iter().find(|(known, _)| *known == name);
    Ok(built_in.map(|(name, text)| TomlSource::new(Path::new(name), text)))
}

/// Parses a style, whose parts come in any order: a text colour, `on` with a background colour, and attributes.
fn style(text: &str, palette: &BTreeMap<&str, Color>) -> Result<Style, String> {
    let mut style = Style::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underlined" => style.add_modifier(Modifier::UNDERLINED),
            "reversed" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(colour(words.next().unwrap_or_default(), palette)?),
            _ => style.fg(colour(word, palette)?),
        };
    }
    Ok(style)
}

fn colour(word: &str, palette: &BTreeMap<&str, Color>) -> Result<Color, String> {
    let expected = "expected a name from the palette, a terminal colour such as \"red\", a number up to 255 or \"#rrggbb\"";
    let colour = palette.get(word).copied().or_else(|| word.parse().ok());
    colour.ok_or_else(|| format!("unknown colour \"{word}\", {expected}"))
}
