//! GraphML, as a table of nodes and a table of edges. Its attributes are their columns.

use super::builder::Builder;
use super::lines::open_text;
use crate::Error;
use crate::table::{Table, truth};
use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape::resolve_predefined_entity};
use std::io::Read;
use std::path::Path;

pub const TABLES: [&str; 2] = ["nodes", "edges"];
const NODES: usize = 0;
const EDGES: usize = 1;
/// The columns that come from the elements themselves. An attribute of such a name gets another.
const OWN: [&[&str]; 2] = [&["id"], &["source", "target", "directed"]];

/// The declaration of an attribute.
struct Key {
    /// The column's name. A drawing program's keys have none.
    name: Option<String>,
    /// Whether nodes have it, and whether edges do.
    applies: [bool; 2],
    default: String,
}

/// A node or an edge whose end tag is still to come.
struct Element {
    table: usize,
    line: u64,
    cells: Vec<(String, String)>,
}

struct Parser {
    keys: IndexMap<String, Key>,
    tables: [Builder; 2],
    /// A node may hold a graph of further nodes.
    open: Vec<Element>,
    /// The key of the `data` or the `default` that is open, and its text so far.
    value: Option<(String, String)>,
    is_directed: Option<bool>,
    graphs: usize,
}

/// Reads the table of this `name`, which by default is the edges.
pub fn read(path: &Path, name: Option<&str>) -> Result<Table, Error> {
    let mut text = String::new();
    open_text(path)?.read_to_string(&mut text).map_err(|error| Error::in_file(path, error))?;
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let names = |table: usize| OWN[table].iter().take(2).map(|&name| name.into()).collect();
    let mut parser = Parser {
        keys: IndexMap::new(),
        tables: [NODES, EDGES].map(|table| Builder::new(path, names(table))),
        open: Vec::new(),
        value: None,
        is_directed: None,
        graphs: 0,
    };
    let mut line = 1;
    let mut counted = 0;
    let mut depth = 0;
    loop {
        let position = (reader.buffer_position() as usize).min(text.len());
        line +=
            text.as_bytes()[counted..position].iter().filter(|&&byte| byte == b'\n').count() as u64;
        counted = position;
        let fault = |cause: String| Error::at_line(path, line, cause);
        match reader.read_event().map_err(|error| fault(error.to_string()))? {
            Event::Start(tag) => {
                depth += 1;
                parser.start(&tag, line).map_err(fault)?;
            }
            Event::End(tag) => {
                depth -= 1;
                parser.end(tag.local_name().as_ref())?;
            }
            Event::Text(part) => parser.text(&part.xml10_content()),
            Event::CData(part) => parser.text(&part.xml10_content()),
            Event::GeneralRef(name) => match name.resolve_char_ref() {
                Ok(Some(letter)) => parser.text(letter.encode_utf8(&mut [0; 4])),
                _ => parser.text(resolve_predefined_entity(&name).ok_or_else(|| {
                    fault(format!("`&{};` is none of XML's own entities", &*name))
                })?),
            },
            Event::Eof if depth == 0 && parser.graphs > 0 => break,
            Event::Eof => return Err(fault("the file ends before a whole graph does".into())),
            _ => {}
        }
    }
    let [nodes, mut edges] = parser.tables.map(Builder::finish);
    edges.stated.is_directed = parser.is_directed;
    Ok(if name == Some(TABLES[NODES]) { in_order_of(&edges, nodes) } else { edges })
}

impl Parser {
    fn start(&mut self, tag: &BytesStart, line: u64) -> Result<(), String> {
        let mut attributes = HashMap::default();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let value = attribute
                .normalized_value(XmlVersion::Implicit1_0)
                .map_err(|error| error.to_string())?;
            attributes.insert(attribute.key.as_ref().to_owned(), value.into_owned());
        }
        let mut take = |name: &str| attributes.remove(name);
        match tag.local_name().as_ref() {
            _ if self.value.is_some() => {}
            "key" => {
                let domain = take("for").unwrap_or("all".into());
                let applies = ["node", "edge"].map(|own| [own, "all"].contains(&domain.as_str()));
                let key = Key { name: take("attr.name"), applies, default: String::new() };
                self.keys.insert(take("id").unwrap_or_default(), key);
            }
            "default" => self.value = self.keys.last().map(|(id, _)| (id.clone(), String::new())),
            "data" => self.value = Some((take("key").unwrap_or_default(), String::new())),
            "graph" if self.open.is_empty() => {
                self.graphs += 1;
                if self.graphs > 1 {
                    return Err("a second graph starts here; save each in a file of its own".into());
                }
                self.is_directed = take("edgedefault").map(|default| default == "directed");
            }
            name @ ("node" | "edge") => {
                let table = if name == "node" { NODES } else { EDGES };
                let own = OWN[table].iter().filter_map(|&name| Some((name.into(), take(name)?)));
                let mut element = Element { table, line, cells: own.collect() };
                // An edge that only repeats the default needs no column for that.
                element
                    .cells
                    .retain(|(name, cell)| name != "directed" || truth(cell) != self.is_directed);
                for key in
                    self.keys.values().filter(|key| key.applies[table] && !key.default.is_empty())
                {
                    element.set(key, key.default.clone());
                }
                self.open.push(element);
            }
            "hyperedge" => {
                return Err("a hyperedge joins more than two nodes, and no model reads that".into());
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, part: &str) {
        self.value.iter_mut().for_each(|(_, text)| *text += part);
    }

    fn end(&mut self, name: &str) -> Result<(), Error> {
        if let Some((id, text)) = self.value.take_if(|_| ["data", "default"].contains(&name)) {
            match (self.keys.get_mut(&id), self.open.last_mut()) {
                (Some(key), _) if name == "default" => key.default = text,
                (Some(key), Some(element)) => element.set(key, text),
                (None, Some(element)) => {
                    return Err(
                        self.tables[NODES].error(element.line, format!("no key has the id `{id}`"))
                    );
                }
                (_, None) => {}
            }
        } else if self.value.is_none()
            && let Some(element) = self.open.pop_if(|_| ["node", "edge"].contains(&name))
        {
            self.tables[element.table].push_record(element.line, &element.cells)?;
        }
        Ok(())
    }
}

impl Element {
    fn set(&mut self, key: &Key, text: String) {
        let Some(name) = &key.name else { return };
        let is_taken = OWN[self.table].contains(&name.as_str());
        self.cells
            .push((if is_taken { format!("{name} (attribute)") } else { name.clone() }, text));
    }
}

/// Nodes with no attributes come in the order that `edges` name them, as in a plain list of edges.
fn in_order_of(edges: &Table, mut nodes: Table) -> Table {
    if nodes.columns.len() == 1 {
        let ends = (0..edges.len()).flat_map(|row| [0, 1].map(|end| edges.cell(row, end)));
        let order: IndexSet<_> = ends.collect();
        let mut rows = Vec::from_iter(0..nodes.len());
        rows.sort_by_cached_key(|&row| {
            order.get_index_of(&nodes.cell(row, 0)).unwrap_or(usize::MAX)
        });
        nodes.select(rows);
    }
    nodes
}
