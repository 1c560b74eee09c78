//! Recognises the calls that NumPy and PyTorch pickle their arrays as.

use super::Object;
use super::pickle::Value;
use crate::Mapped;
use crate::array::{Element, Extent, utf32};
use std::ops::Range;

const NO_ARRAY: &str = "expected a NumPy array or a tensor";

const STORAGES: [(&str, &str); 9] = [
    ("torch.LongStorage", "<i8"),
    ("torch.IntStorage", "<i4"),
    ("torch.ShortStorage", "<i2"),
    ("torch.CharStorage", "|i1"),
    ("torch.ByteStorage", "|u1"),
    ("torch.BoolStorage", "|b1"),
    ("torch.DoubleStorage", "<f8"),
    ("torch.FloatStorage", "<f4"),
    ("torch.HalfStorage", "<f2"),
];

impl<'a> Object<'a> {
    pub(super) fn extent(self) -> Result<Extent, String> {
        match self.call("._rebuild_tensor_v2") {
            Some(arguments) => self.tensor(&arguments).ok_or_else(|| NO_ARRAY.into()),
            None => self.numpy_array(),
        }
    }

    /// The items of a NumPy array of Python objects, which is how pandas holds text.
    pub(super) fn list_of_objects(self) -> Option<Self> {
        self.state().last().copied().filter(|data| matches!(data.value(), Value::Items(_)))
    }

    /// A blank array, whose state is `(version, shape, type, is column-major, bytes)`.
    fn numpy_array(self) -> Result<Extent, String> {
        let (Some(_), &[_, shape, element, order, data]) =
            (self.call("._reconstruct"), &self.state()[..])
        else {
            return Err(NO_ARRAY.into());
        };
        let element = Element::parse(&element.numpy_type().ok_or(NO_ARRAY)?)?;
        let (shape, (bytes, range)) = shape.counts().zip(data.bytes()).ok_or(NO_ARRAY)?;
        let strides = match (&shape[..], order.count()) {
            (&[rows, _], Some(1)) => vec![1, rows],
            (&[_, width], _) => vec![width, 1],
            _ => vec![1],
        };
        Ok(Extent { bytes, range, element, shape, strides })
    }

    /// `dtype(name, ..)`, whose state is `(version, byte order, ..)`.
    fn numpy_type(self) -> Option<String> {
        Some(self.state().get(1)?.text()? + &self.call(".dtype")?.first()?.text()?)
    }

    fn tensor(self, arguments: &[Self]) -> Option<Extent> {
        let &[storage, offset, shape, strides, ..] = arguments else { return None };
        let (key, element, _) = storage.storage()?;
        let Range { start, end } = *self.file.storages.get(&key)?;
        let range =
            start.saturating_add(offset.count()?.saturating_mul(element.bytes)).min(end)..end;
        let shape = shape.counts()?;
        let strides = strides.counts()?;
        Some(Extent { bytes: self.file.bytes.clone(), range, element, shape, strides })
    }

    /// The key, type and length in a reference `("storage", class, key, device, length, ..)`.
    pub(super) fn storage(self) -> Option<(String, Element, usize)> {
        let &Value::Outside(id) = self.value() else { return None };
        let &[_, class, key, _, count, ..] = &self.at(id).items()[..] else { return None };
        let (_, element) = STORAGES.iter().find(|(name, _)| class.is_global(name))?;
        Some((key.text()?, Element::parse(element).ok()?, count.count()?))
    }

    /// Protocol 2 has no bytes, so it pickles them as text, each as the character of that number.
    fn bytes(self) -> Option<(Mapped, Range<usize>)> {
        if let Value::Bytes(range) = self.value() {
            return Some((self.file.bytes.clone(), range.clone()));
        } else if self.call(".bytes").is_some() {
            return Some((self.file.bytes.clone(), 0..0));
        }
        let text = self.call(".encode")?.first()?.str()?;
        let len = text.chars().count();
        let bytes = Mapped::filled(len, |bytes| {
            bytes.iter_mut().zip(text.chars()).for_each(|(byte, letter)| *byte = letter as u8);
        });
        Some((bytes.ok()?, 0..len))
    }

    /// Python's text, or NumPy's `scalar(type, bytes)` of it.
    pub(super) fn text(self) -> Option<String> {
        let Some(arguments) = self.call(".scalar") else { return self.str().map(Into::into) };
        let (bytes, range) = arguments.get(1)?.bytes()?;
        Some(utf32(&bytes.streamed()[range]))
    }

    fn str(self) -> Option<&'a str> {
        let (Value::Text(range) | Value::Bytes(range)) = self.value() else { return None };
        str::from_utf8(&self.file.bytes.streamed()[range.clone()]).ok()
    }

    /// The arguments, if this is a call of a global whose name ends with `ending`.
    fn call(self, ending: &str) -> Option<Vec<Self>> {
        let &Value::Call { callee, arguments, .. } = self.value() else { return None };
        self.at(callee).is_global(ending).then(|| self.at(arguments).items())
    }

    fn is_global(self, ending: &str) -> bool {
        matches!(self.value(), Value::Global(name) if name.ends_with(ending))
    }

    pub(super) fn state(self) -> Vec<Self> {
        match *self.value() {
            Value::Call { state: Some(id), .. } => self.at(id).items(),
            _ => Vec::new(),
        }
    }

    pub(super) fn items(self) -> Vec<Self> {
        match self.value() {
            Value::Items(ids) | Value::Call { items: ids, .. } => {
                ids.iter().map(|&id| self.at(id)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn counts(self) -> Option<Vec<usize>> {
        self.items().into_iter().map(Self::count).collect()
    }

    pub(super) fn count(self) -> Option<usize> {
        let &Value::Integer(integer) = self.value() else { return None };
        integer.try_into().ok()
    }

    pub(super) fn value(self) -> &'a Value {
        &self.file.values[self.id]
    }

    pub(super) fn at(self, id: usize) -> Self {
        Self { id, ..self }
    }
}
