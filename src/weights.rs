//! Everything that a model learns: its tables, and the record of what a step pulled from them.

use crate::config::{Config, StoreKind};
use crate::error::{Error, Result};
use crate::rows::{Rows, TensorRows};
use burn::tensor::{Device, Tensor};
use graphburn_data::random::Key;
use graphburn_kernels::{Optimizer, Update, device::Processor};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A table that a task needs.
#[derive(Clone, Copy, Debug)]
pub struct TableSpec {
    pub name: &'static str,
    pub rows: usize,
    pub width: usize,
    /// Values start uniform between this and its negative.
    pub init_scale: f32,
}

/// The shape of a table as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub name: String,
    pub rows: usize,
    pub width: usize,
    pub state: usize,
}

impl Layout {
    pub fn of(spec: &TableSpec, optimizer: Optimizer) -> Self {
        Self {
            name: spec.name.into(),
            rows: spec.rows,
            width: spec.width,
            state: optimizer.state_width(spec.width),
        }
    }

    pub fn stacked_width(&self) -> usize {
        self.width + self.state
    }

    fn len(&self) -> usize {
        self.rows * self.stacked_width()
    }

    fn describe(&self) -> String {
        format!("the table of {} ({:.2} GiB)", self.name, self.len() as f64 / f64::from(1 << 28))
    }

    fn home(&self, kind: StoreKind, processor: &Processor) -> Result<Device> {
        let fits = self.len() <= processor.max_tensor_len;
        let too_large =
            || format!("{} is larger than a tensor on {} can be", self.describe(), processor.name);
        match kind {
            StoreKind::Auto | StoreKind::Device if fits => return Ok(processor.device.clone()),
            StoreKind::Device => {
                return Err(Error::Input(too_large() + "; set store.kind = \"host\""));
            }
            StoreKind::Auto => tracing::info!("{}, so it stays in host memory", too_large()),
            StoreKind::Host => {}
        }
        Ok(Device::flex())
    }
}

/// A task's tables, in the order of its specs.
pub struct Weights {
    tables: Vec<(Layout, Box<dyn Rows>)>,
}

impl Weights {
    /// The weights of step 0. A row depends only on the seed, its table's name and its id.
    pub fn initial(specs: &[TableSpec], config: &Config, processor: &Processor) -> Result<Self> {
        Self::filled(specs, config, processor, |spec, stacked| {
            let table = Key::new(config.seed).named("weights").named(spec.name);
            let stacked_width = stacked.len() / spec.rows;
            stacked.par_chunks_exact_mut(stacked_width).enumerate().for_each(|(id, row)| {
                let row_key = table.at(id as u64);
                for (column, value) in (0..).zip(&mut row[..spec.width]) {
                    *value = (2.0 * row_key.at(column).unit() - 1.0) * spec.init_scale;
                }
            });
            Ok(())
        })
    }

    /// Has `fill` write each table's stacked rows over zeros, and puts the table where it belongs.
    pub fn filled(
        specs: &[TableSpec],
        config: &Config,
        processor: &Processor,
        mut fill: impl FnMut(&TableSpec, &mut [f32]) -> Result<()>,
    ) -> Result<Self> {
        let mut tables = Vec::new();
        for spec in specs {
            let layout = Layout::of(spec, config.train.optimizer);
            let home = layout.home(config.store.kind, processor)?;
            let mut stacked = Vec::new();
            stacked.try_reserve_exact(layout.len()).map_err(|_| {
                Error::Input(format!(
                    "{} does not fit in memory; lower model.dim, or use row-adagrad",
                    layout.describe()
                ))
            })?;
            stacked.resize(layout.len(), 0.0);
            fill(spec, &mut stacked)?;
            let rows = TensorRows::new(stacked, [spec.rows, spec.width], &home, &processor.device);
            tables.push((layout, Box::new(rows) as _));
        }
        Ok(Self { tables })
    }

    pub fn table(&self, index: usize) -> &dyn Rows {
        &*self.tables[index].1
    }

    pub fn tables(&self) -> impl Iterator<Item = (&Layout, &dyn Rows)> {
        self.tables.iter().map(|(layout, rows)| (layout, &**rows))
    }

    /// One step of descent on `loss`, in the rows that it pulls. Returns the loss, unread.
    pub fn descend(
        &mut self,
        update: Update,
        loss: impl FnOnce(&mut Tape) -> Tensor<1>,
    ) -> Tensor<1> {
        let mut tape =
            Tape { weights: self, pulled: self.tables.iter().map(|_| Pulled::default()).collect() };
        let loss = loss(&mut tape);
        let (mut gradients, pulled) = (loss.backward(), tape.pulled);
        for ((_, table), Pulled { ids, rows }) in self.tables.iter_mut().zip(pulled) {
            let gradient = |rows: &Tensor<2>| {
                rows.grad_remove(&mut gradients).expect("pulled rows reach the loss")
            };
            let mut parts: Vec<_> = rows.iter().map(gradient).collect();
            match parts.len() {
                0 => {}
                1 => table.push(&ids, parts.remove(0), update),
                _ => table.push(&ids, Tensor::cat(parts, 0), update),
            }
        }
        loss.without_autodiff()
    }
}

/// Pulls rows for a loss, and remembers where their gradients go. Autodiff tracks only these rows,
/// since the gradient of a whole table would be as large as the table.
pub struct Tape<'a> {
    weights: &'a Weights,
    pulled: Vec<Pulled>,
}

#[derive(Default)]
struct Pulled {
    ids: Vec<u32>,
    rows: Vec<Tensor<2>>,
}

impl Tape<'_> {
    /// The `[ids, width]` values of some rows of table number `table`, tracked.
    pub fn pull(&mut self, table: usize, ids: &[u32]) -> Tensor<2> {
        let rows = self.weights.table(table).pull(ids).autodiff().require_grad();
        self.pulled[table].ids.extend(ids);
        self.pulled[table].rows.push(rows.clone());
        rows
    }
}
