//! Deals the rows of a table to workers.

use graphburn_data::random::Key;

/// The rows of one worker. Each run of `owners` ids is dealt from a random worker on, so shares are
/// random and equal, keep the order of the ids, and need no table to look them up in.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// The workers below this rank own rows.
    pub owners: usize,
    pub rank: usize,
}

impl Share {
    pub const WHOLE: Self = Self { owners: 1, rank: 0 };

    /// Who gets the first id of the run that has this position in every share.
    fn first_owner(self, position: u32) -> usize {
        Key::new(0).at(position.into()).below(self.owners as u64) as usize
    }

    pub fn owner(self, id: u32) -> usize {
        (id as usize + self.first_owner(self.position(id))) % self.owners
    }

    pub fn owns(self, id: u32) -> bool {
        self.owner(id) == self.rank
    }

    /// The place of a row in its owner's share.
    pub fn position(self, id: u32) -> u32 {
        id / self.owners as u32
    }

    /// The row at a place of this share.
    pub fn id(self, position: u32) -> u32 {
        let offset = (self.rank + self.owners - self.first_owner(position)) % self.owners;
        position * self.owners as u32 + offset as u32
    }

    /// How many of the first `rows` rows it has.
    pub fn count(self, rows: usize) -> usize {
        let runs = rows / self.owners;
        if self.rank < self.owners {
            runs + usize::from((self.id(runs as u32) as usize) < rows)
        } else {
            0
        }
    }

    /// The ids of its rows in a range, in order.
    pub fn ids(self, rows: std::ops::Range<usize>) -> Vec<u32> {
        (self.count(rows.start)..self.count(rows.end))
            .map(|position| self.id(position as u32))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_equal_ordered_and_cover_each_row_once() {
        for (rows, owners) in [(1, 3), (10, 1), (1000, 4), (1001, 7)] {
            let shares = Vec::from_iter((0..owners).map(|rank| Share { owners, rank }));
            for share in &shares {
                let ids = share.ids(0..rows);
                assert!(ids.len().abs_diff(rows / owners) <= 1 && ids.is_sorted());
                assert!(
                    (0..).zip(&ids).all(|(at, &id)| share.owns(id) && share.position(id) == at)
                );
            }
            let mut all: Vec<_> = shares.iter().flat_map(|share| share.ids(0..rows)).collect();
            all.sort_unstable();
            assert!(all.into_iter().eq(0..rows as u32));
        }
        let every_fourth = (0..4000).step_by(4).filter(|&id| Share { owners: 4, rank: 0 }.owns(id));
        assert!((200..300).contains(&every_fourth.count()));
    }
}
