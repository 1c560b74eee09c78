//! Names the folder of a run that was given no `--out`.

use crate::config::Config;
use crate::run::Run;
use std::path::{Path, PathBuf};

/// `checkpoints/CONFIG` for the sample and `checkpoints/DATA-CONFIG` otherwise, numbered from the
/// second run on. To resume, it is the latest of those; else the next.
pub fn default_folder(config_file: Option<&Path>, config: &Config, resume: bool) -> PathBuf {
    let data = (!config.data.is_sample()).then_some(config.data.path.as_path());
    let stems = [data, config_file].into_iter().flatten().filter_map(Path::file_stem);
    let name = stems.map(|stem| stem.to_string_lossy()).collect::<Vec<_>>().join("-");
    let numbered = |number: usize| {
        Path::new("checkpoints").join(if number == 1 {
            name.clone()
        } else {
            format!("{name}-{number}")
        })
    };
    let runs = (1..).take_while(|&number| Run::exists(&numbered(number))).count();
    numbered(if resume { runs.max(1) } else { runs + 1 })
}
