//! Puts the terminal in raw mode on the alternate screen, and restores it on every exit path.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use crossterm::cursor::Show;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::execute;
use crossterm::style::Print;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::Terminal;
use rustix::process::{Signal, kill_current_process_group};

use super::app::App;
use super::backend::AnsiBackend;

/// Enables only click and wheel events. crossterm's own command also reports every pointer movement.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

/// Saves the window title on the terminal's title stack.
const PUSH_TITLE: &str = "\x1b[22;2t";
const POP_TITLE: &str = "\x1b]2;\x1b\\\x1b[23;2t";

static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    terminal: Terminal<AnsiBackend>,
    title: String,
    emitted: Vec<u8>,
    mouse: bool,
}

impl Screen {
    pub fn enter(mouse: bool) -> Result<Self> {
        ensure!(
            io::stdout().is_terminal(),
            "the dashboard needs a terminal; `ostler sessions` prints a list instead"
        );
        let mut screen = Self {
            terminal: Terminal::new(AnsiBackend::default())?,
            title: String::new(),
            emitted: Vec::new(),
            mouse,
        };
        screen.take().context("cannot take over the terminal")?;
        Ok(screen)
    }

    fn take(&mut self) -> io::Result<()> {
        // After an external stop signal, crossterm still believes that the terminal is in raw mode.
        terminal::disable_raw_mode()?;
        terminal::enable_raw_mode()?;
        // This makes the next frame redraw everything. `Terminal::clear` would wait for a cursor report.
        let area = self.terminal.get_frame().area();
        self.terminal.resize(area)?;
        self.title.clear();
        let title = if TAKEN.swap(true, Ordering::SeqCst) { "" } else { PUSH_TITLE };
        let mouse = if self.mouse { MOUSE_ON } else { "" };
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, Print(mouse), Print(title))
    }

    /// Paints a frame if the app has changed. The future writes that frame and whatever was emitted.
    pub fn draw(&mut self, app: &mut App) -> impl Future<Output = Result<()>> + use<> {
        let mut output = std::mem::take(&mut self.emitted);
        let painted = match app.needs_drawing() {
            true => self.paint(app).map(|()| output.extend(self.terminal.backend_mut().take_frame())),
            false => Ok(()),
        };
        async move {
            let written = if output.is_empty() { Ok(()) } else { write(output).await };
            match painted.and(written) {
                Err(_) if is_gone() => Ok(()),
                drawn => drawn.context("cannot draw on the terminal"),
            }
        }
    }

    fn paint(&mut self, app: &mut App) -> io::Result<()> {
        if std::mem::replace(&mut self.title, app.title()) != self.title {
            write!(self.terminal.backend_mut().escapes, "\x1b]2;{}\x1b\\", self.title)?;
        }
        self.terminal.draw(|frame| {
            if let Some(cursor) = app.draw(frame.buffer_mut()) {
                frame.set_cursor_position(cursor);
            }
        })?;
        Ok(())
    }

    /// Takes over the terminal again, so that the next frame redraws everything.
    pub fn reenter(&mut self, app: &mut App) -> Result<()> {
        app.mark_dirty();
        Ok(self.take()?)
    }

    /// Suspends the process. Returns when the shell resumes it, or at once if there is no job control.
    pub fn suspend(&mut self, app: &mut App) -> Result<()> {
        restore();
        kill_current_process_group(Signal::TSTP)?;
        self.reenter(app)
    }

    pub fn emit(&mut self, escape: &str) {
        self.emitted.extend(escape.as_bytes());
    }
}

/// Writes on a blocking thread, so that the engine and its alerts go on while the terminal takes no output.
async fn write(bytes: Vec<u8>) -> io::Result<()> {
    tokio::task::spawn_blocking(move || io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()))
        .await?
}

/// Whether the terminal has closed, which can happen without this process receiving SIGHUP.
pub fn is_gone() -> bool {
    rustix::termios::tcgetwinsize(io::stdout()).is_err()
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// Restores the terminal. Errors are ignored, because they mean that there is no terminal left to restore.
pub fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // This comes first, because the write blocks if the terminal takes no output.
        let _ = terminal::disable_raw_mode();
        let undo = Print([MOUSE_OFF, POP_TITLE].concat());
        let _ = execute!(io::stdout(), undo, DisableBracketedPaste, LeaveAlternateScreen, Show);
    }
}
