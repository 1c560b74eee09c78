//! One step of descent: what a loss pulled from the tables, and how its gradients get back there.

use crate::error::{Error, Result};
use crate::store::Weights;
use burn::tensor::Tensor;
use graphburn_kernels::{Adjacency, LossSum, Place, Update, WholeGradient};
use graphburn_kernels::{flattened, split_rows, stack_rows, update_whole};

/// Pulls rows for a loss, and remembers where their gradients go. Autodiff tracks only these rows,
/// since the gradient of a whole table would be as large as the table.
pub struct Tape<'a> {
    weights: &'a Weights,
    pulled: Vec<Pulled>,
    assigned: Vec<(usize, Tensor<2>)>,
}

/// What a step has pulled from one table.
struct Pulled {
    ids: Vec<u32>,
    /// The rows of `ids` in parts, and after the backward pass their gradients.
    parts: Vec<Tensor<2>>,
    /// The weight decay, if it was pulled whole and no more.
    decay: Option<f32>,
    /// A factor on the learning rate.
    rate_factor: f32,
}

impl Tape<'_> {
    /// The `[ids, width]` values of some rows of table number `table`, tracked.
    pub fn pull(&mut self, table: usize, ids: &[u32]) -> Result<Tensor<2>> {
        self.pull_parts(table, ids, [ids.len()]).map(|[rows]| rows)
    }

    /// Pulls rows all at once, so that a repeated one travels once, and returns them in parts of these `lens`.
    pub fn pull_parts<const N: usize>(
        &mut self,
        table: usize,
        ids: &[u32],
        lens: [usize; N],
    ) -> Result<[Tensor<2>; N]> {
        let rows = self.weights.tables[table].pull_to_learn(ids)?;
        let parts = split_rows(rows, lens).map(|part| part.autodiff().require_grad());
        let pulled = &mut self.pulled[table];
        pulled.ids.extend(ids);
        pulled.parts.extend(parts.clone());
        pulled.decay = None;
        Ok(parts)
    }

    /// A whole table, which is tracked if it learns. If nothing else is pulled from it, `decay` times its
    /// values are added to its gradient.
    pub fn whole(&mut self, table: usize, decay: f32) -> Result<Tensor<2>> {
        let layout = self.weights.tables[table].layout();
        if layout.state == 0 {
            return self.weights.table(table).whole();
        }
        let rows = self.pull(table, &Vec::from_iter(0..layout.rows as u32))?;
        let pulled = &mut self.pulled[table];
        pulled.decay = (pulled.parts.len() == 1).then_some(decay);
        Ok(rows)
    }

    /// Has a table learn at `factor` times the step's rate.
    pub fn scale_rate(&mut self, table: usize, factor: f32) {
        self.pulled[table].rate_factor = factor;
    }

    /// Replaces a table that does not learn, after the step. All workers must give the same values.
    pub fn assign(&mut self, table: usize, values: Tensor<2>) {
        self.assigned.push((table, values));
    }
}

impl Weights {
    /// One step of descent on the sum of all workers' `loss`. Returns that `[1, 1]` sum, unread.
    pub fn descend(
        &mut self,
        update: Update,
        loss: impl FnOnce(&mut Tape) -> Result<LossSum>,
    ) -> Result<Tensor<2>> {
        let nothing =
            |_| Pulled { ids: Vec::new(), parts: Vec::new(), decay: None, rate_factor: 1.0 };
        let pulled = self.tables.iter().map(nothing).collect();
        let mut tape = Tape { weights: self, pulled, assigned: Vec::new() };
        let (mut loss, mut gradients) = loss(&mut tape)?.backward();
        let Tape { mut pulled, assigned, .. } = tape;
        for (table, Pulled { parts, .. }) in self.tables.iter().zip(&mut pulled) {
            for part in parts {
                *part = part.grad_remove(&mut gradients).ok_or_else(|| {
                    let name = &table.layout().name;
                    Error::input(format!("the model does not use its weights `{name}`"))
                })?;
            }
        }
        if self.group.size > 1 {
            loss = self.all_reduce(&mut pulled, loss)?;
        }
        self.push(pulled, update)?;
        assigned.into_iter().try_for_each(|(table, values)| self.tables[table].assign(values))?;
        Ok(loss)
    }

    /// Sums the losses of all workers in one exchange, and with them the gradients of the tables that each
    /// has a copy of. A row that no worker has pulled stays out, since it must not be updated.
    fn all_reduce(&self, pulled: &mut [Pulled], loss: Tensor<2>) -> Result<Tensor<2>> {
        let tables = self.tables.iter().zip(pulled);
        let copied =
            tables.filter(|(table, pulled)| table.share().is_none() && !pulled.parts.is_empty());
        let mut copied = Vec::from_iter(copied.map(|(_, pulled)| pulled));
        let mut matrices = vec![loss];
        for Pulled { ids, parts, decay, .. } in &mut copied {
            let mut gradients = stack_rows(std::mem::take(parts));
            if decay.is_none() {
                let mut all = self.group.all_gather(ids.clone())?.concat();
                all.sort_unstable();
                all.dedup();
                let place = |id: &u32| all.partition_point(|other| other < id) as u32;
                let edges = (0..).zip(&*ids).map(|(at, id)| [at, place(id)]);
                let sums = Adjacency::new(edges, [gradients.dims()[0], all.len()]);
                gradients = sums.sum(gradients, Place::Sender, Place::Receiver);
                *ids = all;
            }
            matrices.push(gradients);
        }
        let mut sums = flattened(matrices, |row| self.group.sum(row, &self.processor))?;
        copied.into_iter().zip(sums.drain(1..)).for_each(|(pulled, sum)| pulled.parts.push(sum));
        Ok(sums.remove(0))
    }

    /// Updates each table by its gradients, and the whole ones together.
    fn push(&mut self, pulled: Vec<Pulled>, update: Update) -> Result<()> {
        let mut wholes = Vec::new();
        for (table, Pulled { ids, mut parts, decay, rate_factor }) in
            self.tables.iter_mut().zip(pulled)
        {
            match decay {
                _ if parts.is_empty() => continue,
                Some(decay) if rate_factor == 1.0 && table.as_matrix().is_some() => {
                    let gradient = parts.remove(0);
                    wholes.extend(table.as_matrix().map(|table| WholeGradient {
                        table,
                        gradient,
                        decay,
                    }));
                    continue;
                }
                Some(decay) if decay > 0.0 => parts[0] = parts[0].clone() + table.whole()? * decay,
                _ => {}
            }
            table.push(&ids, parts, update.scaled(rate_factor))?;
        }
        update_whole(wholes, update);
        Ok(())
    }
}
