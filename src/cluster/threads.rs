//! A group of threads, through channels.

use crate::error::{Error, Result};
use std::any::Any;
use std::sync::mpsc::{Receiver, Sender, channel};

type Message = Box<dyn Any + Send>;

/// One thread's channels to and from each. Dropping them ends every wait for it.
pub struct Threads {
    to: Vec<Sender<Message>>,
    from: Vec<Receiver<Message>>,
}

impl Threads {
    pub fn connected(size: usize) -> Vec<Self> {
        let mut ends = Vec::from_iter((0..size).map(|_| Self { to: Vec::new(), from: Vec::new() }));
        for (sender, receiver) in (0..size * size).map(|pair| (pair / size, pair % size)) {
            let (to, from) = channel();
            ends[sender].to.push(to);
            ends[receiver].from.push(from);
        }
        ends
    }

    pub fn all_to_all<T: Send + 'static>(&self, parts: Vec<T>) -> Result<Vec<T>> {
        self.to.iter().zip(parts).for_each(|(to, part)| _ = to.send(Box::new(part)));
        let receive = |from: &Receiver<Message>| {
            let message = from.recv().map_err(|_| Error::abandoned())?;
            Ok(*message.downcast().expect("workers make the same calls"))
        };
        self.from.iter().map(receive).collect()
    }
}
