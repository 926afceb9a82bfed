//! Removes a command's arguments, and anything that may be a secret, from text.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use super::shell;

const MASK: &str = "…";
const MAX_PROGRAMS: usize = 3;

/// Programs that only start the command that follows them.
const WRAPPERS: [&str; 9] = ["sudo", "doas", "env", "command", "exec", "time", "timeout", "nice", "nohup"];
/// How well-known tokens begin.
const TOKEN_PREFIXES: [&str; 18] = [
    "sk-",
    "sk_",
    "pk_",
    "rk_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "ASIA",
    "AIza",
    "eyJ",
    "hf_",
    "pypi-",
];

/// Words that follow "password" in ordinary prose. Any other word there is taken for the password.
const NOT_PASSWORDS: &str = "a and are as at be but by change check field file for from has hash hashing in input is \
    manager must of on or policy prompt reset rules should so that the to validation was when will with";

/// A secret's name, such as `DB_PASSWORD` or `api key`.
const LABEL: &str = r"(?i-u:(?:pass(?:word|wd|phrase|code)|pwd|secret|token|key|credential|cookie|auth(?:orization)?|\bpin)s?)";
/// Parts of a longer name that mark its value as a secret, as in `DB_PASS` or `secretKeyBase`.
const NAME_PARTS: &str = "pass|pw|secret|token|key|cred|auth|cookie|salt";
/// Ordinary words that contain one of those parts.
const NOT_NAME_PARTS: &str = "passe[ds]|passing|passage|bypass|compass|keyboard|keyword|keymap|keybinding|monkey|\
    hotkey|tokeniz|credit|upward|authors?$|authored";
/// Words that start a sentence after a colon, as in "The tests pass: shall I commit?".
const SENTENCE_STARTS: &str = "all can do does how i it may no now ok shall want we what which would yes";
/// A quoted text, whose closing quote may be missing.
const QUOTED: &str = r#"(?:"[^"]*"?|'[^']*'?|`[^`]*`?|“[^”]*”?)"#;
/// One word, without the punctuation that ends its sentence.
const BARE: &str = r"(?:\S*[^\s.,?!])";

/// Each pattern's first group is kept, and the rest of its match is masked.
static VALUES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let value = format!("(?:{QUOTED}|{BARE})");
    let patterns = [
        // An assignment, to a variable or an option.
        format!(r"([^\s=]=){value}"),
        // An option's value.
        format!(r"((?:^|\s)--?[A-Za-z][[:word:]-]* +)(?:{QUOTED}|[[:word:]$/~@]{BARE}?)"),
        format!(r"((?:^|\s)-[A-Za-z])(?:{QUOTED}|[^\s.,?!…]{BARE})"),
        // A value that follows a label such as "bearer" or "password".
        format!(r"((?i-u:bearer|authorization: *\w+) +){value}"),
        format!(r#"({LABEL}["'`*]*(?: *[:：=]\** *| +(?:is|was|are):? +)){value}"#),
        format!(r"((?i-u:pass(?:word|wd|phrase|code)|secret)(?: (?:for|of) \S+)? +(?:is|to|as|be) +){value}"),
        format!(r"({LABEL}(?: to)? +)(?:{QUOTED}|\S*[0-9!@#$%^&*+_]{BARE}|\S*[0-9])"),
        // The password in `user:password`. Line numbers and Rust paths do not match.
        format!(r"([[:word:]]:)[^\s:/0-9*`…]{value}"),
    ];
    patterns.iter().map(|pattern| regex(pattern)).collect()
});
static AFTER_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!("((?i-u:pass(?:word|phrase)) +)({BARE})")));
/// Captures a name, a separator and a value.
static NAMED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!("[[:word:]-]*(?i-u:{NAME_PARTS})[[:word:]-]*");
    regex(&format!(
        r#"({name})(["'`*]*(?: *(?:=>|->|[:：=→|])\** *| +(?:is|was|to):? +))({QUOTED}|[^\s:]{BARE})"#
    ))
});
static ORDINARY_NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!("(?i-u:{NOT_NAME_PARTS})")));
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!("(?i-u:{NAME_PARTS})")));
/// The words of a name in camel case.
static CASE_PART: LazyLock<Regex> = LazyLock::new(|| regex("[A-Z]?[a-z]+|[A-Z]+"));
static CODE: LazyLock<Regex> = LazyLock::new(|| regex(r"`+([^`]*)`*"));
static URL: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"([A-Za-z][[:word:]+.-]*://)({BARE})")));
static QUOTED_STRING: LazyLock<Regex> = LazyLock::new(|| regex(r#"string "(?:[^"\\]|\\.)*""#));
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[!-~&&[^`'\x22()<>,;]]*[A-Za-z0-9=]…?"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a tested constant")
}

/// The programs that a script runs, such as `make, git`. Nothing else of the script is kept.
pub fn programs(script: &str) -> String {
    let mut names: Vec<String> =
        program_names(script).into_iter().filter(|name| name != "cd").unique().collect();
    // After a here-document or an open quote, the parser may take data for a command.
    let is_simple = !script.contains("<<") && shlex::split(script).is_some();
    names.truncate(if is_simple { MAX_PROGRAMS } else { 1 });
    if names.is_empty() { "a shell command".to_owned() } else { names.join(", ") }
}

fn program_names(script: &str) -> Vec<String> {
    let of_command = |command: shell::ShellCommand| {
        let words = unwrapped(&command.words);
        let name = words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
        match (name, words) {
            ("sh" | "bash" | "zsh", [_, flag, inner, ..]) if matches!(&**flag, "-c" | "-lc") => {
                program_names(inner)
            }
            _ if is_identifier(name) && !is_token(name) && !words[0].contains(':') => vec![name.to_owned()],
            _ => Vec::new(),
        }
    };
    shell::commands(script).into_iter().flat_map(of_command).collect()
}

/// Strips wrappers such as `sudo`. One with an unknown option is kept, as the next argument may be its value.
fn unwrapped(words: &[String]) -> &[String] {
    let wrapped = words.split_first().filter(|(first, _)| WRAPPERS.contains(&first.as_str()));
    let Some((wrapper, mut rest)) = wrapped else { return words };
    loop {
        rest = match (wrapper.as_str(), rest) {
            (_, []) => return words,
            ("sudo" | "doas" | "env", [option, _, after @ ..]) if option == "-u" => after,
            ("sudo" | "env", [option, after @ ..]) if ["-E", "-H", "-i", "-n", "--"].contains(&&**option) => {
                after
            }
            (_, [option, ..]) if option.starts_with('-') => return words,
            (_, [word, after @ ..])
                if word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit()) =>
            {
                after
            }
            _ => return unwrapped(rest),
        };
    }
}

/// Whether the text is one plain name, such as that of a program or a tool.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "._+-".contains(c))
}

/// Redacts a sentence: masks the arguments of the commands that it quotes, and anything that may be a secret.
pub fn prose(text: &str) -> String {
    let text = CODE.replace_all(text, |code: &Captures<'_>| match code[1].trim().contains(' ') {
        true => format!("`{} {MASK}`", program_names(&code[1]).first().map_or("", String::as_str)),
        false => code[0].to_owned(),
    });
    let mut text = URL.replace_all(&text, |url: &Captures<'_>| url_host(&url[1], &url[2])).into_owned();
    for pattern in &*VALUES {
        text = pattern.replace_all(&text, format!("${{1}}{MASK}")).into_owned();
    }
    let text = NAMED_VALUE.replace_all(&text, |found: &Captures<'_>| {
        let (name, joint, value) = (&found[1], &found[2], &found[3]);
        let is_word = name.chars().skip(1).all(|c| c.is_ascii_lowercase());
        let is_prose = is_word
            && (joint.contains(char::is_alphabetic)
                || is_among(NOT_PASSWORDS, value)
                || is_among(SENTENCE_STARTS, value)
                || value.parse::<u8>().is_ok());
        let is_secret = !is_prose && SECRET_NAME.is_match(&ORDINARY_NAME.replace_all(name, " "));
        format!("{name}{joint}{}", if is_secret { MASK } else { value })
    });
    let text = AFTER_PASSWORD.replace_all(&text, |found: &Captures<'_>| {
        format!("{}{}", &found[1], if is_among(NOT_PASSWORDS, &found[2]) { &found[2] } else { MASK })
    });
    // A word that was cut short may be the start of a token.
    let is_cut = |word: &str| word.ends_with(MASK) && word.len() > 8 && !word.contains(['=', ':']);
    mask_words(&text, |word| is_token(word) || may_be_password(word) || is_cut(word))
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| word.trim_end_matches(':').eq_ignore_ascii_case(known))
}

/// Redacts an error message. A parser quotes the value that it rejects, so that is masked. Key names are kept.
pub fn error(text: &str) -> String {
    let text = URL.replace_all(text, |url: &Captures<'_>| url_host(&url[1], &url[2]));
    let text = QUOTED_STRING.replace_all(&text, format!("string {MASK}"));
    mask_words(&text, |word| is_token(word) || may_be_password(word))
}

/// Redacts a name or path that the user chose. Only clear tokens are masked, so `web3ui` stays readable.
pub fn name(text: &str) -> String {
    // Every session's name comes here at start-up, so the pattern is compiled only when there is a token.
    if is_token(text) { mask_words(text, is_token) } else { text.to_owned() }
}

fn mask_words(text: &str, is_secret: impl Fn(&str) -> bool) -> String {
    let mask = |word: &Captures<'_>| if is_secret(&word[0]) { MASK.to_owned() } else { word[0].to_owned() };
    WORD.replace_all(text, mask).into_owned()
}

/// Keeps only a URL's scheme and host. The user, the password, the path and the query can each hold a secret.
fn url_host(scheme: &str, rest: &str) -> String {
    // An `@` after a slash may end a password that holds a slash, or may be part of the query.
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    match is_identifier(host) && !rest[authority.len()..].contains('@') {
        true if host == rest => format!("{scheme}{host}"),
        true => format!("{scheme}{host}/{MASK}"),
        false => format!("{scheme}{MASK}"),
    }
}

fn runs(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_ascii_alphanumeric())
}

fn mixes_letters_and_digits(run: &str) -> bool {
    run.contains(|c: char| c.is_ascii_digit()) && run.contains(|c: char| c.is_ascii_alphabetic())
}

/// Whether a word looks generated, or starts as a well-known token does.
fn is_token(word: &str) -> bool {
    let has_prefix = word
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')
        .any(|part| part.len() >= 16 && TOKEN_PREFIXES.iter().any(|prefix| part.starts_with(prefix)));
    has_prefix || runs(word).any(|run| run.len() >= 20 && mixes_letters_and_digits(run))
}

/// Whether the letter case looks random. In `getElementById` and `PostgreSQL` it does not: capitals start words.
fn has_random_case(run: &str) -> bool {
    let parts: Vec<&str> = CASE_PART.find_iter(run).map(|part| part.as_str()).collect();
    let is_no_word = |part: &str| {
        part.contains(|c: char| c.is_ascii_lowercase())
            && !part.contains(|c: char| "aeiouyAEIOUY".contains(c))
    };
    let stem = run.strip_suffix(|c: char| c.is_ascii_lowercase() && c != 's');
    let has_stray_letter = stem.is_some_and(|stem| stem.chars().all(|c| c.is_ascii_uppercase()));
    let non_words = parts.iter().filter(|part| is_no_word(part)).count();
    run.len() >= 7
        && (has_stray_letter
            || (non_words >= 2 && non_words * 2 >= parts.len())
            || (parts.len() >= 3 && parts.iter().all(|part| part.len() <= 3) && non_words > 0)
            || (parts.len() >= 4 && parts.len() * 5 >= run.len() * 2))
}

/// Whether a word is unlike those of ordinary prose and code. When in doubt, the answer is yes.
fn may_be_password(word: &str) -> bool {
    let count = |test: fn(&u8) -> bool| word.bytes().filter(test).count();
    let (letters, digits) = (count(u8::is_ascii_alphabetic), count(u8::is_ascii_digit));
    let is_odd = |run: &str| {
        let pairs = run.bytes().tuple_windows();
        let case_changes = pairs.filter(|(one, next)| one.is_ascii_lowercase() && next.is_ascii_uppercase());
        match mixes_letters_and_digits(run) {
            true => run.len() >= 6 && word.len() >= 7,
            false => {
                run.len() >= 24 || (run.len() >= 12 && (digits >= 12 || case_changes.count() * 5 > run.len()))
            }
        }
    };
    let has_symbol = word
        .trim_start_matches(['!', '@', '#', '$', '*'])
        .contains(['!', '@', '#', '$', '%', '^', '&', '*', '+']);
    runs(word).any(|run| is_odd(run) || has_random_case(run))
        || (word.len() >= 8 && letters > 0 && digits > 0 && has_symbol)
        || (word.len() >= 16 && letters > 0 && digits >= 3 && !word.contains('.'))
}
