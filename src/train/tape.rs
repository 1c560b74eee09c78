//! One step of descent: what a loss pulled from the tables, and how its gradients get back there.

use crate::error::{Error, Result};
use crate::store::Weights;
use crate::store::matrix;
use burn::tensor::Tensor;
use graphburn_kernels::{Update, stack_rows};

/// Pulls rows for a loss, and remembers where their gradients go. Autodiff tracks only these rows,
/// since the gradient of a whole table would be as large as the table.
pub struct Tape<'a> {
    weights: &'a Weights,
    pulled: Vec<Pulled>,
    assigned: Vec<(usize, Tensor<2>)>,
}

#[derive(Default)]
struct Pulled {
    ids: Vec<u32>,
    rows: Vec<Tensor<2>>,
    decay: f32,
}

/// The gradients of some rows of table number `table`.
struct Push {
    table: usize,
    ids: Vec<u32>,
    gradients: Tensor<2>,
}

impl Tape<'_> {
    /// The `[ids, width]` values of some rows of table number `table`, tracked.
    pub fn pull(&mut self, table: usize, ids: &[u32]) -> Result<Tensor<2>> {
        let rows = self.weights.table(table).pull(ids)?.autodiff().require_grad();
        self.pulled[table].ids.extend(ids);
        self.pulled[table].rows.push(rows.clone());
        Ok(rows)
    }

    /// A whole table, with `decay` times its values added to its gradient. It is tracked if it learns.
    pub fn whole(&mut self, table: usize, decay: f32) -> Result<Tensor<2>> {
        let layout = self.weights.tables[table].layout();
        if layout.state == 0 {
            return self.weights.table(table).whole();
        }
        self.pulled[table].decay = decay / self.weights.group.size as f32;
        self.pull(table, &Vec::from_iter(0..layout.rows as u32))
    }

    /// Replaces a table that does not learn, after the step. All workers must give the same values.
    pub fn assign(&mut self, table: usize, values: Tensor<2>) {
        self.assigned.push((table, values));
    }
}

impl Weights {
    /// One step of descent on the sum of all workers' `loss`. Returns that sum, unread.
    pub fn descend(
        &mut self,
        update: Update,
        loss: impl FnOnce(&mut Tape) -> Result<Tensor<1>>,
    ) -> Result<Tensor<1>> {
        let pulled = self.tables.iter().map(|_| Pulled::default()).collect();
        let mut tape = Tape { weights: self, pulled, assigned: Vec::new() };
        let loss = loss(&mut tape)?;
        let mut gradients = loss.backward();
        let Tape { pulled, assigned, .. } = tape;

        let mut own = Vec::new();
        let mut replicated = Vec::new();
        for (table, Pulled { ids, rows, decay }) in pulled.into_iter().enumerate() {
            let gradient = |rows: Tensor<2>| {
                let gradient = rows.grad_remove(&mut gradients).ok_or_else(|| {
                    let name = &self.tables[table].layout().name;
                    Error::input(format!("the model does not use its weights `{name}`"))
                })?;
                Ok(if decay > 0.0 { gradient + rows.without_autodiff() * decay } else { gradient })
            };
            if rows.is_empty() {
                continue;
            }
            let gradients = stack_rows(rows.into_iter().map(gradient).collect::<Result<_>>()?);
            let is_replicated = self.group.size > 1 && self.tables[table].share().is_none();
            if is_replicated { &mut replicated } else { &mut own }.push(Push {
                table,
                ids,
                gradients,
            });
        }
        let mut loss = loss.without_autodiff();
        if self.group.size > 1 {
            (replicated, loss) = self.all_reduce(replicated, loss)?;
        }
        for Push { table, ids, gradients } in own.into_iter().chain(replicated) {
            self.tables[table].push(&ids, gradients, update)?;
        }
        assigned.into_iter().try_for_each(|(table, values)| self.tables[table].assign(values))?;
        Ok(loss)
    }

    /// Sums the pushes and the losses of all workers in one exchange. Each row's gradient has a count
    /// after it, since a row that no worker pulled must not be updated.
    fn all_reduce(&self, pushes: Vec<Push>, loss: Tensor<1>) -> Result<(Vec<Push>, Tensor<1>)> {
        let device = loss.device();
        let mut values = loss.try_into_vec_as::<f32>()?;
        let mut spans = Vec::new();
        for Push { table, ids, gradients } in pushes {
            let [rows, width] = self.tables[table].shape();
            let start = values.len();
            values.resize(start + rows * (width + 1), 0.0);
            for (&id, row) in
                ids.iter().zip(gradients.try_into_vec_as::<f32>()?.chunks_exact(width))
            {
                let sums = &mut values[start + id as usize * (width + 1)..][..=width];
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
                sums[width] = 1.0;
            }
            spans.push((table, start..values.len(), width));
        }
        let sums = self.group.all_reduce(&values)?;
        let push = |(table, span, width): (usize, std::ops::Range<usize>, usize)| {
            let pulled =
                (0..).zip(sums[span].chunks_exact(width + 1)).filter(|(_, row)| row[width] > 0.0);
            let (ids, rows): (Vec<u32>, Vec<_>) =
                pulled.map(|(id, row)| (id, &row[..width])).unzip();
            Push { table, ids, gradients: matrix(rows.concat(), width, &device) }
        };
        Ok((spans.into_iter().map(push).collect(), Tensor::from_data([sums[0]], &device)))
    }
}
