//! Numbers as people write them: `1,250.5`, `1.250,5`, `1 250`, `$12`, `7%`, `1:26.5`, and lists of them.

use super::{Dictionary, Separator, Table, Values};
use crate::Error;
use serde::{Deserialize, Serialize};

/// The most numbers in a list.
pub const MAX_WIDTH: usize = 1 << 16;

/// The mark before a number's fraction. The other one may group its thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// As in 1,250.5.
    #[serde(alias = ".")]
    Point,
    /// As in 1.250,5.
    #[serde(alias = ",")]
    Comma,
}

/// What a word is worth under each [`Decimal`].
type Readings = [Option<f64>; 2];

fn readings(word: &str) -> Readings {
    if !word.contains(['.', ','])
        && let Ok(number) = word.parse()
    {
        return [Some(number); 2];
    }
    const UNITS: [char; 8] = ['$', '€', '£', '¥', '₹', '%', ' ', '\u{a0}'];
    let word = word.trim_matches(UNITS);
    let (sign, digits) = match word.strip_prefix(['-', '−']) {
        Some(digits) => (-1.0, digits),
        None => (1.0, word.strip_prefix('+').unwrap_or(word)),
    };
    let digits = digits.trim_start_matches(UNITS);
    [['.', ','], [',', '.']].map(|[mark, grouping]| {
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let is_plain = whole.bytes().all(|byte| byte.is_ascii_digit());
        let value: f64 = match is_plain {
            true if mark == '.' => digits.parse().ok()?,
            true => format!("{whole}.{fraction}").parse().ok()?,
            false => {
                let whole = grouped(whole, grouping).or_else(|| seconds(whole))?;
                format!("{whole}.{fraction}").parse().ok()?
            }
        };
        Some(sign * value)
    })
}

/// The value of digits in groups of three, or in India of two before the last.
fn grouped(digits: &str, mark: char) -> Option<u64> {
    let groups = Vec::from_iter(digits.split([mark, ' ', '\u{a0}', '\u{202f}', '\'', '’']));
    let (first, [inner @ .., last]) = groups.split_first()? else { return None };
    let is_grouped = (1..=3).contains(&first.len())
        && first.starts_with(|digit| ('1'..='9').contains(&digit))
        && inner.iter().all(|group| (2..=3).contains(&group.len()))
        && last.len() == 3;
    groups.concat().parse().ok().filter(|_| is_grouped)
}

/// The seconds of a duration such as `1:26` or `1:34:50`.
fn seconds(duration: &str) -> Option<u64> {
    let (first, rest) = duration.split_once(':').filter(|(_, rest)| rest.len() <= 5)?;
    rest.split(':').try_fold(first.parse::<u32>().ok()?.into(), |sum: u64, part| {
        let sixtieths = part.parse::<u64>().ok().filter(|&value| part.len() == 2 && value < 60)?;
        Some(60 * sum + sixtieths)
    })
}

fn is_ambiguous(readings: &Readings) -> bool {
    matches!(readings, [Some(a), Some(b)] if a.total_cmp(b).is_ne())
}

/// The mark that some of these words need, unless none does or others need the other.
fn shown(all: impl Iterator<Item = Readings> + Clone) -> Option<Decimal> {
    match [0, 1].map(|own| all.clone().any(|both| both[own].is_some() && both[1 - own].is_none())) {
        [true, false] => Some(Decimal::Point),
        [false, true] => Some(Decimal::Comma),
        _ => None,
    }
}

impl Table {
    fn readings(&self, word: &str) -> Readings {
        match self.format.decimal {
            Some(decimal) => [readings(word)[decimal as usize]; 2],
            None if self.format.infers => readings(word),
            None => [self.ungrouped(word); 2],
        }
    }

    /// A number with no mark of thousands. A comma before three digits could be one, and so is a
    /// decimal comma only in a file that semicolons separate.
    fn ungrouped(&self, word: &str) -> Option<f64> {
        let is_decimal = |(whole, rest): (&str, &str)| {
            self.stated.separator == Some(Separator::Semicolon)
                || rest.len() != 3
                || whole.trim_start_matches('-') == "0"
        };
        match word.split_once(',') {
            Some(parts) if is_decimal(parts) => word.replacen(',', ".", 1).parse().ok(),
            _ => word.parse().ok(),
        }
    }

    pub fn is_number(&self, word: &str) -> bool {
        self.readings(word) != [None; 2]
    }

    /// The number in each row, or NaN where it is missing. `advice` says what to do about other text.
    pub fn numbers(&self, column: usize, advice: &str) -> Result<Vec<f64>, Error> {
        let is_sound = |number: f64| (number as f32).is_finite();
        let own = &self.columns[column];
        if let (Values::Numbers(values), None) = (&own.values, &self.format.missing)
            && values.iter().all(|&value| value.is_nan() || is_sound(value))
        {
            return Ok(values.clone());
        }
        let dictionary = own.dictionary();
        let values = self.word_values(column)?;
        let Some(row) = dictionary.first_row(|code| {
            !values[code].is_some_and(is_sound)
                && !self.format.is_missing(dictionary.word(code as u32))
        }) else {
            return Ok(
                dictionary.expand(&Vec::from_iter(values.iter().map(|it| it.unwrap_or(f64::NAN))))
            );
        };
        let cell = dictionary.cell(row);
        let name = &own.name;
        Err(self.error(
            row,
            format!("`{cell}` is not a finite number, but `{name}` holds numbers; {advice}"),
        ))
    }

    /// The value of each word of a column that is a number, and not missing.
    pub(super) fn word_values(&self, column: usize) -> Result<Vec<Option<f64>>, Error> {
        let own = &self.columns[column];
        let dictionary = own.dictionary();
        let read = |word: &str| match &own.values {
            _ if self.format.is_missing(word) => [None; 2],
            Values::Numbers(_) => [word.parse().ok(); 2],
            _ => self.readings(word),
        };
        let all = Vec::from_iter(dictionary.words().map(read));
        let preferred = match dictionary.first_row(|code| is_ambiguous(&all[code])) {
            Some(row) => self.decimal(dictionary, &all, row)? as usize,
            None => 0,
        };
        Ok(all.into_iter().map(|both| both[preferred].or(both[1 - preferred])).collect())
    }

    /// How to read a column with words such as `1.380`, the first of them in `row`.
    fn decimal(&self, words: &Dictionary, all: &[Readings], row: usize) -> Result<Decimal, Error> {
        let shown_by_table = || {
            let numeric = self.columns.iter().filter(|column| {
                matches!(column.values, Values::Text(_))
                    && column.looks(|cell| self.is_number(cell) || self.format.is_missing(cell))
            });
            let all = numeric.flat_map(|column| column.sample()).map(|cell| readings(&cell));
            shown(Vec::from_iter(all).into_iter())
        };
        if let Some(decimal) = shown(all.iter().copied()).or_else(shown_by_table) {
            return Ok(decimal);
        }
        let marked = || words.words().zip(all).filter(|(_, both)| is_ambiguous(both));
        // Whatever writes 980 for 980.000 would not write 1.380 for 1.38.
        let is_grouping = all.iter().any(|both| both[0].is_some() && !is_ambiguous(both))
            && marked().any(|(word, _)| word.ends_with('0'));
        let marks = ['.', ','].map(|mark| marked().all(|(word, _)| word.contains(mark)));
        let has_semicolons = self.stated.separator == Some(Separator::Semicolon);
        let has_commas = matches!(self.stated.separator, None | Some(Separator::Comma));
        match marks {
            [true, _] if has_semicolons && is_grouping => Ok(Decimal::Comma),
            [true, _] if !has_semicolons && !is_grouping => Ok(Decimal::Point),
            [_, true] if is_grouping || has_commas => Ok(Decimal::Point),
            [_, true] if has_semicolons => Ok(Decimal::Comma),
            _ => {
                let [point, comma] = all[words.codes[row] as usize].map(Option::unwrap_or_default);
                Err(self.error(row, format!(
                    "`{}` could be {point} or {comma}; set data.decimal = \"point\" for the first, or \"comma\" for the second",
                    words.cell(row)
                )))
            }
        }
    }

    /// The width and the `[rows, width]` values of a column whose cells are lists of equally many numbers.
    pub fn vectors(&self, column: usize) -> Option<(usize, Vec<f32>)> {
        let dictionary = match &self.columns[column].values {
            Values::Vectors { width, values } => return Some((*width, values.clone())),
            Values::Text(dictionary) if self.format.infers => dictionary,
            _ => return None,
        };
        let read = |word| if self.format.is_missing(word) { Some(Vec::new()) } else { list(word) };
        let lists = dictionary.words().map(read).collect::<Option<Vec<_>>>()?;
        let width =
            lists.iter().map(Vec::len).max().filter(|width| (1..=MAX_WIDTH).contains(width))?;
        let gap = vec![f32::NAN; width];
        let row = |&code: &u32| {
            Some(&lists[code as usize]).filter(|list| !list.is_empty()).unwrap_or(&gap)
        };
        let is_even = lists.iter().all(|list| [0, width].contains(&list.len()));
        is_even.then(|| (width, dictionary.codes.iter().flat_map(row).copied().collect()))
    }
}

/// The numbers of `[1, 2]`, `(1 2)`, `{1,2}` or `1;2`.
fn list(word: &str) -> Option<Vec<f32>> {
    let inner = word.trim_start_matches(['[', '(', '{']).trim_end_matches([']', ')', '}']);
    let number = |item: &str| item.parse().ok().filter(|value: &f32| !value.is_infinite());
    let items = inner.split([',', ';', '|', ' ']).filter(|item| !item.is_empty());
    let numbers = items.map(number).collect::<Option<Vec<_>>>()?;
    (inner.len() < word.len() || numbers.len() > 1).then_some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_read_under_each_mark() {
        for (word, point, comma) in [
            ("1,250", Some(1250.0), Some(1.25)),
            ("1.250,5", None, Some(1250.5)),
            ("-$1,250.50", Some(-1250.5), None),
            ("12,34,567", Some(1_234_567.0), None),
            ("1\u{202f}250 €", Some(1250.0), Some(1250.0)),
            ("0,125", None, Some(0.125)),
            ("1234.567", Some(1234.567), None),
            ("1.5e3", Some(1500.0), None),
            ("+1:02.5", Some(62.5), None),
            ("7%", Some(7.0), Some(7.0)),
        ] {
            assert_eq!(readings(word), [point, comma], "{word}");
        }
        for word in ["", "%", "-", ".", "1,2,3", "1.2.3", "1:5", "4z", "--1"] {
            assert_eq!(readings(word), [None; 2], "{word}");
        }
    }
}
