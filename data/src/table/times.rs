//! Times as people write them: numbers, or dates in seconds since 1970. With no offset, that is UTC.

use super::Sheet;
use crate::Error;
use jiff::civil::{DateTime, Time};
use jiff::fmt::{rfc2822, strtime::BrokenDownTime};
use jiff::{Timestamp, tz::Offset};
use serde::{Deserialize, Serialize};

/// How to read a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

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
const ORDERED: [&[&str]; 2] =
    [&["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"], &["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"]];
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

/// What a date means under each [`DateOrder`].
fn readings(cell: &str) -> [Option<f64>; 2] {
    let civil = || Offset::UTC.to_timestamp(cell.parse::<DateTime>().ok()?).ok();
    let mail = || rfc2822::DateTimeParser::new().parse_timestamp(cell).ok();
    let plain = cell.parse().ok().or_else(civil).or_else(|| spelled(PLAIN, cell)).or_else(mail);
    ORDERED.map(|spellings| {
        plain.or_else(|| spelled(spellings, cell)).map(|time| time.as_duration().as_secs_f64())
    })
}

/// Whether it is a date in any spelling.
pub(crate) fn is_date(cell: &str) -> bool {
    readings(cell) != [None; 2]
}

impl Sheet {
    fn readings(&self, cell: &str) -> [Option<f64>; 2] {
        let number = self.number::<f64>(cell).filter(|time| time.is_finite());
        if number.is_some() { [number; 2] } else { readings(cell) }
    }

    /// Whether it is a number or a date.
    pub fn is_time(&self, cell: &str) -> bool {
        self.readings(cell) != [None; 2]
    }

    /// The time in each row. Unless the `order` is given, the dates themselves must show it.
    pub fn times(&self, column: usize, order: Option<DateOrder>) -> Result<Vec<f64>, Error> {
        let cell = |row: usize| self.cell(row, column);
        let all = Vec::from_iter((0..self.len()).map(|row| self.readings(cell(row))));
        let shown = || {
            all.iter().find_map(|both| {
                both.iter().position(Option::is_some).filter(|_| both.contains(&None))
            })
        };
        let order = order.map(|order| order as usize).or_else(shown);
        let time = |(row, both): (usize, &[Option<f64>; 2])| {
            let cause = match (both[order.unwrap_or(0)], order) {
                (Some(_), None) if both[0] != both[1] => {
                    "could start with the day or with the month; set data.date_order to day-first or month-first"
                }
                (Some(time), _) => return Ok(time),
                _ if *both == [None; 2] => {
                    "is no time; expected a number, or a date such as 2024-12-31 or 2024-12-31 23:59:00"
                }
                _ => {
                    "has its day and its month in another order than the other dates, or than data.date_order"
                }
            };
            Err(self.error(row, format!("`{}` {cause}", cell(row))))
        };
        all.iter().enumerate().map(time).collect()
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
            .for_each(|cell| assert_eq!(readings(cell), [Some(afternoon); 2], "{cell}"));
        for cell in ["2024-03-05", "5-Mar-24", "5 march 2024", "Mar 5 2024"] {
            assert_eq!(readings(cell), [Some(midnight); 2], "{cell}");
        }
        assert_eq!(readings("05/03/24")[0], Some(midnight));
        assert_eq!(readings("3/5/2024 2:30:00 pm")[1], Some(afternoon));
        assert_eq!(readings("13/03/2024")[1], None);
        for cell in
            ["", "may", "24-03-05", "31.02.2024", "2024-03-05 14:30 EST", "1.2.3", "2024-13"]
        {
            assert!(!is_date(cell), "{cell}");
        }
    }
}
