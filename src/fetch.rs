//! Fetches a public data set, with progress, and with a question if it is large.

use crate::display::Display;
use crate::error::{Error, Result};
use graphburn_data::fetch::{DataSet, User};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

/// Fetches the public data set whose folder is `path`, if that is missing.
pub fn ensure(path: &Path) -> Result<()> {
    let is_there = |set: &&DataSet| {
        set.folder()
            .is_ok_and(|folder| std::path::absolute(folder).is_ok_and(|folder| folder == *path))
    };
    match DataSet::ALL.iter().find(is_there) {
        Some(set) if set.is_missing() => fetch(set, false).map(drop),
        _ if path.exists() => Ok(()),
        _ => {
            let advice = "give --data your files, or a name from `graphburn data list`";
            Err(Error::in_file(path, format!("there is no such file or folder; {advice}")))
        }
    }
}

/// Returns its folder. With `yes`, nothing is asked.
pub fn fetch(set: &DataSet, yes: bool) -> Result<PathBuf> {
    if !set.is_present() {
        tracing::info!("fetching {}: {}", set.name, set.about);
    }
    Ok(set.fetch(&mut Terminal { yes, display: None })?)
}

struct Terminal {
    yes: bool,
    /// The job that is shown.
    display: Option<(String, Display)>,
}

impl User for Terminal {
    fn agrees(&mut self, plan: &str) -> bool {
        let mut answer = String::new();
        if !self.yes && io::stdin().is_terminal() {
            write!(io::stderr(), "{plan}. Go ahead? [y/N] ").ok();
            io::stdin().read_line(&mut answer).ok();
        }
        self.yes || ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }

    fn progress(&mut self, job: &str, fraction: f64) {
        self.display.take_if(|(shown, _)| shown != job);
        let (_, display) = self.display.get_or_insert_with(|| (job.into(), Display::new(fraction)));
        display.show(job, fraction);
    }
}
