//! The bytes that an xterm sends for a key.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// `None` for a key that has no such bytes.
pub fn of(key: KeyEvent) -> Option<String> {
    let has = |modifier| key.modifiers.contains(modifier);
    let (alt, control) = (has(KeyModifiers::ALT), has(KeyModifiers::CONTROL));
    let modifiers = 1 + u8::from(has(KeyModifiers::SHIFT)) + 2 * u8::from(alt) + 4 * u8::from(control);
    let plain = |c: char| format!("{}{c}", if alt { "\x1b" } else { "" });
    let lettered = |start: &str, end: char| match modifiers {
        1 => format!("{start}{end}"),
        _ => format!("\x1b[1;{modifiers}{end}"),
    };
    let numbered = |number: u8| match modifiers {
        1 => format!("\x1b[{number}~"),
        _ => format!("\x1b[{number};{modifiers}~"),
    };
    Some(match key.code {
        KeyCode::Char(c) if control => plain(with_control(c)?),
        KeyCode::Char(c) => plain(c),
        // A plain Enter would submit, where Shift+Enter breaks the line.
        KeyCode::Enter if modifiers > 1 && !alt => format!("\x1b[13;{modifiers}u"),
        KeyCode::Enter => plain('\r'),
        KeyCode::Tab => plain('\t'),
        KeyCode::Backspace => plain('\x7f'),
        KeyCode::Esc => plain('\x1b'),
        KeyCode::BackTab => "\x1b[Z".to_owned(),
        KeyCode::Up => lettered("\x1b[", 'A'),
        KeyCode::Down => lettered("\x1b[", 'B'),
        KeyCode::Right => lettered("\x1b[", 'C'),
        KeyCode::Left => lettered("\x1b[", 'D'),
        KeyCode::Home => lettered("\x1b[", 'H'),
        KeyCode::End => lettered("\x1b[", 'F'),
        KeyCode::Insert => numbered(2),
        KeyCode::Delete => numbered(3),
        KeyCode::PageUp => numbered(5),
        KeyCode::PageDown => numbered(6),
        KeyCode::F(number @ 1..=4) => lettered("\x1bO", char::from(b'O' + number)),
        KeyCode::F(number @ 5..=12) => numbered([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)]),
        _ => return None,
    })
}

fn with_control(c: char) -> Option<char> {
    let byte = u8::try_from(c).ok()?;
    match byte {
        // crossterm reports the bytes from 0x1c to 0x1f as these digits.
        b'4'..=b'7' => Some(char::from(byte - b'4' + 0x1c)),
        b' ' | b'@'..=b'_' | b'a'..=b'z' => Some(char::from(byte & 0x1f)),
        _ => None,
    }
}
