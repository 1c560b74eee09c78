//! The cases of the operations on pages of stacked rows.

use super::inputs::{LAYOUTS, matrix, number, values};
use super::{Case, difference, launches_per_second, wait_for};
use crate::device::Processor;
use crate::pages::child;
use crate::{Dtype, Error, Location, Optimizer, Pages, RowFormat, Seeds, Update, WholeGradient};
use crate::{flattened, stack_rows, update, update_whole};
use burn::tensor::{Device, Int, Tensor, TensorData};

/// `[rows, ids, width]`: one row, all ids the same, many repeats, mostly untouched rows, and all in order.
const SIZES: [[usize; 3]; 5] =
    [[1, 1, 1], [1, 300, 70], [37, 500, 131], [200, 60, 260], [12, 12, 130]];
const TIMED_SIZE: [usize; 3] = [8192, 2304, 256];
const SEEDS: Seeds =
    Seeds { initial: 0xfedc_ba98_7654_3210, rounding: 0x89ab_cdef, mean: 0.0, spread: 1.5 };
const STEP: u64 = 3;
const DECAY: f32 = 0.25;

#[derive(Clone, Copy)]
enum Operation {
    Gather(Dtype),
    Update(Optimizer, Dtype),
    UpdateWhole(Optimizer),
    Stack,
}

pub fn cases() -> Vec<Box<dyn Case>> {
    let optimizers = [Optimizer::Adagrad, Optimizer::RowAdagrad, Optimizer::Adam];
    let of_pages = [Dtype::F32, Dtype::F16].into_iter().flat_map(|dtype| {
        let updates = optimizers.map(|optimizer| Operation::Update(optimizer, dtype));
        [Operation::Gather(dtype)].into_iter().chain(updates)
    });
    let all = of_pages.chain(optimizers.map(Operation::UpdateWhole)).chain([Operation::Stack]);
    all.map(|operation| Box::new(operation) as _).collect()
}

/// A table in which every third row has its initial values, with some ids.
struct Table {
    pages: Pages,
    /// `[rows, width + state]` on the CPU.
    plain: Tensor<2>,
    ids: Vec<u32>,
}

fn location(id: u32) -> Location {
    Location { is_written: id % 3 != 2, ..Location::at(id) }
}

impl Table {
    /// Its rows lie in up to three pages.
    fn new([rows, count, width]: [usize; 3], state: usize, dtype: Dtype, device: &Device) -> Self {
        let format = RowFormat { width, state, dtype, seeds: SEEDS };
        let len = width + state;
        // Sums of squares are never negative.
        let signed = |(at, value): (usize, f32)| if at % len < width { value } else { value.abs() };
        let mut plain = Vec::from_iter(values(rows * len, 2).into_iter().enumerate().map(signed));
        let max_page_bytes = 4 * format.words() * rows.div_ceil(3);
        let processor = Processor { device: device.clone(), max_page_bytes, ..Processor::cpu() };
        let Ok(pages) = Pages::upload(format, rows, rows, &processor, |row, bytes| {
            format.encode(&plain[row * len..][..len], 0, bytes);
            Ok::<_, std::convert::Infallible>(())
        });
        for (id, row) in (0..).zip(plain.chunks_exact_mut(len)) {
            if !location(id).is_written {
                row.fill(0.0);
                format.initialize(id, row);
            }
        }
        let id = |index| if count == rows { index } else { number(index, 1, rows) } as u32;
        let plain = Tensor::from_data(TensorData::new(plain, [rows, len]), &Device::flex());
        Self { pages, plain, ids: (0..count).map(id).collect() }
    }

    fn locations(&self) -> Vec<Location> {
        self.ids.iter().copied().map(location).collect()
    }

    /// The rows `ids` of `plain`.
    fn picked(&self, plain: Tensor<2>) -> Tensor<2> {
        plain.select(0, Tensor::<1, Int>::from_data(&self.ids[..], &Device::flex()))
    }

    /// How far the stored rows `ids` are from those of `want`, once that is rounded as they were.
    fn stored_error(&self, want: Tensor<2>, device: &Device) -> Result<f64, Error> {
        let format = self.pages.format;
        let shape = [self.ids.len(), want.dims()[1]];
        let processor = Processor { device: device.clone(), ..Processor::cpu() };
        let mut copy = Pages::reserve(format, shape[0], &processor)?;
        copy.copy_from(
            &self.pages,
            &Vec::from_iter(self.ids.iter().zip(0..).map(|(&id, at)| [id, at])),
        );
        let mut got = vec![0.0; shape[0] * shape[1]];
        copy.download().finish(|rows| {
            got.chunks_exact_mut(shape[1])
                .zip(rows)
                .for_each(|(row, bytes)| format.decode(bytes, row))
        })?;
        let mut want = self.picked(want).try_into_vec_as::<f32>()?;
        let mut bytes = vec![0; format.bytes()];
        for (row, &id) in want.chunks_exact_mut(shape[1]).zip(&self.ids) {
            format.encode(row, child(child(SEEDS.rounding, STEP), id.into()), &mut bytes);
            format.decode(&bytes, row);
        }
        // A last bit of an `f32` tips about one rounding to 16 bits in thousands, by one step.
        let is_near = |(got, want): (&f32, &f32)| (got - want).abs() <= want.abs() / 100.0;
        let tipped = got.iter().zip(&want).filter(|(got, want)| got != want).count();
        if format.dtype == Dtype::F16
            && 100 * tipped <= got.len()
            && got.iter().zip(&want).all(is_near)
        {
            return Ok(0.0);
        }
        let [got, want] = [got, want]
            .map(|values| Tensor::from_data(TensorData::new(values, shape), &Device::flex()));
        difference(got, want)
    }
}

fn step(optimizer: Optimizer) -> Update {
    Update::new(optimizer, 0.1, STEP).with_epsilon(1e-3)
}

/// Matrices of many shapes and layouts, more than one launch takes.
fn many_matrices(width: impl Fn(usize) -> usize, device: &Device) -> Vec<Tensor<2>> {
    (0..37).map(|at| LAYOUTS[at % 3](matrix([1 + at % 5, width(at)], at, device))).collect()
}

fn whole_error(optimizer: Optimizer, device: &Device) -> Result<f64, Error> {
    let width = |at| 1 + 29 * (at % 7);
    let plain = |gradient: &Tensor<2>| {
        let [rows, width] = gradient.dims();
        matrix([rows, width + optimizer.state_width(width)], 2, &gradient.device()).abs()
    };
    let gradients = many_matrices(width, device);
    let table = |gradient: &Tensor<2>| {
        let width = gradient.dims()[1];
        let state = optimizer.state_width(width);
        let format = RowFormat { state, ..RowFormat::frozen(width, Dtype::F32) };
        Pages { format, pages: vec![plain(gradient)] }
    };
    let mut tables = Vec::from_iter(gradients.iter().map(table));
    let decay = |at: usize| DECAY * (at % 2) as f32;
    let wholes = tables.iter_mut().zip(gradients).enumerate();
    let wholes =
        wholes.map(|(at, (table, gradient))| WholeGradient { table, gradient, decay: decay(at) });
    update_whole(wholes.collect(), step(optimizer));
    let mut worst = 0f64;
    for (at, gradient) in many_matrices(width, &Device::flex()).into_iter().enumerate() {
        let [rows, width] = gradient.dims();
        let table = plain(&gradient);
        let gradient = gradient + table.clone().narrow(1, 0, width) * decay(at);
        let want =
            update::formula(table, &Vec::from_iter(0..rows as u32), gradient, step(optimizer));
        worst = worst.max(difference(tables[at].pages[0].clone(), want)?);
    }
    Ok(worst)
}

fn stack_error(device: &Device) -> Result<f64, Error> {
    let cpu = Device::flex();
    let want = Tensor::cat(many_matrices(|_| 67, &cpu), 0);
    let mut worst = difference(stack_rows(many_matrices(|_| 67, device)), want)?;
    let doubled = flattened(many_matrices(|at| 1 + at, device), |row| Ok::<_, Error>(row * 2.0))?;
    for (got, want) in doubled.into_iter().zip(many_matrices(|at| 1 + at, &cpu)) {
        worst = worst.max(difference(got, want * 2.0)?);
    }
    Ok(worst)
}

impl Operation {
    fn table(self, size: [usize; 3], device: &Device) -> Table {
        match self {
            Self::Gather(dtype) => Table::new(size, size[2], dtype, device),
            Self::Update(optimizer, dtype) => {
                Table::new(size, optimizer.state_width(size[2]), dtype, device)
            }
            Self::UpdateWhole(optimizer) => Self::Update(optimizer, Dtype::F32).table(size, device),
            Self::Stack => Table::new(size, 0, Dtype::F32, device),
        }
    }
}

impl Case for Operation {
    fn name(&self) -> String {
        match self {
            Self::Gather(dtype) => format!("gather {dtype:?}"),
            Self::Update(optimizer, dtype) => format!("update {optimizer:?} {dtype:?}"),
            Self::UpdateWhole(optimizer) => format!("update {optimizer:?} whole"),
            Self::Stack => "stack".into(),
        }
        .to_lowercase()
        .replace("rowada", "row-ada")
    }

    fn error(&self, device: &Device) -> Result<f64, Error> {
        let mut worst = 0f64;
        for (size @ [_, count, width], layout) in SIZES.into_iter().zip(LAYOUTS.iter().cycle()) {
            let mut table = self.table(size, device);
            worst = worst.max(match *self {
                Self::Stack => return stack_error(device),
                Self::UpdateWhole(optimizer) => return whole_error(optimizer, device),
                Self::Gather(_) => {
                    let want = table.picked(table.plain.clone()).narrow(1, 0, width);
                    difference(table.pages.gather(table.locations()), want)?
                }
                Self::Update(optimizer, _) => {
                    let gradients = |device| matrix([count, width], 3, device);
                    let parts = gradients(device).chunk(2, 0).into_iter().map(layout).collect();
                    table.pages.update(&table.locations(), parts, step(optimizer));
                    let plain = table.plain.clone();
                    let want = update::formula(
                        plain,
                        &table.ids,
                        gradients(&Device::flex()),
                        step(optimizer),
                    );
                    table.stored_error(want, device)?
                }
            });
        }
        Ok(worst)
    }

    fn rate(&self, device: &Device) -> Result<(&'static str, f64), Error> {
        let [_, count, width] = TIMED_SIZE;
        let mut table = self.table(TIMED_SIZE, device);
        let rows = Vec::from_iter(table.ids.iter().copied().map(Location::at));
        let gradient = matrix([count, width], 3, device);
        let state = table.pages.format.state;
        let mut whole = Pages {
            format: RowFormat { state, ..RowFormat::frozen(width, Dtype::F32) },
            pages: vec![Tensor::zeros([count, width + state], device)],
        };
        let launches = launches_per_second(|launches| {
            let mut result = gradient.clone();
            for _ in 0..launches {
                let gradient = gradient.clone();
                match *self {
                    Self::Gather(_) => result = table.pages.gather(rows.iter().copied()),
                    Self::Stack => result = stack_rows(gradient.chunk(2, 0)),
                    Self::Update(optimizer, _) => {
                        table.pages.update(&rows, vec![gradient], step(optimizer))
                    }
                    Self::UpdateWhole(optimizer) => {
                        let whole = WholeGradient { table: &mut whole, gradient, decay: DECAY };
                        update_whole(vec![whole], step(optimizer));
                    }
                }
            }
            // Work on a device happens in order.
            wait_for(result + 0.0)
        })?;
        Ok(("rows/s", launches * count as f64))
    }
}
