//! What the name of a class says: the number that it is, and its order.

use std::cmp::Ordering;

/// The one spelling of a number that `1`, `1.0` and `1,0` share. Whole numbers keep all their digits.
pub fn canonical(number: &str) -> String {
    let number = number.replacen(',', ".", 1);
    let whole = number.split_once('.').filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'));
    match whole.map_or(&*number, |(whole, _)| whole).parse::<i128>() {
        Ok(whole) => whole.to_string(),
        Err(_) => number.parse::<f64>().map_or(number, |value| value.to_string()),
    }
}

/// Numbers by their value, and then text by the alphabet.
pub fn by_name(a: &str, b: &str) -> Ordering {
    let number = |class: &str| canonical(class).parse().unwrap_or(f64::INFINITY);
    number(a).total_cmp(&number(b)).then_with(|| (a.to_lowercase(), a).cmp(&(b.to_lowercase(), b)))
}

/// The position of the class that a user has named, whose letter case counts only where it decides.
pub fn position(classes: &[String], name: &str) -> Option<usize> {
    let plain = |text: &str| canonical(text).to_lowercase();
    let exact = classes.iter().position(|class| class == name);
    exact.or_else(|| classes.iter().position(|class| plain(class) == plain(name)))
}
