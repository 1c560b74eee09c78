//! Everything that a model learns: its tables, and the record of what a step pulled from them.

use crate::error::Result;
use crate::placement::Home;
use crate::rows::{Layout, Medium, PackedRows, RowFile, Rows, TensorRows, Trainable};
use burn::tensor::{Device, Tensor};
use graphburn_kernels::Update;
use std::fs::File;

/// A task's tables, in the order of its specs.
pub struct Weights {
    pub tables: Vec<Box<dyn Trainable>>,
    /// Keeps a run that is still training from reusing the slots that these tables read.
    _lock: Option<File>,
}

impl Weights {
    /// Leaves the tables in the files of their checkpoint, which is enough to answer queries.
    pub fn at_rest(tables: Vec<PackedRows>, lock: File) -> Self {
        let tables = tables.into_iter().map(|table| Box::new(table) as _).collect();
        Self { tables, _lock: Some(lock) }
    }

    /// Brings each table to its home, to train it.
    pub fn placed(
        tables: Vec<PackedRows>,
        homes: &[Home],
        device: &Device,
        row_file: impl Fn(&Layout) -> Result<RowFile>,
    ) -> Result<Self> {
        let place = |(table, home): (PackedRows, &Home)| -> Result<Box<dyn Trainable>> {
            let medium = match home {
                Home::Device => return Ok(Box::new(TensorRows::new(&table, device)?)),
                Home::Host => Medium::Memory(Vec::new()),
                Home::Disk => Medium::File(row_file(table.layout())?),
            };
            Ok(Box::new(table.moved_to(medium)?))
        };
        Ok(Self {
            tables: tables.into_iter().zip(homes).map(place).collect::<Result<_>>()?,
            _lock: None,
        })
    }

    pub fn table(&self, index: usize) -> &dyn Rows {
        &*self.tables[index]
    }

    /// One step of descent on `loss`, in the rows that it pulls. Returns the loss, unread.
    pub fn descend(
        &mut self,
        update: Update,
        loss: impl FnOnce(&mut Tape) -> Result<Tensor<1>>,
    ) -> Result<Tensor<1>> {
        let mut tape =
            Tape { weights: self, pulled: self.tables.iter().map(|_| Pulled::default()).collect() };
        let loss = loss(&mut tape)?;
        let (mut gradients, pulled) = (loss.backward(), tape.pulled);
        for (table, Pulled { ids, rows }) in self.tables.iter_mut().zip(pulled) {
            let gradient = |rows: &Tensor<2>| {
                rows.grad_remove(&mut gradients).expect("pulled rows reach the loss")
            };
            let mut parts: Vec<_> = rows.iter().map(gradient).collect();
            match parts.len() {
                0 => {}
                1 => table.push(&ids, parts.remove(0), update)?,
                _ => table.push(&ids, Tensor::cat(parts, 0), update)?,
            }
        }
        Ok(loss.without_autodiff())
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
    pub fn pull(&mut self, table: usize, ids: &[u32]) -> Result<Tensor<2>> {
        let rows = self.weights.table(table).pull(ids)?.autodiff().require_grad();
        self.pulled[table].ids.extend(ids);
        self.pulled[table].rows.push(rows.clone());
        Ok(rows)
    }
}
