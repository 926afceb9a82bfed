//! Runs external programs on the terminal, and copies text to the clipboard.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::config::TerminalInfo;
use crate::domain::launch::Program;
use crate::system::{notify, run};

pub fn run(program: &Program) -> Result<()> {
    let status = run::command(&program.words).status().context("cannot attach")?;
    ensure!(status.success(), "attaching failed ({status})");
    Ok(())
}

/// Opens the file in the user's editor. `line` counts from 1.
pub fn edit_file(here: &TerminalInfo, path: &Path, line: Option<usize>) -> Result<()> {
    let setting = here.editor.as_deref().unwrap_or("vi");
    let words = shlex::split(setting)
        .filter(|words| !words.is_empty())
        .with_context(|| format!("$EDITOR is not a command: {setting}"))?;
    let mut command = run::command(&words);
    let place = |line| format!("{}:{line}", path.display());
    match (words[0].rsplit('/').next().unwrap_or_default(), line) {
        ("code" | "codium" | "cursor", Some(line)) => command.args(["--goto", &place(line)]),
        ("subl" | "zed", Some(line)) => command.arg(place(line)),
        (
            "vi" | "vim" | "nvim" | "nano" | "emacs" | "emacsclient" | "micro" | "kak" | "hx" | "joe" | "mg",
            Some(line),
        ) => command.arg(format!("+{line}")).arg(path),
        _ => command.arg(path),
    };
    let status = command.status().with_context(|| format!("cannot run {setting}; set $EDITOR"))?;
    ensure!(status.success(), "{setting} failed ({status})");
    Ok(())
}

pub fn edit_text(here: &TerminalInfo, text: &str) -> Result<String> {
    let EditedCopy { text, failure } = edit_copy(here, text, None, true)?;
    failure.map_or_else(|| Ok(text.trim_end().to_owned()), Err)
}

/// What the editor left in a temporary file. An editor may fail after it has written the file.
pub struct EditedCopy {
    pub text: String,
    pub failure: Option<anyhow::Error>,
}

/// Opens the text in a temporary file.
pub fn edit_copy(
    here: &TerminalInfo,
    text: &str,
    line: Option<usize>,
    is_markdown: bool,
) -> Result<EditedCopy> {
    let folder = crate::system::temp_files::folder()?;
    let file = folder.path().join(if is_markdown { "ostler.md" } else { "ostler.txt" });
    fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))?;
    let ended = edit_file(here, &file, line);
    let bytes = fs::read(&file).context("cannot read what the editor saved")?;
    let checked = ended.and_then(|()| str::from_utf8(&bytes).ok().context("the editor's text is not UTF-8"));
    Ok(EditedCopy { failure: checked.err(), text: String::from_utf8_lossy(&bytes).into_owned() })
}

/// Copies `text`. Returns a clause that tells the user where it went, for the end of a sentence.
pub fn copy(here: &TerminalInfo, text: &str) -> String {
    let no_clipboard = || "there is no clipboard to copy your text to".to_owned();
    try_to_copy(here, text).map_or_else(no_clipboard, |place| format!("your text is {place}"))
}

/// Copies `text`, and returns where it is now, as in `on the clipboard`.
pub fn try_to_copy(here: &TerminalInfo, text: &str) -> Option<String> {
    let through_terminal = || {
        io::IsTerminal::is_terminal(&io::stderr())
            && io::stderr().write_all(notify::copy_escape(text).as_bytes()).is_ok()
    };
    let place = if here.has_desktop && notify::copy_on_desktop(text) {
        "on the clipboard"
    } else if let Some(server) = &here.server
        && server.terminal.copy(&server.socket, text).is_ok()
    {
        &format!("in {}'s buffer, and on the clipboard if the terminal allows", server.terminal.name())
    } else if through_terminal() {
        "on the clipboard, if the terminal allows"
    } else {
        return None;
    };
    Some(place.to_owned())
}
