use super::{Output, compute::Compute, trained::Trained};
use crate::display::Display;
use crate::error::{Error, Result};
use crate::link;
use crate::stop::Stop;
use graphburn_data::triples::Split;
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
enum HeldOut {
    Valid,
    Test,
}

/// Print a run's filtered MRR and Hits@k
#[derive(clap::Args)]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// The triples to rank
    #[arg(long, value_enum, default_value_t = HeldOut::Test)]
    split: HeldOut,
    /// Other triples, matched to the run by label [default: those it was trained with]
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let mut trained = Trained::open(&self.run, &self.compute)?;
        if let Some(path) = self.data {
            trained.config.data.path = path.clone();
            let other = link::read_graph(&trained.config)?;
            trained.graph = trained.graph.adopt(&other).map_err(|cause| {
                Error::in_file(&path, format!("the run was trained on other data: {cause}"))
            })?;
        }
        let split = match self.split {
            HeldOut::Valid => Split::Valid,
            HeldOut::Test => Split::Test,
        };
        let triples = trained.graph.triples(split);
        if triples.is_empty() {
            return Err(Error::Input(format!("the data has no {} triples", split.name())));
        }
        let (task, weights) = trained.model()?;
        let metrics =
            task.evaluate(&weights, triples, Display::watch("ranking", &Stop::default()))?;
        output.print(&metrics, || format!("{}  filtered {metrics}", split.name()))
    }
}
