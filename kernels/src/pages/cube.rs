//! Pages on a GPU: their transfers, and how kernels read and write their numbers.

use super::format::SPLIT_MIX;
use super::{Dtype, HostPage, PageOp, Seeds};
use crate::Error;
use crate::device::cube_device;
use burn::backend::Cube;
use burn::tensor::{DType, Device};
use burn_cubecl::tensor::CubeTensor;
use cubecl::bytes::{AccessError, AccessPolicy, AllocationController, AllocationProperty, Bytes};
use cubecl::{client::Client, prelude::*};
use std::mem::MaybeUninit;

/// From this size on, a page or a transfer is worth memory of its own.
const LARGE_BYTES: usize = 256 << 10;

/// A key of 64 bits in halves, since not every GPU has such integers.
#[derive(CubeType, CubeLaunch)]
pub struct Key {
    pub low: u32,
    pub high: u32,
}

pub fn key(bits: u64) -> KeyLaunch {
    KeyLaunch::new(bits as u32, (bits >> 32) as u32)
}

#[cube]
fn times(x: &Key, #[comptime] factor: u64) -> Key {
    let low = comptime!(factor as u32).runtime();
    let high = comptime!((factor >> 32) as u32).runtime();
    Key { low: x.low * low, high: x.low.mul_hi(low) + x.low * high + x.high * low }
}

/// `x ^ (x >> bits)`
#[cube]
fn folded(x: &Key, #[comptime] bits: u32) -> Key {
    let carried = x.high << comptime!(32 - bits);
    Key { low: x.low ^ ((x.low >> bits) | carried), high: x.high ^ (x.high >> bits) }
}

/// The GPU's form of [`super::child`].
#[cube]
pub fn child(key: &Key, index: u32) -> Key {
    let step = times(&Key { low: index + 1, high: 0u32.runtime() }, comptime!(SPLIT_MIX[0]));
    let low = key.low + step.low;
    let sum = Key { low, high: key.high + step.high + u32::cast_from(low < step.low) };
    let first = times(&folded(&sum, 30u32), comptime!(SPLIT_MIX[1]));
    let second = times(&folded(&first, 27u32), comptime!(SPLIT_MIX[2]));
    folded(&second, 31u32)
}

/// What the rows of a table start as.
#[derive(CubeType, CubeLaunch)]
pub struct Initial {
    pub key: Key,
    pub mean: f32,
    pub spread: f32,
}

pub fn initial(seeds: Seeds) -> InitialLaunch {
    InitialLaunch::new(key(seeds.initial), seeds.mean, seeds.spread)
}

#[cube]
pub fn initial_value(initial: &Initial, id: u32, column: usize) -> f32 {
    let bits = child(&child(&initial.key, id), column as u32);
    let unit = (bits.high >> 8) as f32 / 16_777_216.0;
    (2.0 * unit - 1.0) * initial.spread + initial.mean
}

/// Value number `lane` of a word. Half floats are taken apart by their bits, which any GPU can do.
#[cube]
pub fn unpack_value(word: u32, lane: usize, #[comptime] dtype: Dtype) -> f32 {
    if comptime!(dtype == Dtype::F32) {
        f32::reinterpret(word)
    } else {
        let half = word >> (16 * lane as u32);
        let magnitude = half & 0x7fff;
        let bias = select(magnitude >= 0x7c00, 0x7000_0000u32, 0x3800_0000u32);
        let subnormal = u32::reinterpret(magnitude as f32 / 16_777_216.0);
        let bits = select(magnitude < 0x400, subnormal, (magnitude << 13) + bias);
        f32::reinterpret(bits | ((half & 0x8000) << 16))
    }
}

/// The bits that `value` has as number `lane` of a word, rounded as `narrow.rs` does.
#[cube]
pub fn pack_value(value: f32, lane: usize, random: u32, #[comptime] dtype: Dtype) -> u32 {
    let bits = u32::reinterpret(value);
    if comptime!(dtype == Dtype::F32) {
        bits
    } else {
        let is_in_range = (bits & 0x7fff_ffff) <= 0x477f_e000;
        let exponent = max((bits >> 23) & 0xff, 113) - 10;
        let scaled = select(is_in_range, value, 0.0) * f32::reinterpret((254 - exponent) << 23);
        let steps = (scaled + (random >> 19) as f32 / 8192.0).floor();
        let magnitude = ((exponent - 103) << 10) + steps.abs() as u32;
        let half = magnitude | select(steps < 0.0, 0x8000u32, 0u32);
        select(is_in_range, half, 0xffffu32) << (16 * lane as u32)
    }
}

/// Number `lane` of a word of optimiser state.
#[cube]
pub fn unpack_state(word: u32, lane: usize, #[comptime] dtype: Dtype) -> f32 {
    if comptime!(dtype == Dtype::F32) {
        f32::reinterpret(word)
    } else {
        f32::reinterpret((word >> (16 * lane as u32)) << 16)
    }
}

/// The bits that `state` has as number `lane` of a word, rounded as `narrow.rs` does.
#[cube]
pub fn pack_state(state: f32, lane: usize, random: u32, #[comptime] dtype: Dtype) -> u32 {
    let bits = u32::reinterpret(state);
    if comptime!(dtype == Dtype::F32) {
        bits
    } else {
        let is_in_range = (bits & 0x7fff_ffff) <= 0x7f7f_0000;
        select(is_in_range, (bits + (random >> 16)) >> 16, 0xffffu32) << (16 * lane as u32)
    }
}

/// Bytes with no content, which `Client::staging` swaps for pinned memory without a copy.
struct Blank;

impl AllocationController for Blank {
    fn alloc_align(&self) -> usize {
        1
    }

    fn property(&self) -> AllocationProperty {
        AllocationProperty::Other
    }

    unsafe fn memory_mut(
        &mut self,
        _: AccessPolicy,
    ) -> Result<&mut [MaybeUninit<u8>], AccessError> {
        Ok(&mut [])
    }

    fn memory(&self, _: AccessPolicy) -> Result<&[MaybeUninit<u8>], AccessError> {
        Ok(&[])
    }

    unsafe fn copy_into(&self, _: &mut [u8]) {}
}

/// Memory to upload from. If it is pinned, CubeCL need not copy it on its one thread.
fn staging(client: &Client, len: usize) -> Bytes {
    if len >= LARGE_BYTES {
        // SAFETY: `staging` only asks for the length and the copy, and nothing else sees these bytes.
        let mut bytes = unsafe { Bytes::from_controller(Box::new(Blank), len) };
        client.staging(std::iter::once(&mut bytes), false);
        if bytes.property() == AllocationProperty::Pinned {
            return bytes;
        }
    }
    Bytes::from_bytes_vec(vec![0; len])
}

fn empty_page(device: &Device, shape: [usize; 2]) -> CubeTensor {
    let device = cube_device(device);
    let client = device.client();
    let memory = client.empty(4 * shape[0] * shape[1]);
    CubeTensor::new_contiguous(client, device.clone(), shape.into(), memory, DType::F32)
}

struct Page(Bytes);

impl AsRef<[u8]> for Page {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl PageOp for Cube {
    fn reserve(device: &Device, shape: [usize; 2]) -> Result<CubeTensor, Error> {
        let client = cube_device(device).client();
        // CubeCL's pool grows in pieces as large as the largest buffer that it has served.
        let page = match 4 * shape[0] * shape[1] {
            ..LARGE_BYTES => empty_page(device, shape),
            _ => client.memory_dedicated_allocation((), |()| empty_page(device, shape)),
        };
        client.check([&page.handle]).map_err(Error::of_device)?;
        Ok(page)
    }

    fn upload<E>(
        device: &Device,
        shape: [usize; 2],
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<CubeTensor, E> {
        let page = empty_page(device, shape);
        if len > 0 {
            let mut bytes = staging(&page.client, len);
            fill(&mut bytes)?;
            page.client.write(&page.handle, bytes);
        }
        Ok(page)
    }

    fn download(
        pages: Vec<CubeTensor>,
    ) -> Box<dyn FnOnce() -> Result<Vec<HostPage>, Error> + Send> {
        let client = pages[0].client.clone();
        let (result, awaited) = std::sync::mpsc::channel();
        let (started, has_started) = std::sync::mpsc::channel();
        // The future borrows its client, and so needs a thread to live on.
        std::thread::spawn(move || {
            let exact = |page: &CubeTensor| {
                let spare = page.handle.size_in_used() - 4 * page.meta.num_elements() as u64;
                page.handle.clone().offset_end(spare)
            };
            let reading = client.read_async(pages.iter().map(exact).collect());
            started.send(()).ok();
            result.send(cubecl::future::block_on(reading)).ok();
        });
        has_started.recv().ok();
        Box::new(move || {
            let pages = awaited.recv().map_err(Error::of_device)?.map_err(Error::of_device)?;
            Ok(pages.into_iter().map(|page| Box::new(Page(page)) as _).collect())
        })
    }
}
