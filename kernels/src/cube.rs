//! What the CubeCL forms share: strided access, reductions over a cube, and launch plumbing.
//!
//! Every index goes through the strides, an output's too: inputs can be views, and CUDA pads the
//! rows of a new tensor.

use crate::index::Index;
use burn_cubecl::{ops::numeric::empty_device, tensor::CubeTensor};
use cubecl::{calculate_cube_count_elemwise, client::Client, prelude::*, server::Handle};

/// Units in a cube that works on one row.
pub const ROW_UNITS: usize = 128;

#[cube]
pub fn index<T: CubePrimitive>(matrix: &Tensor<T>, row: usize, column: usize) -> usize {
    row * matrix.stride(0) + column * matrix.stride(1)
}

#[cube]
pub fn read<T: CubePrimitive>(matrix: &Tensor<T>, row: usize, column: usize) -> T {
    matrix[index(matrix, row, column)]
}

#[cube]
pub fn write<T: CubePrimitive>(matrix: &mut Tensor<T>, row: usize, column: usize, value: T) {
    let at = index(&*matrix, row, column);
    matrix[at] = value;
}

/// Tests the bits, since a shader compiler may assume that floats are never NaN.
#[cube]
pub fn is_finite(value: f32) -> bool {
    u32::reinterpret(value) & 0x7f80_0000 != 0x7f80_0000
}

/// The sum, or the maximum, of `value` over a cube of [`ROW_UNITS`], in a fixed order.
/// Every unit must call it, and every unit gets the result.
#[cube]
pub fn reduce<T: Numeric>(value: T, #[comptime] maximum: bool) -> T {
    let unit = UNIT_POS as usize;
    let mut shared = Shared::<[T]>::new_slice(ROW_UNITS);
    shared[unit] = value;
    sync_cube();
    #[unroll]
    for level in 1..comptime!(ROW_UNITS.ilog2() as usize + 1) {
        let half = ROW_UNITS >> level;
        if unit < half {
            let (low, high) = (shared[unit], shared[unit + half]);
            shared[unit] = if maximum { max(low, high) } else { low + high };
        }
        sync_cube();
    }
    let result = shared[0];
    sync_cube();
    result
}

/// Where the first id of at least `id` stands in the list that `query` has in a
/// [`Skip`](crate::Skip), or else where the list ends.
#[cube]
pub fn skip_position(ids: &Tensor<i32>, spans: &Tensor<i32>, query: usize, id: usize) -> usize {
    let mut low = read(spans, query, 0) as usize;
    let mut high = read(spans, query, 1) as usize;
    while low < high {
        let middle = (low + high) / 2;
        if (read(ids, 0, middle) as usize) < id {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// An uninitialised matrix on the device of `beside`.
pub fn empty(beside: &CubeTensor, shape: [usize; 2]) -> CubeTensor {
    empty_device::<f32>(beside.client.clone(), beside.device.clone(), shape.into())
}

/// The tensor itself if a kernel may change it in place, else a copy.
pub fn writable(tensor: CubeTensor) -> CubeTensor {
    if tensor.can_mut() { tensor } else { tensor.copy() }
}

/// Sends `values` to the device of `beside`, for one launch.
pub fn upload(beside: &CubeTensor, values: &[u32]) -> BufferArg {
    let handle = beside.client.create_from_slice(bytemuck::cast_slice(values));
    // SAFETY: the buffer holds exactly that many `u32`.
    unsafe { BufferArg::from_raw_parts(handle, values.len()) }
}

impl Index {
    /// It serves one device, which keeps the buffer for as long as it lives.
    pub fn handle(&self, client: &Client) -> &Handle {
        // A buffer cannot be empty.
        let values = if self.values.is_empty() { &[0] } else { &self.values[..] };
        let upload = || (client.create_from_slice(bytemuck::cast_slice(values)), self.values.len());
        &self.buffer.get_or_init(upload).0
    }

    pub fn on(&self, client: &Client) -> BufferArg {
        // SAFETY: the buffer holds exactly that many `u32`.
        unsafe { BufferArg::from_raw_parts(self.handle(client).clone(), self.len().max(1)) }
    }
}

/// A grid of at least `cubes` cubes within the device's limits, so kernels must ignore a
/// `CUBE_POS` past their work.
pub fn grid(beside: &CubeTensor, cubes: usize, units: usize) -> (CubeCount, CubeDim) {
    let dim = CubeDim::new_1d(units as u32);
    (calculate_cube_count_elemwise(&beside.client, cubes * units, dim), dim)
}

/// A grid of at least so many units.
pub fn units(client: &Client, count: usize) -> (CubeCount, CubeDim) {
    let dim = CubeDim::new_1d(ROW_UNITS as u32);
    (calculate_cube_count_elemwise(client, count.max(1), dim), dim)
}

/// A grid with a unit for each value of `out`, and perhaps more.
pub fn grid_of_values(out: &CubeTensor) -> (CubeCount, CubeDim) {
    units(&out.client, out.meta.num_elements())
}
