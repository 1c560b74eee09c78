//! The user's own split, as one column of names or as a mask for each part.

use super::{Table, number, plain};
use crate::Error;
use crate::roles::Role;
use crate::triples::Split;

/// What a cell says, if it is a yes or a no.
pub fn truth(cell: &str) -> Option<bool> {
    match (number(cell), cell.to_lowercase().as_str()) {
        (Some(1.0), _) | (_, "true" | "t" | "yes" | "y") => Some(true),
        (Some(0.0 | -1.0), _) | (_, "false" | "f" | "no" | "n") => Some(false),
        _ => None,
    }
}

/// The columns that say which split a row is in.
#[derive(Clone, Copy)]
pub enum SplitColumns {
    Names(usize),
    /// The mask columns of train, valid and test. With no mask of training, the rest trains; with
    /// no other, it is the test.
    Masks([Option<usize>; 3]),
}

impl SplitColumns {
    /// The column that the user has chosen, or else `split`, or else masks such as `train_mask` and `is_test`.
    pub fn find(table: &Table) -> Result<Option<Self>, Error> {
        let names = table.names();
        Ok(match &table.format.split {
            None => Self::detect(&names),
            Some(chosen) if chosen.is_none() => None,
            Some(chosen) => match table.chosen("data.split", chosen)? {
                column if mask_of(names[column]).is_some() => {
                    Some(Self::Masks(mask_columns(&names)))
                }
                column => Some(Self::Names(column)),
            },
        })
    }

    fn detect(names: &[&str]) -> Option<Self> {
        let named = names.iter().position(|name| plain(name) == "split");
        named.map(Self::Names).or_else(|| Self::masks(names))
    }

    /// `is_train` alone could be about railways, and so needs the mask of another split beside it.
    fn masks(names: &[&str]) -> Option<Self> {
        let masks = mask_columns(names);
        let present = Vec::from_iter(masks.iter().flatten());
        let is_plain = present.len() > 1
            || present.iter().any(|&&column| plain(names[column]).contains("mask"));
        is_plain.then_some(Self::Masks(masks))
    }

    fn columns(self) -> impl Iterator<Item = usize> {
        match self {
            Self::Names(column) => [Some(column), None, None],
            Self::Masks(masks) => masks,
        }
        .into_iter()
        .flatten()
    }

    /// Keeps every column that is about the split from being data, whether or not it is used.
    pub fn set_aside(table: &mut Table) {
        let names = table.names();
        let found = [Self::find(table).ok().flatten(), Self::detect(&names), Self::masks(&names)];
        for column in found.into_iter().flatten().flat_map(Self::columns) {
            table.columns[column].role.get_or_insert(Role::Unused);
        }
    }

    /// Whether there is a mask for validation, even one that no row is in.
    pub fn declares_valid(self) -> bool {
        matches!(self, Self::Masks([_, Some(_), _]))
    }

    /// The rows of each split.
    pub fn read(self, table: &mut Table) -> Result<[Vec<u32>; 3], Error> {
        let mut splits: [Vec<u32>; 3] = Default::default();
        for row in 0..table.len() {
            let sides = self.sides(table, row).map_err(|cause| {
                table.error(
                    row,
                    format!("{cause}; data.split = \"none\" makes a split from the seed instead"),
                )
            })?;
            for (split, is_in) in splits.iter_mut().zip(sides) {
                split.extend(is_in.then_some(row as u32));
            }
        }
        self.columns().for_each(|column| table.assign(column, Role::Split));
        Ok(splits)
    }

    /// The rows of each split, where every row must be in one. `noun` is what a row is.
    pub fn read_all(self, table: &mut Table, noun: &str) -> Result<[Vec<u32>; 3], Error> {
        let splits = self.read(table)?;
        let mut is_placed = vec![false; table.len()];
        splits.iter().flatten().for_each(|&row| is_placed[row as usize] = true);
        match is_placed.iter().position(|is_placed| !is_placed) {
            Some(row) => Err(table
                .error(row, format!("this {noun} is in none of the splits train, valid and test"))),
            None => Ok(splits),
        }
    }

    /// Whether a row is in train, in valid and in test.
    fn sides(self, table: &Table, row: usize) -> Result<[bool; 3], String> {
        match self {
            Self::Names(column) => {
                let name = table.cell(row, column);
                match Split::named(&name) {
                    None if !table.format.is_missing(&name) => {
                        Err(format!("`{name}` is none of the splits train, valid and test"))
                    }
                    own => Ok(Split::ALL.map(|split| own == Some(split))),
                }
            }
            Self::Masks(masks) => {
                let [train, valid, test] = masks.map(|column| {
                    let flag = column.map(|column| table.cell(row, column)).unwrap_or_default();
                    let fault = || format!("`{flag}` is neither true nor false, as a mask needs");
                    truth(&flag)
                        .or(table.format.is_missing(&flag).then_some(false))
                        .ok_or_else(fault)
                });
                let train = train?;
                let valid = valid?;
                let test = test?;
                Ok(match masks {
                    [None, ..] => [!valid && !test, valid, test],
                    [_, None, None] => [train, false, !train],
                    _ => [train, valid, test],
                })
            }
        }
    }
}

fn mask_columns(names: &[&str]) -> [Option<usize>; 3] {
    Split::ALL.map(|split| names.iter().position(|name| mask_of(name) == Some(split)))
}

fn mask_of(name: &str) -> Option<Split> {
    let name = plain(name);
    let rests = [name.strip_suffix("mask"), name.strip_prefix("mask"), name.strip_prefix("is")];
    rests.into_iter().flatten().find_map(Split::named)
}
