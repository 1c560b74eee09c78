//! RDF's N-Triples as a table. An IRI without its brackets is a label.

use super::cells::joined;
use super::lines::{Line, Lines};
use crate::Error;
use oxttl::NTriplesParser;
use std::path::Path;

enum Statement {
    Link([String; 3]),
    /// Its object is a value, such as a name or a date, and so no entity.
    Literal,
    Comment,
}

fn parse(line: &str) -> Result<Statement, String> {
    // Published dumps have IRIs that the standard does not allow.
    let triples = NTriplesParser::new().lenient().for_slice(line).collect::<Result<Vec<_>, _>>();
    let label = |term: String| term.trim_start_matches('<').trim_end_matches('>').into();
    match &triples.map_err(|error| error.message().to_owned())?[..] {
        [] => Ok(Statement::Comment),
        [triple] if triple.object.is_literal() => Ok(Statement::Literal),
        [triple] => {
            let subject = triple.subject.to_string();
            let object = triple.object.to_string();
            Ok(Statement::Link([subject, triple.predicate.to_string(), object].map(label)))
        }
        _ => Err("expected one triple on a line".into()),
    }
}

/// A header, and each triple that links two things. At the end, it tells how many did not.
pub fn lines(path: &Path) -> Result<impl Iterator<Item = Result<Line, Error>>, Error> {
    let header = Line { number: 0, text: joined(["subject", "predicate", "object"]) };
    let mut lines = Lines::open(path)?;
    let mut literals = 0u64;
    let mut next = move || {
        for line in &mut lines {
            let Line { number, text } = line?;
            match parse(&text).map_err(|cause| Error::at_line(path, number, cause))? {
                Statement::Link(labels) => return Ok(Some(Line { number, text: joined(labels) })),
                Statement::Literal => literals += 1,
                Statement::Comment => {}
            }
        }
        if literals > 0 {
            tracing::warn!(
                "{}: {literals} of the triples end in a literal, which is no entity, and are left out",
                path.display()
            );
        }
        Ok(None)
    };
    Ok([Ok(header)].into_iter().chain(std::iter::from_fn(move || next().transpose()).fuse()))
}
