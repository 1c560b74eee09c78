//! The two problems over time behind one type, and how their snapshots are split.

use super::Settings;
use super::dataset::Signature;
use crate::task::{Origin, Reopening};
use graphburn_data::Labels;
use graphburn_data::graphs::Target;
use graphburn_data::temporal::{Forecast, FutureLinks, Splits, Starts};
use std::collections::HashSet;

pub enum Problem {
    Links(FutureLinks),
    Forecast(Forecast),
}

impl Problem {
    /// Splits it as for training, unless it is not the data of the `run`. Of that data with changes,
    /// only what follows the run's training is held out.
    pub(super) fn split(
        &mut self,
        settings: &Settings,
        run: Option<(&Signature, Reopening)>,
    ) -> Result<Origin, String> {
        let times = self.target_times();
        let own = self.own_starts();
        let as_trained = match own {
            Some(starts) => Some(starts.splits(&times)).filter(|[train, ..]| !train.is_empty()),
            None => Starts::shares(
                times.len() - 1,
                settings.config.data.valid_fraction,
                settings.config.data.test_fraction,
            ),
        };
        *self.splits_mut() = as_trained.clone().unwrap_or_default();
        let (fitted, reopening) = match run {
            Some((run, _)) if run.digest == self.digest(settings) => return Ok(Origin::Same),
            Some((Signature { fitted: Some(fitted), .. }, reopening)) => (fitted, reopening),
            _ if as_trained.is_none() => return Err(self.why_no_training()),
            Some(_) => return Ok(Origin::Other),
            None => return Ok(Origin::Same),
        };
        let known: HashSet<_> = fitted.hashes.iter().collect();
        let is_edited = !reopening.is_elsewhere
            || self.hashes_before(fitted.starts.test).any(|hash| known.contains(&hash));
        let given = own.unwrap_or(Starts::AT_ONCE);
        let (origin, starts) = match own {
            _ if is_edited => {
                let Starts { valid, test } = fitted.starts;
                (
                    Origin::Edited,
                    Starts { valid: valid.max(given.valid), test: test.max(given.test) },
                )
            }
            Some(_) => (Origin::Other, given),
            None => (Origin::Whole, given),
        };
        *self.splits_mut() = starts.splits(&times);
        Ok(origin)
    }

    /// Where valid and test start, if the table has a split of its own.
    pub(super) fn own_starts(&self) -> Option<Starts> {
        match self {
            Self::Links(links) => links.events.starts,
            Self::Forecast(forecast) => forecast.signals.starts,
        }
    }

    fn why_no_training(&self) -> String {
        match self {
            Self::Links(links) => format!(
                "its times give only {} snapshots, which leaves none to train on; lower graph.stride or graph.window",
                links.count()
            ),
            Self::Forecast(Forecast { signals, lags, .. }) => {
                format!(
                    "{} periods leave none to train on, with {lags} graph.lags",
                    signals.times.len()
                )
            }
        }
    }

    fn splits_mut(&mut self) -> &mut Splits {
        match self {
            Self::Links(links) => &mut links.splits,
            Self::Forecast(forecast) => &mut forecast.splits,
        }
    }

    pub(super) fn target_times(&self) -> Vec<f64> {
        match self {
            Self::Links(links) => links.target_times(),
            Self::Forecast(forecast) => forecast.target_times(),
        }
    }

    pub(super) fn hashes_before(&self, end: f64) -> Box<dyn ExactSizeIterator<Item = u64> + '_> {
        match self {
            Self::Links(links) => Box::new(links.hashes_before(end)),
            Self::Forecast(forecast) => Box::new(forecast.hashes_before(end)),
        }
    }

    pub(super) fn digest(&self, settings: &Settings) -> u64 {
        let digest = match self {
            Self::Links(links) => links.digest(),
            Self::Forecast(forecast) => forecast.digest(),
        };
        digest.wrapping_add(u64::from(settings.directed == Some(true)))
    }

    pub fn target(&self) -> Target {
        if matches!(self, Self::Links(_)) { Target::Binary } else { Target::Regression }
    }

    pub fn ids_mut(&mut self) -> &mut Labels {
        match self {
            Self::Links(links) => &mut links.events.ids,
            Self::Forecast(forecast) => &mut forecast.signals.ids,
        }
    }

    pub fn ids(&self) -> &Labels {
        match self {
            Self::Links(links) => &links.events.ids,
            Self::Forecast(forecast) => &forecast.signals.ids,
        }
    }

    /// The snapshots that train, valid and test predict from. One more follows, whose future is unknown.
    pub fn splits(&self) -> &Splits {
        match self {
            Self::Links(links) => &links.splits,
            Self::Forecast(forecast) => &forecast.splits,
        }
    }

    /// The features of a node.
    pub fn width(&self) -> usize {
        if let Self::Forecast(forecast) = self { forecast.lags } else { FutureLinks::FEATURES }
    }

    /// `[nodes, width]` for each snapshot from `first` on.
    pub fn features(&self, first: usize) -> Box<dyn Iterator<Item = Vec<f32>> + '_> {
        match self {
            Self::Links(links) => Box::new(links.features(first)),
            Self::Forecast(forecast) => {
                Box::new((first..forecast.count()).map(|snapshot| forecast.features(snapshot)))
            }
        }
    }
}
