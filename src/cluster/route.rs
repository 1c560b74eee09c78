//! Asks the owners of ids for something, and puts their answers back in order.

use super::Group;
use crate::error::Result;
use bytemuck::Pod;

/// Some ids, by the worker that owns each.
pub struct Route {
    pub owners: Vec<usize>,
    workers: usize,
}

impl Route {
    pub fn new(group: &Group, ids: &[u32], owner: impl Fn(u32) -> usize) -> Self {
        Self { owners: ids.iter().map(|&id| owner(id)).collect(), workers: group.size }
    }

    /// Sorts an equal number of items for each id into a part for each worker.
    pub fn split<T: Clone>(&self, items: &[T], width: usize) -> Vec<Vec<T>> {
        let mut parts = vec![Vec::new(); self.workers];
        self.owners
            .iter()
            .zip(items.chunks_exact(width))
            .for_each(|(&owner, row)| parts[owner].extend_from_slice(row));
        parts
    }

    /// The places of the ids, in the order in which [`Self::split`] deals them.
    pub fn order(&self) -> Vec<u32> {
        self.split(&Vec::from_iter(0..self.owners.len() as u32), 1).concat()
    }

    /// Puts the items that each worker has answered with back in the order of the ids.
    pub fn merge<T: Clone>(&self, parts: &[Vec<T>]) -> Vec<T> {
        let len: usize = parts.iter().map(Vec::len).sum();
        let mut items = Vec::with_capacity(len);
        let width = len / self.owners.len().max(1);
        let mut rests: Vec<_> = parts.iter().map(Vec::as_slice).collect();
        self.owners.iter().for_each(|&owner| {
            items.extend_from_slice(rests[owner].split_off(..width).unwrap_or_default())
        });
        items
    }
}

impl Group {
    /// A row for each id, which its owner gives by `answer`. That is never asked for none.
    pub fn fetch<T: Pod + Send>(
        &self,
        ids: &[u32],
        owner: impl Fn(u32) -> usize,
        answer: impl Fn(&[u32]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let answer = |ids: &[u32]| if ids.is_empty() { Ok(Vec::new()) } else { answer(ids) };
        if self.size == 1 {
            return answer(ids);
        }
        let route = Route::new(self, ids, owner);
        let requests = self.all_to_all(route.split(ids, 1))?;
        let replies = requests.iter().map(|ids| answer(ids)).collect::<Result<_>>()?;
        Ok(route.merge(&self.all_to_all(replies)?))
    }
}
