//! RDF as a table of subject, predicate and object. An IRI without its brackets is a label.

use super::Kind;
use super::builder::Builder;
use super::lines::open_text;
use crate::table::{Format, Table};
use crate::{Error, Labels};
use oxttl::{NTriplesParser, TurtleParseError, TurtleParser};
use std::path::Path;

pub fn read(path: &Path, kind: Kind, format: &Format) -> Result<Table, Error> {
    let text = open_text(path)?;
    // Published dumps have IRIs that the standard does not allow.
    let triples: Box<dyn Iterator<Item = _>> = match kind {
        Kind::Turtle => Box::new(TurtleParser::new().lenient().for_reader(text)),
        _ => Box::new(NTriplesParser::new().lenient().for_reader(text)),
    };
    let mut anonymous = Labels::default();
    let mut label = |term: String| match term.strip_prefix('<') {
        Some(iri) => iri.trim_end_matches('>').into(),
        None if kind == Kind::Turtle && is_random(&term) => {
            format!("_:[{}]", anonymous.intern(&term))
        }
        None => term,
    };
    let mut builder = Builder::new(path, ["subject", "predicate", "object"].map(Into::into).into());
    let mut literals = 0;
    for (number, triple) in (1..).zip(triples.take(format.most_rows())) {
        let triple = triple.map_err(|error| match error {
            TurtleParseError::Syntax(error) => {
                Error::at_line(path, error.location().start.line + 1, error.message())
            }
            TurtleParseError::Io(error) => Error::in_file(path, error),
        })?;
        if triple.object.is_literal() && !format.keeps_literals {
            literals += 1;
            continue;
        }
        let terms =
            [triple.subject.to_string(), triple.predicate.to_string(), triple.object.to_string()];
        builder.push(number, terms.map(&mut label).iter().map(String::as_str))?;
    }
    if literals > 0 && !format.is_glance {
        let path = path.display();
        tracing::warn!(
            "{path}: {literals} of the triples end in a literal, which is no entity, and are left out"
        );
    }
    Ok(builder.finish())
}

/// The parser names a node that Turtle writes as `[]` by 128 random bits, anew at each reading.
fn is_random(term: &str) -> bool {
    term.strip_prefix("_:")
        .is_some_and(|id| (24..=32).contains(&id.len()) && u128::from_str_radix(id, 16).is_ok())
}
