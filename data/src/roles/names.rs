//! What the name of a column says.

use crate::table::plain;

/// Those who choose, and what they choose. A column of each makes two kinds of node.
const USERS: &[&str] = &[
    "user", "customer", "client", "buyer", "member", "reviewer", "account", "visitor", "reader",
    "author", "student", "patient", "person", "session", "playlist", "actor", "uid",
];
const ITEMS: &[&str] = &[
    "item",
    "product",
    "movie",
    "film",
    "book",
    "song",
    "track",
    "artist",
    "album",
    "article",
    "paper",
    "business",
    "merchant",
    "restaurant",
    "game",
    "course",
    "video",
    "anime",
    "recipe",
    "sku",
    "asin",
    "isbn",
    "iid",
];
/// What one thing is to another of its kind.
const PARTS: &[&str] = &[
    "source",
    "target",
    "src",
    "dst",
    "dest",
    "destination",
    "origin",
    "from",
    "to",
    "head",
    "tail",
    "subject",
    "object",
    "subj",
    "obj",
    "start",
    "end",
    "sender",
    "receiver",
    "recipient",
    "left",
    "right",
    "first",
    "second",
    "other",
    "parent",
    "child",
    "friend",
    "follower",
    "followee",
    "followed",
    "following",
    "follows",
    "neighbor",
    "neighbour",
    "manager",
    "contact",
    "opponent",
    "partner",
    "winner",
    "loser",
    "home",
    "away",
    "caller",
    "callee",
    "citing",
    "cited",
    "payer",
    "payee",
    "who",
    "whom",
    "ego",
    "alter",
    "prev",
    "previous",
    "next",
    "node",
    "vertex",
    "entity",
    "col",
    "column",
    "row",
    "related",
    "reply",
    "referrer",
];

/// The two ends of an edge, in three ranks from the surest. The names of the last also serve other things.
pub const PAIRS: [&[[&str; 2]]; 3] = [
    &[["head", "tail"], ["subject", "object"], ["subj", "obj"]],
    &[
        ["source", "target"],
        ["source", "destination"],
        ["source", "dest"],
        ["src", "dst"],
        ["src", "dest"],
        ["src", "tgt"],
        ["from", "to"],
        ["sender", "receiver"],
        ["sender", "recipient"],
        ["origin", "destination"],
        ["entity1", "entity2"],
        ["node1", "node2"],
        ["id1", "id2"],
    ],
    &[["start", "end"], ["h", "t"], ["s", "o"], ["u", "v"], ["e1", "e2"]],
];
/// These tell two ends apart only beside a word for what they are, as in `user_a` and `x_id`.
pub const MARKS: [[&str; 2]; 3] = [["1", "2"], ["a", "b"], ["x", "y"]];

/// A name in Neo4j's headers, such as `born:int` or `:START_ID(Person)`.
pub struct Neo4j<'a> {
    pub property: &'a str,
    /// In capitals, such as `START_ID`.
    pub field: String,
    /// The kind of node that its ids are of.
    pub space: Option<&'a str>,
}

pub fn neo4j(name: &str) -> Option<Neo4j<'_>> {
    const FIELDS: &[&str] = &[
        "ID",
        "START_ID",
        "END_ID",
        "TYPE",
        "LABEL",
        "IGNORE",
        "INT",
        "LONG",
        "FLOAT",
        "DOUBLE",
        "BOOLEAN",
        "BYTE",
        "SHORT",
        "CHAR",
        "STRING",
        "POINT",
        "DATE",
        "LOCALTIME",
        "TIME",
        "LOCALDATETIME",
        "DATETIME",
        "DURATION",
        "VECTOR",
        // RecBole spells its types the same way.
        "TOKEN",
    ];
    let (property, rest) = name.split('{').next()?.split_once(':')?;
    let (field, space) = rest.split_once('(').unwrap_or((rest, ""));
    let field = field.trim_end_matches("[]").to_uppercase();
    let space = space.strip_suffix(')');
    FIELDS.contains(&field.as_str()).then_some(Neo4j { property, field, space })
}

pub fn is_neo4j(name: &str, field: &str) -> bool {
    neo4j(name).is_some_and(|name| name.field == field)
}

/// The name without what Neo4j writes after a property's.
pub fn without_type(name: &str) -> &str {
    neo4j(name).map(|name| name.property).filter(|property| !property.is_empty()).unwrap_or(name)
}

/// The name without letter case, punctuation or a type.
pub fn bare(name: &str) -> String {
    plain(without_type(name))
}

/// The words of a name in lower case, which punctuation, capitals and digits part.
pub fn words(name: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut before = ' ';
    for letter in name.chars() {
        let starts = !before.is_alphanumeric()
            || before.is_lowercase() && letter.is_uppercase()
            || before.is_numeric() != letter.is_numeric();
        match words.last_mut().filter(|_| !starts) {
            _ if !letter.is_alphanumeric() => {}
            Some(word) => word.extend(letter.to_lowercase()),
            None => words.push(letter.to_lowercase().collect()),
        }
        before = letter;
    }
    words
}

/// What a column holds the ids of, if its name is such as `user_id`, `userId` or `id_user`.
pub fn key_stem(name: &str) -> Option<String> {
    const ENDINGS: [&str; 5] = ["id", "idx", "key", "uuid", "fk"];
    match &words(without_type(name))[..] {
        [only] => only.strip_suffix("id").filter(|stem| is_kind(stem)).map(Into::into),
        [stem @ .., last] if ENDINGS.contains(&last.as_str()) => Some(stem.join("_")),
        [first, stem @ ..] if first == "id" => Some(stem.join("_")),
        _ => None,
    }
}

/// What the ids in a column are of, as far as its name tells.
pub fn kind_of(name: &str) -> String {
    key_stem(name).unwrap_or_else(|| words(without_type(name)).join("_"))
}

pub fn is_user(kind: &str) -> bool {
    USERS.contains(&singular(kind).as_str())
}

pub fn is_item(kind: &str) -> bool {
    ITEMS.contains(&singular(kind).as_str())
}

/// Whether it is a usual name of a kind of node.
pub fn is_kind(word: &str) -> bool {
    is_user(word) || is_item(word) || ["node", "vertex", "entity"].contains(&word)
}

/// The words of a kind's name that say what its nodes are, and not which end they are.
pub fn nouns(kind: &str) -> Vec<String> {
    let is_noun = |word: &String| {
        word.len() > 2 && word.chars().all(char::is_alphabetic) && !PARTS.contains(&word.as_str())
    };
    let nouns = words(kind).into_iter().filter(is_noun);
    nouns.filter(|word| !["name", "label", "index"].contains(&word.as_str())).collect()
}

/// The singular of a table's name, by the regular rules of English and a few common others.
pub fn singular(name: &str) -> String {
    const ENDINGS: [(&str, &str); 9] = [
        ("people", "person"),
        ("movies", "movie"),
        ("ies", "y"),
        ("sses", "ss"),
        ("ss", "ss"),
        ("ches", "ch"),
        ("xes", "x"),
        ("uses", "us"),
        ("s", ""),
    ];
    let regular =
        |(plural, singular): &(&str, &str)| Some(name.strip_suffix(plural)?.to_owned() + singular);
    ENDINGS.iter().find_map(regular).unwrap_or(name.into())
}

/// Whether it is how a program names the index of a data frame.
pub fn is_index(name: &str) -> bool {
    let name = plain(name);
    ["", "index", "level0", "rowid", "rownumber", "rownum", "rownames", "rownr"]
        .contains(&name.as_str())
        || name
            .strip_prefix("unnamed")
            .is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()))
}

/// What stands beside `end` in a bare name, as `id` does in `sourceid`.
pub fn beside<'a>(name: &'a str, end: &str) -> Option<&'a str> {
    name.strip_prefix(end).or_else(|| name.strip_suffix(end))
}

/// Whether these are such names as programs and people give the columns of edges.
pub fn is_header(cells: &[&str]) -> bool {
    let bare = Vec::from_iter(cells.iter().map(|cell| bare(cell)));
    let kinds = Vec::from_iter(cells.iter().map(|cell| kind_of(cell)));
    let has = |name: &str| bare.iter().any(|own| own == name);
    let count = |is_such: &dyn Fn(&str) -> bool| cells.iter().filter(|cell| is_such(cell)).count();
    cells[0].is_empty()
        || cells[0].starts_with("Unnamed: ")
        || count(&|cell| is_neo4j(cell, "START_ID")) > 0
        || count(&|cell| key_stem(cell).is_some()) > 1
        || PAIRS.concat().iter().any(|pair| pair.iter().all(|name| has(name)))
        || kinds.iter().any(|kind| is_user(kind)) && kinds.iter().any(|kind| is_item(kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_known_in_any_spelling() {
        for name in ["user_id", "userId", "UserID", "userid", "id_user", "User Id", "user_id:long"]
        {
            assert_eq!(key_stem(name).as_deref(), Some("user"), "{name}");
        }
        for name in ["id", "grid", "paid", "user"] {
            assert_eq!(key_stem(name), None, "{name}");
        }
    }
}
