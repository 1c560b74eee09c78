//! A column as ids, which stay as they are written, but for whole numbers that became floats.

use super::{Dictionary, Table, Values};
use crate::Error;
use crate::labels::whole_part;

pub struct Ids<'a> {
    table: &'a Table,
    column: usize,
    dictionary: &'a Dictionary,
    /// Whether all are whole numbers, so that `7.0` is what a data frame has made of `7`.
    are_whole: bool,
}

impl Table {
    pub fn ids(&self, column: usize) -> Result<Ids<'_>, Error> {
        let cause = match &self.columns[column].values {
            Values::Unreadable(cause) => cause,
            Values::Vectors { .. } => "holds lists",
            _ => return Ok(Ids::of(self, column)),
        };
        Err(self.fault(format!("`{}` {cause}, but must have one value a row", self.name(column))))
    }
}

impl<'a> Ids<'a> {
    pub fn of(table: &'a Table, column: usize) -> Self {
        let dictionary = table.columns[column].dictionary();
        let is_whole = |word: &str| {
            whole_part(word).is_some()
                || word.parse::<i128>().is_ok()
                || table.format.is_missing(word)
        };
        let are_whole = table.format.infers && dictionary.words().all(is_whole);
        Self { table, column, dictionary, are_whole }
    }

    fn id(&self, word: &'a str) -> &'a str {
        if self.are_whole { whole_part(word).unwrap_or(word) } else { word }
    }

    /// The ids that occur. One may come in more than once.
    pub fn distinct(&self) -> impl Iterator<Item = &'a str> {
        self.dictionary.words().skip(1).map(|word| self.id(word))
    }

    /// The id in a row, which may be empty.
    pub fn cell(&self, row: usize) -> &'a str {
        self.id(self.dictionary.cell(row))
    }

    /// The id in a row, which must have one.
    pub fn get(&self, row: usize) -> Result<&'a str, Error> {
        match (self.cell(row), self.table.columns[self.column].role) {
            ("", Some(role)) if role.is_of_triples() => {
                Err(self.table.error(row, format!("the {role} is empty")))
            }
            ("", _) => {
                Err(self.table.error(row, format!("the id in column {} is empty", self.column + 1)))
            }
            (id, _) => Ok(id),
        }
    }

    /// What gives rows their numbers, and asks for that of each id only once.
    pub fn numbering(self) -> Numbering<'a> {
        let codes = self.dictionary.words().len();
        Numbering { is_known: vec![false; codes], numbers: vec![0; codes], ids: self }
    }
}

pub struct Numbering<'a> {
    pub ids: Ids<'a>,
    /// Whether each code has its number.
    is_known: Vec<bool>,
    numbers: Vec<u32>,
}

impl Numbering<'_> {
    /// The number of a row's id. If no row before has had that id, `number` gives it.
    pub fn get(
        &mut self,
        row: usize,
        number: impl FnOnce(&str) -> Result<u32, String>,
    ) -> Result<u32, Error> {
        self.learn(row, number).map(|()| self.known(row))
    }

    /// The first half of [`Self::get`]. For many rows, two plain loops wait less for memory than one.
    pub fn learn(
        &mut self,
        row: usize,
        number: impl FnOnce(&str) -> Result<u32, String>,
    ) -> Result<(), Error> {
        let code = self.ids.dictionary.codes[row] as usize;
        if !self.is_known[code] {
            self.numbers[code] =
                number(self.ids.get(row)?).map_err(|cause| self.ids.table.error(row, cause))?;
            self.is_known[code] = true;
        }
        Ok(())
    }

    /// The number that a row's id has been given.
    pub fn known(&self, row: usize) -> u32 {
        self.numbers[self.ids.dictionary.codes[row] as usize]
    }
}
