//! Shows progress on stderr: a bar on a terminal, and a line now and then elsewhere.

use super::signals::Signals;
use crate::observer::{Event, Observer};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

const BAR_STEPS: f64 = 10_000.0;
const NEWS_EVERY: Duration = Duration::from_millis(200);
const LINE_EVERY: Duration = Duration::from_secs(15);

/// The command's observer.
#[derive(Default)]
pub struct Terminal {
    /// The bar of the outermost job.
    bar: Mutex<Option<Bar>>,
    signals: Signals,
    listening: OnceLock<()>,
    /// Whether a large download goes ahead with no question.
    agrees: bool,
}

impl Terminal {
    pub fn agreeing() -> Self {
        Self { agrees: true, ..Self::default() }
    }
}

impl Observer for Terminal {
    fn observe(&self, event: &Event) {
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        match (event, &mut *bar) {
            (Event::Prepared, _) => _ = self.listening.get_or_init(|| {
                if let Err(error) = self.signals.listen() {
                    tracing::warn!(
                        "cannot handle signals, so one will end the run with no checkpoint: {error}"
                    );
                }
            }),
            (&Event::Progress { job, fraction }, bar) => {
                bar.get_or_insert_with(|| Bar::new(job, fraction)).show(job, fraction);
            }
            (Event::Ended(job), bar) => _ = bar.take_if(|bar| bar.job == *job),
            (Event::Loss(status), Some(bar)) => bar.status(status.to_string()),
            (Event::Validation { status, summary, is_best, .. }, Some(bar)) => {
                let mark = if *is_best { "  *" } else { "" };
                bar.news(format!("{status}  valid {summary}{mark}"));
            }
            (Event::Trial { summary, is_best }, Some(bar)) => match is_best {
                true => bar.line(&format!("{summary}  *")),
                false => bar.news(summary.to_string()),
            },
            (_, None) => {}
        }
    }

    fn should_stop(&self) -> bool {
        self.signals.has_come()
    }

    fn agrees_to(&self, plan: &str) -> bool {
        let mut answer = String::new();
        if !self.agrees && io::stdin().is_terminal() {
            write!(io::stderr(), "{plan}. Go ahead? [y/N] ").ok();
            io::stdin().read_line(&mut answer).ok();
        }
        self.agrees || ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }
}

struct Bar {
    job: String,
    bar: ProgressBar,
    last_line: Instant,
}

impl Bar {
    fn new(job: &str, fraction: f64) -> Self {
        let target = match tracing::enabled!(tracing::Level::INFO) {
            true => ProgressDrawTarget::stderr(),
            false => ProgressDrawTarget::hidden(),
        };
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {eta} left  {wide_msg}");
        let bar = ProgressBar::with_draw_target(Some(BAR_STEPS as u64), target)
            .with_style(style.expect("the template is valid"))
            .with_position((fraction * BAR_STEPS) as u64)
            .with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        Self { job: job.into(), bar, last_line: Instant::now() }
    }

    /// Shows the progress of its own job, or of one within it.
    fn show(&mut self, job: &str, fraction: f64) {
        if job == self.job {
            self.bar.set_position((fraction * BAR_STEPS) as u64);
        }
        // These show their results instead.
        if ![Event::TRAINING, Event::TUNING].contains(&job) {
            self.status(format!("{job}: {:.0}%", 100.0 * fraction));
        }
    }

    /// Shows a state that the next one replaces.
    fn status(&mut self, status: String) {
        if self.bar.is_hidden() && self.last_line.elapsed() > LINE_EVERY {
            self.line(&status);
        }
        self.bar.set_message(status);
    }

    /// Shows a line that stays, unless such lines come too fast to read.
    fn news(&mut self, news: String) {
        if self.last_line.elapsed() > NEWS_EVERY {
            self.line(&news)
        } else {
            self.bar.set_message(news)
        }
    }

    fn line(&mut self, line: &str) {
        self.bar.suspend(|| tracing::info!("{line}"));
        self.last_line = Instant::now();
    }
}
