//! Splits a line into cells.
//!
//! Graphs come both from spreadsheets, which quote cells, and as raw tab-separated text, where a
//! label such as `"Heroes" (album)` just starts with a quote. A CSV parser would silently drop
//! those quotes, or run on into the next lines. Here, quotes count only around a whole cell.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// What stands between cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Separator {
    #[serde(alias = "\t")]
    Tab,
    #[serde(alias = ",")]
    Comma,
    #[serde(alias = ";")]
    Semicolon,
    #[serde(alias = "|")]
    Pipe,
    /// One or more spaces.
    #[serde(alias = " ")]
    Space,
}

impl Separator {
    pub(super) fn character(self) -> char {
        match self {
            Self::Tab => '\t',
            Self::Comma => ',',
            Self::Semicolon => ';',
            Self::Pipe => '|',
            Self::Space => ' ',
        }
    }

    /// The cells of `line` without the spaces around them, up to the last that is not empty.
    /// Only a cell that was in quotes is owned.
    pub(crate) fn split(self, line: &str) -> Vec<Cow<'_, str>> {
        let mut cells = Vec::with_capacity(4);
        let mut rest = Some(line);
        while let Some(text) = rest {
            let text = text.trim_start_matches(' ');
            let cell;
            (cell, rest) =
                self.quoted(text).unwrap_or_else(|| match text.split_once(self.character()) {
                    Some((cell, rest)) => (cell.trim().into(), Some(rest)),
                    None => (text.trim().into(), None),
                });
            cells.push(cell);
        }
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        cells
    }

    /// Whether a cell of `line` opens a quote and leaves it open, as one with a line break does.
    /// Between tabs, that is just a label which starts with a quote.
    pub(super) fn leaves_quote_open(self, line: &str, cells: &[Cow<str>]) -> bool {
        self != Self::Tab && cells.iter().any(opens_quote) && line.matches('"').count() % 2 == 1
    }

    /// The first cell and the text after its separator, if the whole cell is in quotes.
    fn quoted(self, text: &str) -> Option<(Cow<'_, str>, Option<&str>)> {
        let body = text.strip_prefix('"')?;
        let mut end = body.find('"')?;
        while body[end + 1..].starts_with('"') {
            end += 2 + body[end + 2..].find('"')?;
        }
        let after = body[end + 1..].trim_start_matches(|c| c == ' ' && self != Self::Space);
        let rest =
            if after.is_empty() { None } else { Some(after.strip_prefix(self.character())?) };
        Some((body[..end].trim().replace("\"\"", "\"").into(), rest))
    }
}

/// Whether it starts with a quote, but was not wholly in quotes.
#[expect(clippy::ptr_arg, reason = "only a cell that was in quotes is owned")]
pub(super) fn opens_quote(cell: &Cow<str>) -> bool {
    matches!(cell, Cow::Borrowed(text) if text.starts_with('"'))
}

#[cfg(test)]
mod tests {
    use super::Separator::*;

    #[test]
    fn quotes_count_only_around_a_whole_cell() {
        assert_eq!(Comma.split(r#"a, "b, ""c""" , d,,"#), ["a", r#"b, "c""#, "d"]);
        assert_eq!(
            Tab.split("\"Heroes\" (album)\t12\"\t\"x"),
            ["\"Heroes\" (album)", "12\"", "\"x"]
        );
        assert_eq!(Space.split(r#"  "New York"   in  USA "#), ["New York", "in", "USA"]);
        assert_eq!(Tab.split("\tr\t\"\"\tb"), ["", "r", "", "b"]);
        assert!(Semicolon.split(";;").is_empty());
    }
}
