//! Parses the part of GraphQL that `gh` and ostler send: one operation, with variables, aliases and fragments.

use std::collections::HashMap;

use regex::Regex;
use serde_json::{Map, Value};

#[derive(Clone)]
pub enum Selection {
    Field {
        key: String,
        name: String,
        arguments: Value,
        inner: Vec<Selection>,
    },
    /// Selections that apply only to nodes of this type.
    OnType(String, Vec<Selection>),
    Spread(String),
}

pub struct Document {
    pub operation: Vec<Selection>,
    pub fragments: HashMap<String, Selection>,
}

struct Parser<'a> {
    /// In reverse order, so that the next token is the last.
    tokens: Vec<&'a str>,
    variables: &'a Value,
}

pub fn parse(text: &str, variables: &Value) -> Document {
    let pattern = Regex::new(r#""[^"]*"|\.{3}|\w+|[{}()\[\]:$]"#).unwrap();
    let mut tokens: Vec<&str> = pattern.find_iter(text).map(|token| token.as_str()).collect();
    tokens.reverse();
    let mut parser = Parser { tokens, variables };
    let mut document = Document { operation: Vec::new(), fragments: HashMap::new() };
    while let Some(token) = parser.tokens.last() {
        match *token {
            "{" => document.operation = parser.selections(),
            "fragment" => {
                let [_, name, _, on] = [(); 4].map(|()| parser.next());
                document.fragments.insert(name, Selection::OnType(on, parser.selections()));
            }
            _ => _ = parser.next(),
        }
    }
    document
}

impl Parser<'_> {
    fn next(&mut self) -> String {
        self.tokens.pop().expect("the query ends early").to_owned()
    }

    fn skip(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn selections(&mut self) -> Vec<Selection> {
        match self.skip("{") {
            true => std::iter::from_fn(|| (!self.skip("}")).then(|| self.selection())).collect(),
            false => Vec::new(),
        }
    }

    fn selection(&mut self) -> Selection {
        if self.skip("...") {
            return match self.skip("on") {
                true => Selection::OnType(self.next(), self.selections()),
                false => Selection::Spread(self.next()),
            };
        }
        let key = self.next();
        let name = if self.skip(":") { self.next() } else { key.clone() };
        let arguments = if self.skip("(") { self.object(")") } else { Value::Null };
        Selection::Field { key, name, arguments, inner: self.selections() }
    }

    fn object(&mut self, end: &str) -> Value {
        let mut fields = Map::new();
        while !self.skip(end) {
            let name = self.next();
            assert!(self.skip(":"), "{name} has no value");
            fields.insert(name, self.value());
        }
        fields.into()
    }

    fn value(&mut self) -> Value {
        match self.next().as_str() {
            "$" => self.variables[self.next()].clone(),
            "{" => self.object("}"),
            "[" => std::iter::from_fn(|| (!self.skip("]")).then(|| self.value())).collect(),
            word => serde_json::from_str(word).unwrap_or_else(|_| word.into()),
        }
    }
}
