//! Times as people write them: numbers, or dates in seconds since 1970. With no offset, that is UTC.

use super::{Dictionary, Table, Values};
use crate::Error;
use foldhash::HashSet;
use jiff::civil::{DateTime, Time};
use jiff::fmt::{rfc2822, strtime::BrokenDownTime};
use jiff::{Timestamp, tz::Offset};
use serde::{Deserialize, Serialize};

/// How to read a date such as 01/02/24.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

/// What a time counts that is a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
}

/// What a word means under each [`DateOrder`].
type Readings = [Option<f64>; 3];
const YEAR_FIRST: usize = DateOrder::YearFirst as usize;

/// Dates that can be read in one way only. Wherever dots are usual, the day comes first.
const PLAIN: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%Y-%m",
    "%Y/%m",
    "%B %Y",
    "%b %Y",
];
/// The date formats of each [`DateOrder`].
const ORDERED: [&[&str]; 3] = [
    &["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"],
    &["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"],
    &["%y/%m/%d", "%y-%m-%d"],
];
const CLOCKS: &[&str] = &["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// A time of day, and perhaps its offset.
fn clock(text: &str) -> Option<(Time, Offset)> {
    if text.is_empty() {
        return Some((Time::midnight(), Offset::UTC));
    }
    let text = text.strip_prefix([' ', 'T', ','])?.trim_start();
    CLOCKS.iter().find_map(|spelling| {
        let (time, len) = BrokenDownTime::parse_prefix(spelling, text).ok()?;
        let offset = match text[len..].trim_start() {
            "" | "Z" | "UTC" | "GMT" => Offset::UTC,
            zone => ["%z", "%:z"]
                .iter()
                .find_map(|form| BrokenDownTime::parse(form, zone).ok())?
                .offset()?,
        };
        Some((time.to_time().ok()?, offset))
    })
}

fn spelled(spellings: &[&str], cell: &str) -> Option<Timestamp> {
    spellings.iter().find_map(|spelling| {
        let (mut date, len) = BrokenDownTime::parse_prefix(spelling, cell).ok()?;
        date.set_day(date.day().or(Some(1))).ok()?;
        // The parser would also take the 01 of 01/02/24 for a whole year, and 1.2.3 for a date.
        let date = date.to_date().ok().filter(|date| date.year() >= 1000 && len >= 6)?;
        let (time, offset) = clock(&cell[len..])?;
        offset.to_timestamp(date.to_datetime(time)).ok()
    })
}

fn seconds(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

fn readings(cell: &str) -> Readings {
    // Newer systems put a narrow no-break space before AM and PM.
    let cell = &cell.replace(['\u{202f}', '\u{a0}'], " ");
    let civil = || Offset::UTC.to_timestamp(cell.parse::<DateTime>().ok()?).ok();
    let mail = || rfc2822::DateTimeParser::new().parse_timestamp(cell).ok();
    let plain = cell.parse().ok().or_else(civil).or_else(|| spelled(PLAIN, cell)).or_else(mail);
    let mut readings = ORDERED.map(|spellings| plain.or_else(|| spelled(spellings, cell)));
    // Where the year comes first, every part has two digits.
    let is_padded = cell.split([' ', 'T', ',']).next().is_some_and(|date| date.len() == 8);
    readings[YEAR_FIRST] = plain.or(readings[YEAR_FIRST].filter(|_| is_padded));
    readings.map(|time| time.map(seconds))
}

/// Whether it is a date in any spelling.
pub fn is_date(cell: &str) -> bool {
    cell.contains(|letter: char| letter.is_ascii_digit()) && readings(cell) != [None; 3]
}

/// A time in seconds as a date, with the time of day unless that is midnight.
pub fn spell_time(seconds: f64) -> String {
    match Timestamp::from_microsecond((seconds * 1e6).round() as i64) {
        Ok(time) => time.to_string().replace("T00:00:00Z", ""),
        Err(_) => seconds.to_string(),
    }
}

/// The time that a number such as 20240131 or 202401311430 spells.
fn compact_date(number: f64) -> Option<f64> {
    let digits = number.to_string();
    let padding =
        "00000101000000".get(digits.len()..).filter(|_| digits.len().is_multiple_of(2))?;
    let time = DateTime::strptime("%Y%m%d%H%M%S", format!("{digits}{padding}")).ok()?;
    let is_plausible = digits.len() >= 6 && (1900..=2100).contains(&time.year());
    Offset::UTC.to_timestamp(time).ok().map(seconds).filter(|_| is_plausible)
}

/// Whether the dates read better in the order `own` than in the `other`: if they are sorted only so,
/// or else if they fall in far fewer years.
fn reads_better(words: &Dictionary, all: &[Readings], own: usize, other: usize) -> bool {
    const YEAR: f64 = 365.25 * 86_400.0;
    const ENOUGH: usize = 8;
    let is_sorted = |order: usize| {
        let times = || words.codes.iter().filter_map(|&code| all[code as usize][order]);
        words.distinct() >= ENOUGH && (times().is_sorted() || times().rev().is_sorted())
    };
    let periods = |order: usize, length: f64| {
        let times = all.iter().filter_map(|readings| readings[order]);
        HashSet::from_iter(times.map(|time| (time / length).floor() as i64)).len()
    };
    // The days of one month look just like one day of many years.
    let months = HashSet::from_iter(words.words().filter_map(|word| word.get(3..5)));
    match [own, other].map(is_sorted) {
        [true, false] => true,
        [false, true] => false,
        _ => {
            2 * periods(own, YEAR) <= periods(other, YEAR)
                && (own != YEAR_FIRST || months.len() > 1)
        }
    }
}

impl Table {
    /// Whether it is a number or a date.
    pub fn is_time(&self, cell: &str) -> bool {
        self.is_number(cell) && !self.format.is_missing(cell) || is_date(cell)
    }

    /// Whether each value of a column is a date, perhaps one such as 20240131.
    pub fn holds_dates(&self, column: usize) -> bool {
        let is_compact =
            |cell: &str| cell.len() == 8 && cell.parse().ok().and_then(compact_date).is_some();
        let own = &self.columns[column];
        let mut words =
            own.dictionary().words().filter(|word| !self.format.is_missing(word)).peekable();
        matches!(own.values, Values::Times(_))
            || words.peek().is_some()
                && words.all(|word| is_compact(word) || !self.is_number(word) && is_date(word))
    }

    /// The time in each row, which must have one.
    pub fn times(&self, column: usize) -> Result<Vec<f64>, Error> {
        let times = self.times_with_gaps(column)?;
        match times.iter().position(|time| time.is_nan()) {
            Some(row) => Err(self.no_time(row, column)),
            None => Ok(times),
        }
    }

    /// The time in each row, or NaN where it is missing.
    pub fn times_with_gaps(&self, column: usize) -> Result<Vec<f64>, Error> {
        let mut times = match &self.columns[column].values {
            Values::Times(times) => return Ok(times.clone()),
            Values::Numbers(numbers) if !numbers.iter().any(|it| it.is_infinite()) => {
                numbers.clone()
            }
            _ => {
                let words = self.columns[column].dictionary();
                let numbers = self.word_values(column)?;
                let is_other = |(word, number): (&str, &Option<f64>)| {
                    !number.is_some_and(f64::is_finite) && !self.format.is_missing(word)
                };
                if words.words().zip(&numbers).any(is_other) {
                    return self.dates(column, &numbers);
                }
                words.expand(&Vec::from_iter(numbers.iter().map(|it| it.unwrap_or(f64::NAN))))
            }
        };
        self.convert_to_seconds(&mut times);
        Ok(times)
    }

    /// Unless the unit is given, the size of the numbers tells it: in seconds, 10¹¹ is the year 5138.
    fn convert_to_seconds(&self, times: &mut [f64]) {
        let known = || times.iter().copied().filter(|time| !time.is_nan());
        let thousands = match self.format.time_unit {
            Some(unit) => unit as i32,
            None if !self.format.infers => 0,
            None if known().all(|time| compact_date(time).is_some()) => {
                return times
                    .iter_mut()
                    .for_each(|time| *time = compact_date(*time).unwrap_or(*time));
            }
            None => {
                let largest = known().map(f64::abs).fold(0.0, f64::max);
                [1e11, 1e14, 1e17].partition_point(|&least| least <= largest) as i32
            }
        };
        times.iter_mut().for_each(|time| *time /= 1000f64.powi(thousands));
    }

    /// The times of a column with dates, whose words that are `numbers` are seconds.
    fn dates(&self, column: usize, numbers: &[Option<f64>]) -> Result<Vec<f64>, Error> {
        let words = self.columns[column].dictionary();
        let read = |(word, number): (&str, &Option<f64>)| match number {
            Some(number) => [Some(*number).filter(|number| number.is_finite()); 3],
            None => readings(word),
        };
        let all = Vec::from_iter(words.words().zip(numbers).map(read));
        let is_given = |code: usize| !self.format.is_missing(words.word(code as u32));
        if let Some(row) = words.first_row(|code| all[code] == [None; 3] && is_given(code)) {
            return Err(self.no_time(row, column));
        }
        let orders = self.date_orders(words, &all);
        let fault =
            |row: usize, cause: &str| self.error(row, format!("`{}` {cause}", words.cell(row)));
        if let Some(row) = words.first_row(|code| all[code][orders[0]].is_none() && is_given(code))
        {
            let cause = "has its day and its month in another order than the other dates, or than data.date_order";
            return Err(fault(row, cause));
        }
        let differs =
            |code: usize| orders.iter().any(|&order| all[code][order] != all[code][orders[0]]);
        if let Some(row) = words.first_row(differs) {
            let parts = Vec::from_iter(orders.iter().map(|&order| ["day", "month", "year"][order]));
            let cause = format!(
                "could start with the {}; set data.date_order to {}-first",
                parts.join(" or with the "),
                parts.join("-first or ")
            );
            return Err(fault(row, &cause));
        }
        Ok(words
            .expand(&Vec::from_iter(all.iter().map(|times| times[orders[0]].unwrap_or(f64::NAN)))))
    }

    /// The orders that the user or the dates leave, of which there is at least one.
    fn date_orders(&self, words: &Dictionary, all: &[Readings]) -> Vec<usize> {
        if let Some(order) = self.format.date_order {
            return vec![order as usize];
        }
        let mut orders = Vec::from_iter(0..if self.format.infers { 3 } else { 2 });
        for readings in all {
            if orders.iter().any(|&order| readings[order].is_some()) {
                orders.retain(|&order| readings[order].is_some());
            }
        }
        match orders.split_last() {
            Some((&YEAR_FIRST, others @ [_, ..]))
                if all.iter().any(|it| it[others[0]] != it[YEAR_FIRST]) =>
            {
                if others.iter().all(|&other| reads_better(words, all, YEAR_FIRST, other)) {
                    vec![YEAR_FIRST]
                } else if others.iter().any(|&other| reads_better(words, all, other, YEAR_FIRST)) {
                    others.into()
                } else {
                    orders
                }
            }
            _ => orders,
        }
    }

    fn no_time(&self, row: usize, column: usize) -> Error {
        let expected = "expected a number, or a date such as 2024-12-31 or 2024-12-31 23:59:00";
        self.error(row, format!("`{}` is no time; {expected}", self.cell(row, column)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_a_time_agree() {
        // As `date -ud "2024-03-05 14:30" +%s` has it.
        let afternoon = 1_709_649_000.0;
        let midnight = 1_709_596_800.0;
        let timed = "2024-03-05T14:30:00Z|2024-03-05 16:30:00+02|2024-03-05 14:30:00.000 UTC|\
            2024/3/5 14:30|5.3.2024 14:30:00|05.03.24, 14:30|March 5, 2024 2:30 PM|\
            5 Mar 2024 15:30 +01:00|2024-03-05 15:30:00 +0100|Tue, 05 Mar 2024 14:30:00 GMT";
        timed
            .split('|')
            .for_each(|cell| assert_eq!(readings(cell), [Some(afternoon); 3], "{cell}"));
        for cell in ["2024-03-05", "5-Mar-24", "5 march 2024", "Mar 5 2024"] {
            assert_eq!(readings(cell), [Some(midnight); 3], "{cell}");
        }
        assert_eq!(readings("05/03/24")[0], Some(midnight));
        assert_eq!(readings("3/5/2024 2:30:00 pm")[1], Some(afternoon));
        assert_eq!(readings("3/5/2024 2:30\u{202f}PM")[1], Some(afternoon));
        assert_eq!(readings("24/03/05")[2], Some(midnight));
        assert_eq!(readings("13/03/2024")[1..], [None; 2]);
        assert_eq!(
            [20_240_305.0, 202_403_051_430.0].map(compact_date),
            [midnight, afternoon].map(Some)
        );
        for cell in ["", "may", "31.02.2024", "2024-03-05 14:30 EST", "1.2.3", "2024-13"] {
            assert!(!is_date(cell), "{cell}");
        }
    }
}
