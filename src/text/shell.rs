//! Parses a shell script into the commands that it would run, as opposed to those that it only mentions.

use std::cell::RefCell;
use std::collections::VecDeque;

use tree_sitter::{Node, Parser};

/// Only this many bytes are parsed. Parse time grows with length, and a longer script is mostly a here-document.
const LONGEST: usize = 256 * 1024;
/// How many short scripts are cached. Agents run the same few scripts repeatedly.
const CACHE_SIZE: usize = 16;
const SHORT: usize = 1024;
/// Subshells that are nested deeper than this are not told apart.
const NESTING: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShellCommand {
    /// The program and its arguments, unquoted. Expansions are left as written.
    pub words: Vec<String>,
    /// Where the command's standard output is redirected.
    pub output: Option<Redirect>,
    /// The here-document that the command reads.
    pub input: Option<String>,
    /// The enclosing subshells, outermost first, each by its offset. A `cd` lasts until its subshell ends.
    pub subshells: Vec<usize>,
    pub joint: Joint,
}

/// How a command is joined to what comes before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Joint {
    And,
    Pipe,
    /// After `if`, `while`, `until` or `!`, where the command's exit status is not passed on.
    Condition,
    #[default]
    Other,
}

impl Joint {
    fn after(before: &str) -> Self {
        let before = before.trim_end_matches(|c: char| c.is_whitespace() || c == '\\');
        match before.rsplit([' ', '\n', ';']).next().unwrap_or_default() {
            "if" | "while" | "until" | "!" => Self::Condition,
            word if word.ends_with("&&") => Self::And,
            word if word.ends_with("|&") || (word.ends_with('|') && !word.ends_with("||")) => Self::Pipe,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirect {
    pub path: String,
    pub appends: bool,
}

impl ShellCommand {
    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }

    /// Strips wrappers such as `env` and `sudo`, and expands `sh -c` into the commands of its script.
    pub fn unwrapped(mut self) -> Vec<Self> {
        self.words.drain(..wrapper_length(&self.words));
        match (self.program(), self.arguments()) {
            ("sh" | "bash" | "zsh", [flag, script, ..]) if flag.starts_with('-') && flag.ends_with('c') => {
                // This subshell id cannot be a real offset, and it differs for scripts of different lengths.
                let shell = usize::MAX - script.len();
                let nest = |inner: Self| Self {
                    subshells: [&self.subshells[..], &[shell], &inner.subshells].concat(),
                    output: inner.output.or_else(|| self.output.clone()),
                    ..inner
                };
                commands(script).into_iter().map(nest).collect()
            }
            _ => vec![self],
        }
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}

/// Each program that only runs another, with its options that take the next word as their value.
const WRAPPERS: [(&str, &str); 8] = [
    ("command", ""),
    ("env", "-u --unset -C --chdir"),
    ("exec", "-a"),
    ("nice", "-n --adjustment"),
    ("nohup", ""),
    ("sudo", "-u --user -g --group -p --prompt -D --chdir"),
    ("time", "-f --format -o --output"),
    ("timeout", "-k --kill-after -s --signal"),
];

/// How many of the first words are variables, wrappers, or their options.
fn wrapper_length(words: &[String]) -> usize {
    let (mut at, mut wrapper) = (0, ("", ""));
    while let Some(word) = words.get(at) {
        let is_duration = wrapper.0 == "timeout" && word.starts_with(|c: char| c.is_ascii_digit());
        match WRAPPERS.iter().find(|(name, _)| name == word) {
            Some(inner) => wrapper = *inner,
            None if wrapper.1.split_whitespace().any(|option| option == word) => at += 1,
            None if is_duration || word.starts_with('-') || word.contains('=') => {}
            None => break,
        }
        at += 1;
    }
    at.min(words.len())
}

thread_local! {
    static RECENT: RefCell<VecDeque<(String, Vec<ShellCommand>)>> = RefCell::default();
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar is built with its parser");
        parser
    });
}

/// Every simple command in `script`, in source order, including those in lists, pipes and substitutions.
pub fn commands(script: &str) -> Vec<ShellCommand> {
    if script.len() > SHORT {
        return parse(script);
    }
    RECENT.with_borrow_mut(|recent| {
        let known = recent.iter().position(|(known, _)| known == script).and_then(|at| recent.remove(at));
        recent.truncate(CACHE_SIZE - 1);
        recent.push_front(known.unwrap_or_else(|| (script.to_owned(), parse(script))));
        recent[0].1.clone()
    })
}

fn parse(script: &str) -> Vec<ShellCommand> {
    let script = &script[..script.floor_char_boundary(LONGEST)];
    let Some(tree) = PARSER.with_borrow_mut(|parser| parser.parse(script, None)) else { return Vec::new() };
    let mut found = Vec::new();
    // Each node is paired with the statement whose redirections apply to it.
    let mut stack = vec![(tree.root_node(), None)];
    let mut subshells: Vec<Node<'_>> = Vec::new();
    while let Some((node, statement)) = stack.pop() {
        while subshells.pop_if(|subshell| subshell.end_byte() <= node.start_byte()).is_some() {}
        match node.kind() {
            "command" => found.push(ShellCommand {
                subshells: subshells.iter().map(Node::start_byte).collect(),
                joint: Joint::after(script.get(..node.start_byte()).unwrap_or_default()),
                ..command(node, statement, script)
            }),
            "subshell" | "command_substitution" if subshells.len() < NESTING => subshells.push(node),
            _ => {}
        }
        let children = children(node);
        // The grammar attaches the redirection in `a && b > c` to the whole list, but it applies only to `b`.
        let redirect_target = match node.kind() {
            "redirected_statement" => node.child_by_field_name("body").map(|body| (body, Some(node))),
            "list" | "pipeline" | "subshell" | "compound_statement" => {
                children.last().map(|last| (*last, statement))
            }
            _ => None,
        };
        let statement_of = |child| redirect_target.filter(|(target, _)| *target == child)?.1;
        stack.extend(children.into_iter().rev().map(|child| (child, statement_of(child))));
    }
    found
}

/// Whether the script is one command with literal arguments, in which a shell would expand or run nothing.
pub fn is_one_plain_command(script: &str) -> bool {
    let script = script.trim().trim_end_matches(" 2>&1");
    if script.len() > LONGEST {
        return false;
    }
    let Some(tree) = PARSER.with_borrow_mut(|parser| parser.parse(script, None)) else { return false };
    let root = tree.root_node();
    let mut pending = children(root);
    while let Some(node) = pending.pop() {
        match node.kind() {
            "word" if !script[node.byte_range()].contains(['*', '?', '[', '{', '$', '`', '(', '\n']) => {}
            "command" | "command_name" | "concatenation" | "number" => {}
            "string" | "string_content" | "raw_string" => {}
            _ => return false,
        }
        pending.extend(children(node));
    }
    !root.has_error() && root.child_count() == 1
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn command(node: Node<'_>, statement: Option<Node<'_>>, script: &str) -> ShellCommand {
    let text = |node: Node<'_>| script.get(node.byte_range()).unwrap_or_default();
    let word = |node: Node<'_>| shlex::Shlex::new(text(node)).next().unwrap_or_else(|| text(node).to_owned());
    let mut cursor = node.walk();
    let arguments = node.children_by_field_name("argument", &mut cursor);
    let words = node.child_by_field_name("name").into_iter().chain(arguments);
    let mut command = ShellCommand { words: words.map(word).collect(), ..ShellCommand::default() };
    let mut redirects = statement.map(children).unwrap_or_default();
    while let Some(redirect) = redirects.pop() {
        let operator = text(redirect).trim_start_matches(['&', '1']);
        match redirect.kind() {
            "heredoc_redirect" => redirects.extend(children(redirect)),
            "heredoc_body" => command.input = Some(text(redirect).to_owned()),
            "file_redirect" if operator.starts_with('>') && !operator.starts_with(">&") => {
                let appends = operator.starts_with(">>");
                let destination = redirect.child_by_field_name("destination");
                command.output = destination.map(|path| Redirect { path: word(path), appends });
            }
            _ => {}
        }
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(script: &str) -> Vec<String> {
        commands(script).iter().map(|command| command.program().to_owned()).collect()
    }

    #[test]
    fn commands_are_found_through_lists_pipes_and_substitutions() {
        assert_eq!(
            programs("cd a && X=1 /usr/bin/git push | tee $(mktemp); gh pr create"),
            ["cd", "git", "tee", "mktemp", "gh"]
        );
    }

    #[test]
    fn a_mention_is_no_command() {
        assert_eq!(
            programs("echo 'gh pr create' # gh pr create\ncat <<'E'\ngh pr create\nE"),
            ["echo", "cat"]
        );
    }

    #[test]
    fn redirections_belong_to_their_command() {
        for script in
            ["cd a && cat > 'my plan.md' <<'E'\n# Plan\nE", "cd a && cat <<'E' > \"my plan.md\"\n# Plan\nE"]
        {
            let [cd, cat] = &commands(script)[..] else { panic!("{script}") };
            assert_eq!(cd.output, None);
            assert_eq!(cat.output, Some(Redirect { path: "my plan.md".into(), appends: false }));
            assert_eq!(cat.input.as_deref(), Some("# Plan\n"));
        }
        assert_eq!(commands("make 2>log >&2")[0].output, None);
    }
}
