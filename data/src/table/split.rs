//! The user's own split, as one column of names or as a mask for each part.

use super::{Column, is_missing, plain};
use crate::graphs::truth;
use crate::triples::Split;

/// The columns that say which split a row is in.
pub(crate) enum SplitColumns {
    Names(usize),
    /// The mask columns of train, valid and test. With no mask of training, the rest trains; with
    /// no other, it is the test.
    Masks([Option<usize>; 3]),
}

impl SplitColumns {
    /// The `chosen` column, or else `split`, or else masks such as `train_mask` and `is_test`.
    pub fn find(names: &[String], chosen: Option<&Column>) -> Result<Option<Self>, String> {
        let Some(chosen) = chosen else { return Ok(Self::detect(names)) };
        if chosen.is_none() {
            return Ok(None);
        }
        match chosen.position("data.split", names)? {
            column if column >= names.len() => Err(chosen.missing("data.split", names)),
            column if mask_of(&names[column]).is_some() => {
                Ok(Some(Self::Masks(mask_columns(names))))
            }
            column => Ok(Some(Self::Names(column))),
        }
    }

    fn detect(names: &[String]) -> Option<Self> {
        let named = names.iter().position(|name| plain(name) == "split");
        named.map(Self::Names).or_else(|| Self::masks(names))
    }

    /// `is_train` alone could be about railways, and so needs the mask of another split beside it.
    fn masks(names: &[String]) -> Option<Self> {
        let masks = mask_columns(names);
        let present = Vec::from_iter(masks.iter().flatten());
        let is_plain = present.len() > 1
            || present.iter().any(|&&column| plain(&names[column]).contains("mask"));
        is_plain.then_some(Self::Masks(masks))
    }

    /// The columns that are about the split, and so are no data, whether or not they are used.
    pub fn all_among(names: &[String], chosen: Option<&Column>) -> Vec<usize> {
        let found =
            [Self::find(names, chosen).ok().flatten(), Self::detect(names), Self::masks(names)];
        let columns = |found: Self| match found {
            Self::Names(column) => [Some(column), None, None],
            Self::Masks(masks) => masks,
        };
        found.into_iter().flatten().flat_map(columns).flatten().collect()
    }

    /// Whether there is a mask for validation, even one that no row is in.
    pub fn declares_valid(&self) -> bool {
        matches!(self, Self::Masks([_, Some(_), _]))
    }

    /// Whether the row with these cells is in train, in valid and in test.
    pub fn sides<'a>(&self, cell: impl Fn(usize) -> &'a str) -> Result<[bool; 3], String> {
        const ADVICE: &str = "data.split = \"none\" makes a split from the seed instead";
        match *self {
            Self::Names(column) => match (cell(column), Split::named(cell(column))) {
                (name, None) if !is_missing(name) => {
                    Err(format!("`{name}` is none of the splits train, valid and test; {ADVICE}"))
                }
                (_, own) => Ok(Split::ALL.map(|split| own == Some(split))),
            },
            Self::Masks(masks) => {
                let [train, valid, test] = masks.map(|column| {
                    let flag = column.map_or("", &cell);
                    let fault =
                        || format!("`{flag}` is neither true nor false, as a mask needs; {ADVICE}");
                    truth(flag).or(is_missing(flag).then_some(false)).ok_or_else(fault)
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

fn mask_columns(names: &[String]) -> [Option<usize>; 3] {
    Split::ALL.map(|split| names.iter().position(|name| mask_of(name) == Some(split)))
}

fn mask_of(name: &str) -> Option<Split> {
    let name = plain(name);
    let rests = [name.strip_suffix("mask"), name.strip_prefix("mask"), name.strip_prefix("is")];
    rests.into_iter().flatten().find_map(Split::named)
}
