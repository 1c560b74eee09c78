//! The generated data that temporal presets train on when they are given none.

use super::{Events, Signals, events::Event};
use crate::Labels;
use crate::random::Key;

impl Events {
    /// What [`Self::sample`] generates.
    pub const ABOUT_SAMPLE: &str = "generated messages between people who are busy for a while";
    /// The events for each node.
    const PER_NODE: u64 = 20;

    /// An event each minute from the start of 2024, between two of the people who are busy then.
    pub fn sample(nodes: usize) -> Self {
        let key = Key::new(0).named("messages");
        let nodes = nodes as u64;
        let event = |at: u64| {
            let busy = |end| {
                (at / Self::PER_NODE
                    + (f64::from(key.at(at).at(end).unit()).powi(3) * (nodes / 4) as f64) as u64)
                    % nodes
            };
            let edge = [0, 1].map(|end| key.shuffled(busy(end), nodes) as u32);
            Event { time: (1_704_067_200 + 60 * at) as f64, edge, weight: 1.0 }
        };
        Self::sorted(
            &Labels::numbered(nodes as usize),
            (0..Self::PER_NODE * nodes).map(event).collect(),
        )
    }
}

impl Signals {
    /// What [`Self::sample`] generates.
    pub const ABOUT_SAMPLE: &str =
        "generated levels at gauges round a canal, whose water flows one way";

    /// A gauge's next level follows from that of the one before it, and hardly from its own.
    pub fn sample() -> Self {
        const GAUGES: usize = 24;
        const PERIODS: usize = 200;
        let key = Key::new(0).named("gauges");
        let mut values = vec![0.0; GAUGES];
        for at in GAUGES..GAUGES * PERIODS {
            let upstream = at / GAUGES * GAUGES - GAUGES + (at + GAUGES - 1) % GAUGES;
            values.push(0.85 * values[upstream] + key.at(at as u64).unit());
        }
        let edges = (0..GAUGES as u32).map(|gauge| ([gauge, (gauge + 1) % GAUGES as u32], 1.0));
        let times = (0..PERIODS).map(|period| period.to_string()).collect();
        Self {
            ids: Labels::numbered(GAUGES),
            times,
            instants: (0..PERIODS).map(|period| period as f64).collect(),
            starts: None,
            values,
            graphs: vec![edges.collect()],
            is_directed: true,
            columns: Default::default(),
        }
    }
}
