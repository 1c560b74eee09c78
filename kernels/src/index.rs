//! Whole numbers for kernels to read.

/// Numbers that go to the device once, when a kernel first needs them, or that were made there.
#[derive(Default)]
pub(crate) struct Index {
    /// Empty if only the device has them.
    pub values: Vec<u32>,
    /// The buffer on a device, and how many numbers it holds.
    #[cfg(feature = "cube")]
    pub buffer: std::sync::OnceLock<(cubecl::server::Handle, usize)>,
}

impl Index {
    pub fn new(values: impl IntoIterator<Item = u32>) -> Self {
        Self {
            values: values.into_iter().collect(),
            #[cfg(feature = "cube")]
            buffer: Default::default(),
        }
    }

    pub fn len(&self) -> usize {
        #[cfg(feature = "cube")]
        if let Some(&(_, len)) = self.buffer.get() {
            return len;
        }
        self.values.len()
    }
}
