//! Pages in host memory, which need not travel.

use super::{HostPage, PageOp};
use crate::Error;
use crate::cpu::tensor;
use burn::backend::{Flex, flex::FlexTensor};
use burn::tensor::Device;

struct Page(FlexTensor);

impl AsRef<[u8]> for Page {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl PageOp for Flex {
    fn reserve(_: &Device, shape: [usize; 2]) -> Result<FlexTensor, Error> {
        Ok(tensor(vec![0.0; shape[0] * shape[1]], shape))
    }

    fn upload<E>(
        _: &Device,
        shape: [usize; 2],
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<FlexTensor, E> {
        let mut words = vec![0.0; shape[0] * shape[1]];
        fill(&mut bytemuck::cast_slice_mut(&mut words)[..len]).map(|()| tensor(words, shape))
    }

    fn download(
        pages: Vec<FlexTensor>,
    ) -> Box<dyn FnOnce() -> Result<Vec<HostPage>, Error> + Send> {
        Box::new(|| Ok(pages.into_iter().map(|page| Box::new(Page(page)) as _).collect()))
    }
}
