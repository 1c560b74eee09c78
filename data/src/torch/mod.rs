//! Files that `torch.save` wrote, in its zip format or the one before PyTorch 1.6.

mod arrays;
mod pickle;

use crate::{Array, Error, Mapped};
use foldhash::HashMap;
use pickle::{Id, Value};
use std::fs::File;
use std::io::Cursor;
use std::ops::Range;
use std::path::{Path, PathBuf};
use zip::{CompressionMethod, ZipArchive};

/// How the older format starts: the pickle of a magic number.
const LEGACY_MAGIC: [u8; 10] = 0x1950_a86a_20f9_469c_fc6c_u128.to_le_bytes().as_chunks().0[0];

/// A `.pt` file that holds dictionaries of NumPy arrays or tensors.
pub struct TorchFile {
    path: PathBuf,
    bytes: Mapped,
    values: Vec<Value>,
    root: Id,
    /// Where the file has the data of each tensor.
    storages: HashMap<String, Range<usize>>,
}

impl TorchFile {
    /// Reads the structure. Arrays stay in the file until they are asked for.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::read(path, |file| {
            let start = file.bytes.streamed();
            if start.starts_with(b"PK\x03\x04") {
                file.read_zip()
            } else if start.array_windows().take(16).any(|window| *window == LEGACY_MAGIC) {
                file.read_legacy()
            } else {
                Err("torch.save did not write it".into())
            }
        })
    }

    /// Reads a plain pickle.
    pub(crate) fn pickle(path: &Path) -> Result<Self, Error> {
        Self::read(path, |file| {
            pickle::read(file.bytes.streamed(), &mut 0, &mut file.values)
                .map(|root| file.root = root)
        })
    }

    fn read(
        path: &Path,
        parse: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<Self, Error> {
        let bytes = File::open(path).and_then(|file| Mapped::new(&file));
        let bytes = bytes.map_err(|error| Error::in_file(path, error))?;
        let (values, storages) = Default::default();
        let mut file = Self { path: path.into(), bytes, values, root: 0, storages };
        parse(&mut file)
            .map_err(|cause| Error::in_file(path, format!("cannot read the file: {cause}")))?;
        Ok(file)
    }

    /// The object that was saved.
    pub fn root(&self) -> Object<'_> {
        Object { file: self, id: self.root }
    }

    /// Members lie uncompressed in one folder: `data.pkl`, and `data/KEY` for each tensor.
    fn read_zip(&mut self) -> Result<(), String> {
        let bytes = self.bytes.streamed();
        let mut object = None;
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(|error| error.to_string())?;
        for index in 0..zip.len() {
            let member = zip.by_index_raw(index).map_err(|error| error.to_string())?;
            let name = member.name().map_err(|error| error.to_string())?;
            let Some(name) = name.split_once('/').and_then(|(_, name)| name.strip_prefix("data"))
            else {
                continue;
            };
            let start = member.data_start().unwrap_or(u64::MAX) as usize;
            let range = start..start.saturating_add(member.size() as usize);
            if member.compression() != CompressionMethod::Stored || range.end > bytes.len() {
                return Err("it is damaged, or was zipped again".into());
            }
            // PyTorch can be told to write no checksums.
            if ![0, crc32fast::hash(&bytes[range.clone()])].contains(&member.crc32()) {
                return Err("it is damaged: a checksum does not match".into());
            }
            match name.strip_prefix('/') {
                Some(key) => _ = self.storages.insert(key.into(), range),
                None if name == ".pkl" => object = Some(range),
                None => {}
            }
        }
        let Range { mut start, end } = object.ok_or("the zip file has no data.pkl")?;
        self.root = pickle::read(&bytes[..end], &mut start, &mut self.values)?;
        Ok(())
    }

    /// Five pickles, of which the fourth is the object and the fifth lists the tensors' keys. Then
    /// each tensor has a count of 8 bytes, and its values.
    fn read_legacy(&mut self) -> Result<(), String> {
        let bytes = self.bytes.streamed();
        let mut at = 0;
        let mut next = || pickle::read(bytes, &mut at, &mut self.values);
        let [.., root, keys] = [next()?, next()?, next()?, next()?, next()?];
        self.root = root;
        let object = |id| Object { file: self, id };
        let mut storages = HashMap::default();
        let lens: HashMap<_, _> = (0..self.values.len())
            .filter_map(|id| object(id).storage())
            .map(|(key, element, count)| (key, count.saturating_mul(element.bytes)))
            .collect();
        for key in object(keys).items() {
            let key = key.text().unwrap_or_default();
            let end = lens.get(&key).and_then(|len| len.checked_add(at + 8));
            let end = end.filter(|&end| end <= bytes.len()).ok_or("it is damaged or cut short")?;
            storages.insert(key, at + 8..end);
            at = end;
        }
        self.storages = storages;
        Ok(())
    }
}

/// A value in a [`TorchFile`].
#[derive(Clone, Copy)]
pub struct Object<'a> {
    file: &'a TorchFile,
    id: Id,
}

impl Object<'_> {
    /// The entry of a dictionary.
    pub fn get(self, key: &str) -> Result<Self, Error> {
        let entries = self.items();
        let keys = || entries.as_chunks().0.iter().map(|[key, value]| (key.text(), *value));
        keys().find(|(found, _)| found.as_deref() == Some(key)).map(|(_, value)| value).ok_or_else(
            || {
                let found: Vec<_> = keys().take(10).filter_map(|(key, _)| key).collect();
                self.error(key, &format!("there is no such entry, only [{}]", found.join(", ")))
            },
        )
    }

    /// The entry of a dictionary that is a NumPy array or a tensor.
    pub fn array(self, key: &str) -> Result<Array, Error> {
        let extent = self.get(key)?.extent().map_err(|cause| self.error(key, &cause))?;
        Array::new(&self.file.path, Some(key), extent)
    }

    /// The entry of a dictionary that is a list or an array of text.
    pub fn texts(self, key: &str) -> Result<Vec<String>, Error> {
        let entry = self.get(key)?;
        let list = match entry.value() {
            Value::Items(_) => entry,
            _ => match entry.list_of_objects() {
                Some(list) => list,
                None => return self.array(key)?.texts(),
            },
        };
        let texts: Option<_> = list.items().into_iter().map(Self::text).collect();
        texts.ok_or_else(|| self.error(key, "expected text"))
    }

    /// Itself, if it is a NumPy array.
    pub(crate) fn as_array(self) -> Result<Array, Error> {
        let extent = self.extent().map_err(|cause| Error::in_file(&self.file.path, cause))?;
        Array::new(&self.file.path, None, extent)
    }

    /// The fields and the width of SciPy's `csr_matrix`.
    pub(crate) fn sparse_matrix(self) -> Result<(Self, usize), Error> {
        if let Value::Call { state: Some(fields), .. } = *self.value()
            && let Some(&[_, width]) = self.at(fields).get("_shape")?.counts().as_deref()
        {
            return Ok((self.at(fields), width));
        }
        Err(Error::in_file(&self.file.path, "expected a sparse matrix"))
    }

    /// The pairs in a dictionary from each node to a list of others, all below `nodes`.
    pub(crate) fn neighbours(self, nodes: usize) -> Result<Vec<[u32; 2]>, Error> {
        let entries = self.items();
        let node = |id: Self| Some(id.count().filter(|&id| id < nodes)? as u32);
        let pairs = entries.as_chunks().0.iter().flat_map(|&[own, list]| {
            list.items().into_iter().map(move |other| Some([node(own)?, node(other)?]))
        });
        // A pickle can name one long list many times over, but a real pair takes two of its bytes.
        let most = self.file.bytes.streamed().len();
        let pairs = pairs.enumerate().map(|(count, pair)| pair.filter(|_| count < most));
        pairs.collect::<Option<_>>().ok_or_else(|| {
            Error::in_file(&self.file.path, format!("expected lists of nodes below {nodes}"))
        })
    }

    /// A fault of the entry `key`.
    pub fn error(self, key: &str, cause: &str) -> Error {
        Error::in_file(&self.file.path, format!("`{key}`: {cause}"))
    }
}
