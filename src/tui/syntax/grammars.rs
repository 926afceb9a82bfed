//! Parses code with the grammars that `bat` uses, and maps their scopes to theme roles.

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use super::{Colours, Language, Snippet};
use crate::config::theme::Role;

/// A longer line stays plain. It is usually generated, and some patterns take quadratic time on it.
const MAX_LINE_BYTES: usize = 1_000;

/// The first prefix that matches the innermost scope decides. `None` is plain text, also within a string.
const ROLES: [(&str, Option<Role>); 27] = [
    ("comment", Some(Role::Comment)),
    ("string.unquoted", None),
    ("string", Some(Role::Literal)),
    ("constant", Some(Role::Literal)),
    ("meta.interpolation", None),
    ("meta.template.expression", None),
    ("keyword.operator.word", Some(Role::Keyword)),
    ("keyword.operator.logical.python", Some(Role::Keyword)),
    ("keyword.operator.new", Some(Role::Keyword)),
    ("keyword.operator", None),
    ("keyword", Some(Role::Keyword)),
    ("storage", Some(Role::Keyword)),
    ("variable.language", Some(Role::Keyword)),
    ("entity.name.function", Some(Role::Function)),
    ("variable.function", Some(Role::Function)),
    ("variable.annotation", Some(Role::Function)),
    ("support.function", Some(Role::Function)),
    ("support.macro", Some(Role::Function)),
    ("entity.name.section", Some(Role::Keyword)),
    ("entity.name", Some(Role::Type)),
    ("entity.other", Some(Role::Type)),
    ("support.type", Some(Role::Type)),
    ("support.class", Some(Role::Type)),
    ("markup.heading", Some(Role::Keyword)),
    ("markup.raw", Some(Role::Literal)),
    ("markup.inserted", Some(Role::Added)),
    ("markup.deleted", Some(Role::Removed)),
];

pub struct Grammars {
    syntaxes: SyntaxSet,
    roles: Vec<(Scope, Option<Role>)>,
}

impl Grammars {
    /// Reads only the index. Each grammar is unpacked and compiled on its first use.
    pub fn load() -> Self {
        let roles = ROLES.iter().filter_map(|(name, role)| Some((Scope::new(name).ok()?, *role)));
        Self { syntaxes: two_face::syntax::extra_newlines(), roles: roles.collect() }
    }

    fn syntax(&self, Language(name): &Language) -> Option<&SyntaxReference> {
        let token = match name.rsplit('.').next()? {
            "shell" | "console" => "sh",
            "golang" => "go",
            "jsx" | "mjs" | "cjs" => "js",
            other => other,
        };
        self.syntaxes.find_syntax_by_extension(name).or_else(|| self.syntaxes.find_syntax_by_token(token))
    }

    fn role(&self, stack: &ScopeStack) -> Option<Role> {
        let rule = |scope: &Scope| self.roles.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        stack.as_slice().iter().rev().find_map(rule)?.1
    }

    pub fn colours(&self, snippet: &Snippet) -> Colours {
        Colours { key: snippet.key, tokens: self.tokens(snippet).unwrap_or_default() }
    }

    fn tokens(&self, snippet: &Snippet) -> Option<Vec<(usize, Option<Role>)>> {
        let (mut state, mut stack) = (ParseState::new(self.syntax(&snippet.language)?), ScopeStack::new());
        let (mut tokens, mut start) = (Vec::new(), 0);
        for line in snippet.text.split_inclusive('\n') {
            if line.len() > MAX_LINE_BYTES {
                tokens.push((start, None));
            } else {
                tokens.push((start, self.role(&stack)));
                for (at, operation) in state.parse_line(line, &self.syntaxes).ok()? {
                    stack.apply(&operation).ok()?;
                    tokens.pop_if(|(last, _)| *last == start + at);
                    tokens.push((start + at, self.role(&stack)));
                }
            }
            start += line.len();
        }
        tokens.dedup_by_key(|(_, role)| *role);
        tokens.shrink_to_fit();
        Some(tokens)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn role_of(grammars: &Grammars, language: &Language, code: &str, word: &str) -> Option<Role> {
        grammars.colours(&Snippet::new(language, format!("{code}\n"))).role_at(code.find(word).unwrap())
    }

    #[test]
    fn common_languages_are_known_by_file_and_by_name() {
        let grammars = Grammars::load();
        for (file, name, code, word, role) in [
            ("a.rs", "rust", "fn main() {}", "main", Role::Function),
            ("a.py", "python", "def f(): pass", "def", Role::Keyword),
            ("a.d.ts", "typescript", "interface Point {}", "Point", Role::Type),
            ("a.tsx", "tsx", "const a = 1", "const", Role::Keyword),
            ("a.mjs", "javascript", "let a = 'b'", "b", Role::Literal),
            ("a.go", "golang", "func f() {}", "func", Role::Keyword),
            ("a.h", "c", "int a; /* note */", "note", Role::Comment),
            ("a.cc", "c++", "class Point {};", "Point", Role::Type),
            ("A.java", "java", "class A {}", "class", Role::Keyword),
            ("Gemfile", "ruby", "def f; end", "def", Role::Keyword),
            ("a.sh", "shell", "ls # note", "note", Role::Comment),
            ("a.json", "json", "{\"a\": 12}", "12", Role::Literal),
            ("Cargo.toml", "toml", "a = \"b\"", "b", Role::Literal),
            ("a.yml", "yaml", "a: 1 # note", "note", Role::Comment),
            ("a.md", "markdown", "# Title", "Title", Role::Keyword),
        ] {
            for language in [Language::of_path(&Path::new("src").join(file)), Language::named(name)] {
                assert_eq!(role_of(&grammars, &language, code, word), Some(role), "{language:?}");
            }
        }
        assert_eq!(role_of(&grammars, &Language::named("no such"), "fn f() {}", "fn"), None);
    }

    #[test]
    fn a_huge_line_stays_plain_and_the_next_is_coloured() {
        let (grammars, rust) = (Grammars::load(), Language::named("rust"));
        let code = format!("let a = [{}];\nfn f() {{}}", "1, ".repeat(MAX_LINE_BYTES));
        assert_eq!(role_of(&grammars, &rust, &code, "let"), None);
        assert_eq!(role_of(&grammars, &rust, &code, "fn"), Some(Role::Keyword));
    }
}
