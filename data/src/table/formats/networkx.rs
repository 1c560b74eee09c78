//! NetworkX's lists of edges: two ids, and then a dictionary of Python, as in `a b {'weight': 2}`.

use super::builder::Builder;
use super::json_lines;
use super::lines::Lines;
use crate::Error;
use crate::table::{Format, Table};
use std::path::Path;

/// The two ids of a line, and its dictionary.
fn parts(line: &str) -> Option<[&str; 3]> {
    let parts: [&str; 3] = Vec::from_iter(line.splitn(3, [' ', '\t', ','])).try_into().ok()?;
    (parts[2] == "{}" || parts[2].starts_with("{'") && parts[2].ends_with('}')).then_some(parts)
}

pub fn is_in(path: &Path) -> bool {
    // A pipe can be read only once.
    let first = || Lines::open(path).ok()?.next()?.ok();
    path.is_file() && first().is_some_and(|line| parts(&line.text).is_some())
}

pub fn read(path: &Path, format: &Format) -> Result<Table, Error> {
    let mut builder = Builder::new(path, Vec::new());
    for line in Lines::open(path)?.take(format.most_rows()) {
        let line = line?;
        let fault = || {
            builder
                .error(line.number, "expected two ids, and a dictionary of numbers and plain text")
        };
        let [source, target, values] = parts(&line.text).ok_or_else(fault)?;
        let json =
            values.replace('\'', "\"").replace(": True", ": true").replace(": False", ": false");
        let mut record = vec![("source".into(), source.into()), ("target".into(), target.into())];
        record.extend(json_lines::cells(&json).map_err(|_| fault())?);
        builder.push_record(line.number, &record)?;
    }
    Ok(builder.finish())
}
