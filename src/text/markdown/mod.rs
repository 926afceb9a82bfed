//! Markdown as a flat list of blocks, ready to be wrapped and styled.

mod lossless;

use itertools::Itertools;
pub use lossless::lossless_blocks;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_TASKLISTS).union(Options::ENABLE_STRIKETHROUGH);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Emphasis {
    pub strong: bool,
    pub italic: bool,
    pub struck: bool,
    pub code: bool,
    pub link: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextRun {
    pub text: String,
    pub emphasis: Emphasis,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Heading {
        level: u8,
        runs: Vec<TextRun>,
    },
    /// A `\n` in a run is a line break.
    Paragraph(Vec<TextRun>),
    Code {
        /// The first word of the fence's info string.
        language: Option<String>,
        code: String,
    },
    /// Rows of cells, the header first.
    Table(Vec<Vec<Vec<TextRun>>>),
    Rule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub content: Content,
    /// The prefix of the block's first row: list markers and quotation bars.
    pub lead: String,
    /// The prefix of the block's other rows, as wide as `lead`.
    pub indent: String,
    /// Whether this block follows the previous one with no blank row.
    pub tight: bool,
}

impl Block {
    /// The block's text without markup.
    pub fn text(&self) -> String {
        let joined = |runs: &Vec<TextRun>| runs.iter().map(|run| run.text.as_str()).collect::<String>();
        match &self.content {
            Content::Heading { runs, .. } | Content::Paragraph(runs) => joined(runs),
            Content::Code { code, .. } => code.clone(),
            Content::Table(rows) => rows.iter().map(|row| row.iter().map(joined).join(" | ")).join("\n"),
            Content::Rule => "---".to_owned(),
        }
    }
}

/// A list item or quotation that is open.
struct Container {
    /// The list marker, until the first block in the container takes it.
    marker: Option<String>,
    indent: String,
}

#[derive(Default)]
struct Builder {
    blocks: Vec<Block>,
    containers: Vec<Container>,
    /// The next number of each open list, or `None` for bullets.
    lists: Vec<Option<u64>>,
    /// Whether the outermost open list has a block yet.
    list_begun: bool,
    runs: Vec<TextRun>,
    emphasis: Emphasis,
    link: Option<String>,
    language: Option<String>,
    table: Vec<Vec<Vec<TextRun>>>,
}

/// Parses Markdown for reading, and may omit text. Use [`lossless_blocks`] for a text that awaits approval.
pub fn blocks(markdown: &str) -> Vec<Block> {
    let mut builder = Builder::default();
    Parser::new_ext(markdown.trim_start_matches('\u{feff}'), OPTIONS).for_each(|event| builder.take(event));
    builder.blocks
}

/// Removes the marks of code and bold text from an excerpt. A parser would keep a mark whose partner was cut off.
pub fn without_marks(excerpt: &str) -> String {
    excerpt.replace("**", "").replace('`', "")
}

impl Builder {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(text) => self.push(&text, Emphasis { code: true, ..self.emphasis }),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.push(&text, self.emphasis)
            }
            // A soft break is kept too, because agents and people mean a line break when they type one.
            Event::SoftBreak | Event::HardBreak => self.push("\n", Emphasis::default()),
            Event::TaskListMarker(done) => self.push(if done { "[x] " } else { "[ ] " }, Emphasis::default()),
            Event::Rule => self.add(Content::Rule),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Strong => self.emphasis.strong = true,
            Tag::Emphasis => self.emphasis.italic = true,
            Tag::Strikethrough => self.emphasis.struck = true,
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.emphasis.link = true;
                self.link = Some(dest_url.into_string());
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.end_paragraph();
                self.language = info
                    .split([' ', ',', ':', '{'])
                    .next()
                    .filter(|name| !name.is_empty())
                    .map(str::to_owned);
            }
            Tag::List(first) => {
                self.end_paragraph();
                self.lists.push(first);
            }
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".to_owned(),
                };
                self.containers
                    .push(Container { indent: " ".repeat(marker.chars().count()), marker: Some(marker) });
            }
            Tag::BlockQuote(_) => {
                self.end_paragraph();
                self.containers.push(Container { marker: None, indent: "│ ".to_owned() });
            }
            _ => self.end_paragraph(),
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong => self.emphasis.strong = false,
            TagEnd::Emphasis => self.emphasis.italic = false,
            TagEnd::Strikethrough => self.emphasis.struck = false,
            TagEnd::Link | TagEnd::Image => {
                self.emphasis.link = false;
                let shown = self.runs.last().map(|run| run.text.as_str());
                if let Some(url) = self.link.take().filter(|url| url.contains("://") && shown != Some(url)) {
                    self.push(&format!(" ({url})"), Emphasis::default());
                }
            }
            TagEnd::Heading(level) => {
                let runs = std::mem::take(&mut self.runs);
                self.add(Content::Heading { level: level as u8, runs });
            }
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                let code: String = self.runs.drain(..).map(|run| run.text).collect();
                let language = self.language.take();
                self.add(Content::Code { language, code: code.trim_end().to_owned() });
            }
            TagEnd::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(std::mem::take(&mut self.runs));
                }
            }
            TagEnd::Table => {
                let rows = std::mem::take(&mut self.table);
                self.add(Content::Table(rows));
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_paragraph();
                self.containers.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.list_begun &= !self.lists.is_empty();
            }
            _ => self.end_paragraph(),
        }
    }

    fn push(&mut self, text: &str, emphasis: Emphasis) {
        self.runs.push(TextRun { text: text.to_owned(), emphasis });
    }

    fn end_paragraph(&mut self) {
        if !self.runs.is_empty() {
            let runs = std::mem::take(&mut self.runs);
            self.add(Content::Paragraph(runs));
        }
    }

    fn add(&mut self, content: Content) {
        let indent = self.containers.iter().map(|container| container.indent.as_str()).collect();
        let lead =
            self.containers.iter_mut().map(|c| c.marker.take().unwrap_or_else(|| c.indent.clone())).collect();
        self.blocks.push(Block { content, lead, indent, tight: self.list_begun });
        self.list_begun = !self.lists.is_empty();
    }
}
