//! Reads a pickle as a list of plain values. Nothing is ever called: a call is only written down.
//!
//! The crates for pickles lose the state that NumPy's arrays and types are built from, and copy
//! strings, which here are gigabytes long.

use foldhash::{HashMap, HashMapExt};
use std::ops::Range;

/// The globals that arrays are made of. A pickle that names another is not a file of data.
const ALLOWED: [&str; 14] = [
    "_codecs.encode",
    "__builtin__.bytes",
    "__builtin__.list",
    "collections.OrderedDict",
    "collections.defaultdict",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
    "scipy.sparse.csr.csr_matrix",
    "scipy.sparse._csr.csr_matrix",
    "torch._utils._rebuild_tensor_v2",
];

const MAX_DEPTH: usize = 1000;
/// Past so many, each value must take two bytes of the file, as the smallest number does.
const FREE_VALUES: usize = 1 << 20;

/// A value's place in the list. Values refer to each other by it, so no nesting is recursion.
pub type Id = usize;

#[derive(Debug)]
pub enum Value {
    /// `None`, or a number that nothing here needs.
    Other,
    /// An integer or a boolean.
    Integer(i64),
    /// Where the file has its UTF-8.
    Text(Range<usize>),
    Bytes(Range<usize>),
    /// A list or a tuple, or a dictionary's keys and values in turn.
    Items(Vec<Id>),
    Global(String),
    /// `callee(*arguments)`, and then what it was filled with.
    Call {
        callee: Id,
        arguments: Id,
        state: Option<Id>,
        items: Vec<Id>,
    },
    /// A reference to data outside the pickle.
    Outside(Id),
}

/// Reads the pickle that starts at `*at` into `values`, moves `at` past it, and returns its object.
pub fn read(bytes: &[u8], at: &mut usize, values: &mut Vec<Value>) -> Result<Id, String> {
    let stack = Vec::new();
    let marks = Vec::new();
    let memo = HashMap::new();
    let mut machine = Machine { bytes, at, values, stack, marks, memo };
    loop {
        let start = *machine.at;
        match machine.step() {
            Ok(None) if machine.marks.len() > MAX_DEPTH => {
                return Err(format!("it is nested deeper than the limit of {MAX_DEPTH}"));
            }
            Ok(None) if machine.values.len() > FREE_VALUES + start / 2 => {
                return Err("it holds more objects than a file of arrays can".into());
            }
            Ok(None) => {}
            Ok(Some(object)) => return Ok(object),
            Err(Fault::Damaged) => {
                return Err(format!("it is damaged or cut short at byte {start}"));
            }
            Err(Fault::Refused(cause)) => return Err(cause),
        }
    }
}

enum Fault {
    Damaged,
    Refused(String),
}

struct Machine<'a> {
    bytes: &'a [u8],
    at: &'a mut usize,
    values: &'a mut Vec<Value>,
    stack: Vec<Id>,
    /// Heights of the stack.
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl Machine<'_> {
    /// Follows one opcode, named as in Python's `pickletools`. The last one gives the object.
    fn step(&mut self) -> Result<Option<Id>, Fault> {
        match self.number(1)? as u8 {
            b'.' => return self.pop().map(Some),                    // STOP
            0x80 => _ = self.take(1)?,                              // PROTO
            0x95 => _ = self.take(8)?,                              // FRAME
            b'(' => self.marks.push(self.stack.len()),              // MARK
            b'q' => self.number(1).and_then(|key| self.put(key))?,  // BINPUT
            b'r' => self.number(4).and_then(|key| self.put(key))?,  // LONG_BINPUT
            0x94 => self.put(self.memo.len() as u64)?,              // MEMOIZE
            b'h' => self.get(1)?,                                   // BINGET
            b'j' => self.get(4)?,                                   // LONG_BINGET
            b'a' => self.last(1).and_then(|new| self.extend(new))?, // APPEND
            b's' => self.last(2).and_then(|new| self.extend(new))?, // SETITEM
            b'e' | b'u' => self.marked().and_then(|new| self.extend(new))?, // APPENDS, SETITEMS
            // BUILD
            b'b' => match (self.pop()?, self.top()?) {
                (new, Value::Call { state, .. }) => *state = Some(new),
                _ => return Err(Fault::Damaged),
            },
            opcode => {
                let value = self.value(opcode)?;
                self.stack.push(self.values.len());
                self.values.push(value);
            }
        }
        Ok(None)
    }

    fn value(&mut self, opcode: u8) -> Result<Value, Fault> {
        Ok(match opcode {
            b'N' => Value::Other,                                            // NONE
            b'G' => self.take(8).map(|_| Value::Other)?,                     // BINFLOAT
            0x8a => self.counted(1).map(|_| Value::Other)?,                  // LONG1
            0x88 | 0x89 => Value::Integer((opcode == 0x88).into()),          // NEWTRUE, NEWFALSE
            b'K' => Value::Integer(self.number(1)? as i64),                  // BININT1
            b'M' => Value::Integer(self.number(2)? as i64),                  // BININT2
            b'J' => Value::Integer((self.number(4)? as i32).into()),         // BININT
            0x8c => Value::Text(self.counted(1)?),                           // SHORT_BINUNICODE
            b'X' => Value::Text(self.counted(4)?),                           // BINUNICODE
            0x8d => Value::Text(self.counted(8)?),                           // BINUNICODE8
            b'C' | b'U' => Value::Bytes(self.counted(1)?), // SHORT_BINBYTES, SHORT_BINSTRING
            b'B' | b'T' => Value::Bytes(self.counted(4)?), // BINBYTES, BINSTRING
            0x8e => Value::Bytes(self.counted(8)?),        // BINBYTES8
            b']' | b'}' | b')' => Value::Items(Vec::new()), // EMPTY_LIST, _DICT, _TUPLE
            b't' => Value::Items(self.marked()?),          // TUPLE
            0x85..=0x87 => Value::Items(self.last((opcode - 0x84).into())?), // TUPLE1 to 3
            b'Q' => Value::Outside(self.pop()?),           // BINPERSID
            // REDUCE, NEWOBJ
            b'R' | 0x81 => {
                let arguments = self.pop()?;
                let callee = self.pop()?;
                Value::Call { callee, arguments, state: None, items: Vec::new() }
            }
            // GLOBAL
            b'c' => {
                let module = self.line()?;
                let name = self.line()?;
                self.global(module, name)?
            }
            // STACK_GLOBAL
            0x93 => match [self.pop()?, self.pop()?].map(|id| &self.values[id]) {
                [Value::Text(name), Value::Text(module)] => {
                    self.global(module.clone(), name.clone())?
                }
                _ => return Err(Fault::Damaged),
            },
            _ => return Err(Fault::Damaged),
        })
    }

    fn global(&self, module: Range<usize>, name: Range<usize>) -> Result<Value, Fault> {
        let text = |range: Range<usize>| &self.bytes[range.start..range.end.min(range.start + 100)];
        let name = format!("{}.{}", text(module).escape_ascii(), text(name).escape_ascii());
        match ALLOWED.contains(&&*name) || name.starts_with("torch.") && name.ends_with("Storage") {
            true => Ok(Value::Global(name)),
            false => Err(Fault::Refused(format!("it names `{name}`, but may hold only arrays"))),
        }
    }

    fn take(&mut self, len: usize) -> Result<Range<usize>, Fault> {
        let end = self.at.checked_add(len).filter(|&end| end <= self.bytes.len());
        let start = std::mem::replace(self.at, end.ok_or(Fault::Damaged)?);
        Ok(start..*self.at)
    }

    fn number(&mut self, len: usize) -> Result<u64, Fault> {
        let bytes = &self.bytes[self.take(len)?];
        Ok(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The bytes that follow their count, which is `len` bytes long.
    fn counted(&mut self, len: usize) -> Result<Range<usize>, Fault> {
        self.number(len).and_then(|count| self.take(count as usize))
    }

    fn line(&mut self) -> Result<Range<usize>, Fault> {
        let len = self.bytes[*self.at..].iter().take(1000).position(|&byte| byte == b'\n');
        self.take(len.ok_or(Fault::Damaged)? + 1).map(|line| line.start..line.end - 1)
    }

    fn pop(&mut self) -> Result<Id, Fault> {
        self.stack.pop().ok_or(Fault::Damaged)
    }

    fn top(&mut self) -> Result<&mut Value, Fault> {
        Ok(&mut self.values[*self.stack.last().ok_or(Fault::Damaged)?])
    }

    fn last(&mut self, count: usize) -> Result<Vec<Id>, Fault> {
        let height = self.stack.len().checked_sub(count).ok_or(Fault::Damaged)?;
        Ok(self.stack.split_off(height))
    }

    fn marked(&mut self) -> Result<Vec<Id>, Fault> {
        let count = self.marks.pop().and_then(|height| self.stack.len().checked_sub(height));
        self.last(count.ok_or(Fault::Damaged)?)
    }

    fn extend(&mut self, new: Vec<Id>) -> Result<(), Fault> {
        let (Value::Items(items) | Value::Call { items, .. }) = self.top()? else {
            return Err(Fault::Damaged);
        };
        items.extend(new);
        Ok(())
    }

    fn put(&mut self, key: u64) -> Result<(), Fault> {
        self.memo.insert(key, *self.stack.last().ok_or(Fault::Damaged)?);
        Ok(())
    }

    fn get(&mut self, len: usize) -> Result<(), Fault> {
        let key = self.number(len)?;
        self.stack.push(*self.memo.get(&key).ok_or(Fault::Damaged)?);
        Ok(())
    }
}
