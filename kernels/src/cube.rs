//! What the CubeCL forms share: strided access, reductions over a cube, and launch plumbing.

use crate::index::Index;
use burn::tensor::DType;
use burn_cubecl::{ops::numeric::empty_device_contiguous_dtype, tensor::CubeTensor};
use cubecl::{calculate_cube_count_elemwise, client::Client, prelude::*, server::Handle};

/// Units in a cube that works on one row.
pub const ROW_UNITS: usize = 128;

/// A matrix as kernels see it. Every index goes through the strides, since inputs can be views, and
/// CUDA pads the rows of Burn's tensors. Unlike the layout of CubeCL's own tensor, which needs a
/// buffer for each launch, these numbers travel as arguments.
#[derive(CubeType, CubeLaunch)]
pub struct Matrix<T: CubePrimitive> {
    pub values: Box<[T]>,
    pub height: usize,
    pub width: usize,
    pub start: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

/// Some of a tensor, on its way to becoming a [`Matrix`].
#[derive(Clone, Copy)]
pub struct View<'a> {
    tensor: &'a CubeTensor,
    pub shape: [usize; 2],
    start: usize,
    strides: [usize; 2],
    /// The values from one [group](Self::first_group) to the next.
    pub group_stride: usize,
}

impl<'a> View<'a> {
    pub fn of(tensor: &'a CubeTensor) -> Self {
        let strides = tensor.meta.strides();
        Self {
            tensor,
            shape: tensor.meta.shape().dims(),
            start: 0,
            strides: [strides[0], strides[1]],
            group_stride: 0,
        }
    }

    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// The first of so many equal groups of its rows.
    pub fn first_group(mut self, groups: usize) -> Self {
        self.shape[0] /= groups;
        Self { group_stride: self.shape[0] * self.strides[0], ..self }
    }

    /// The first and the last of so many equal parts of its columns.
    pub fn outer_parts(mut self, parts: usize) -> [Self; 2] {
        self.shape[1] /= parts;
        [0, parts - 1].map(|part| Self { start: part * self.shape[1] * self.strides[1], ..self })
    }

    /// Whether its rows consist of aligned vectors of so many values.
    pub fn has_vectors(self, lanes: usize) -> bool {
        let lengths = [self.shape[1], self.start, self.strides[0]];
        self.strides[1] == 1 && lengths.iter().all(|len| len.is_multiple_of(lanes))
    }

    /// The kernel argument of a matrix of vectors, if it [has them](Self::has_vectors), or of
    /// single values for 1.
    pub fn launch<T: CubePrimitive>(self, lanes: usize) -> MatrixLaunch<T> {
        let Self { tensor, shape: [height, width], start, strides, .. } = self;
        let [width, start, row_stride] = [width, start, strides[0]].map(|len| len / lanes);
        MatrixLaunch::new(buffer(tensor), height, width, start, row_stride, strides[1])
    }
}

/// A whole tensor, for a kernel.
pub fn matrix<T: CubePrimitive>(tensor: &CubeTensor) -> MatrixLaunch<T> {
    View::of(tensor).launch(1)
}

/// A tensor's memory. It also stands in for a list that a kernel will not read.
pub fn buffer(tensor: &CubeTensor) -> BufferArg {
    let len = tensor.handle.size_in_used() as usize / size_of::<f32>();
    // SAFETY: the buffer holds exactly that many values of four bytes.
    unsafe { BufferArg::from_raw_parts(tensor.handle.clone(), len) }
}

#[cube]
pub fn index<T: CubePrimitive>(matrix: &Matrix<T>, row: usize, column: usize) -> usize {
    matrix.start + row * matrix.row_stride + column * matrix.column_stride
}

#[cube]
pub fn read<T: CubePrimitive>(matrix: &Matrix<T>, row: usize, column: usize) -> T {
    matrix.values[index(matrix, row, column)]
}

#[cube]
pub fn write<T: CubePrimitive>(matrix: &mut Matrix<T>, row: usize, column: usize, value: T) {
    let at = index(&*matrix, row, column);
    matrix.values[at] = value;
}

/// Whole tensors, for a kernel. Each takes a binding, and their number makes a variant of the kernel.
pub fn matrices<T: CubePrimitive>(tensors: &[CubeTensor]) -> SequenceArg<Matrix<T>> {
    tensors.iter().map(matrix).collect()
}

/// Reads from matrices as if each stood below the one before.
#[cube]
pub fn read_stacked<T: Numeric>(parts: &Sequence<Matrix<T>>, row: usize, column: usize) -> T {
    let mut value = T::from_int(0);
    let mut top = 0usize;
    #[unroll]
    for at in 0..parts.len() {
        let part = &parts[at];
        if row >= top && row < top + part.height {
            value = read(part, row - top, column);
        }
        top += part.height;
    }
    value
}

/// Writes to matrices as if each stood below the one before.
#[cube]
pub fn write_stacked<T: Numeric>(
    parts: &mut Sequence<Matrix<T>>,
    row: usize,
    column: usize,
    value: T,
) {
    let mut top = 0usize;
    #[unroll]
    for at in 0..parts.len() {
        let part = &mut parts[at];
        if row >= top && row < top + part.height {
            write(part, row - top, column, value);
        }
        top += part.height;
    }
}

/// How many tensors one launch may bind, beside the few that any kernel has.
pub fn spare_bindings(client: &Client) -> usize {
    (client.properties().hardware.max_bindings as usize).saturating_sub(4).clamp(2, 32)
}

/// Tests the bits, since a shader compiler may assume that floats are never NaN.
#[cube]
pub fn is_finite(value: f32) -> bool {
    u32::reinterpret(value) & 0x7f80_0000 != 0x7f80_0000
}

/// The sum of `value` over a cube of [`ROW_UNITS`], in a fixed order. Every unit must call it, and
/// every unit gets the result.
#[cube]
pub fn cube_sum<T: Numeric>(value: T) -> T {
    reduce::<T>(value, Combine::Sum)
}

/// The maximum of `value` over a cube of [`ROW_UNITS`]. Every unit must call it, and every unit gets
/// the result.
#[cube]
pub fn cube_max<T: Numeric>(value: T) -> T {
    reduce::<T>(value, Combine::Max)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Combine {
    Sum,
    Max,
}

#[cube]
fn reduce<T: Numeric>(value: T, #[comptime] combine: Combine) -> T {
    let unit = UNIT_POS as usize;
    let mut shared = Shared::<[T]>::new_slice(ROW_UNITS);
    shared[unit] = value;
    sync_cube();
    #[unroll]
    for level in 1..comptime!(ROW_UNITS.ilog2() as usize + 1) {
        let half = ROW_UNITS >> level;
        if unit < half {
            let low = shared[unit];
            let high = shared[unit + half];
            shared[unit] =
                if comptime!(combine == Combine::Max) { max(low, high) } else { low + high };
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
pub fn skip_position(ids: &Matrix<i32>, spans: &Matrix<i32>, query: usize, id: usize) -> usize {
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
    let client = beside.client.clone();
    let device = beside.device.clone();
    empty_device_contiguous_dtype(client, device, shape.into(), DType::F32)
}

/// A matrix in `memory`, with no padding after its rows.
pub fn unpadded(beside: &CubeTensor, shape: [usize; 2], memory: Handle) -> CubeTensor {
    let client = beside.client.clone();
    CubeTensor::new_contiguous(client, beside.device.clone(), shape.into(), memory, DType::F32)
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
    /// The buffer on the device. An index serves one device, which keeps the buffer for as long as it lives.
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
