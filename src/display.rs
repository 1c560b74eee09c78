//! Shows progress on stderr: a bar on a terminal, and a line now and then elsewhere.

use crate::error::Result;
use crate::stop::Stop;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::time::{Duration, Instant};

const BAR_STEPS: f64 = 10_000.0;
const NEWS_EVERY: Duration = Duration::from_millis(200);
const LINE_EVERY: Duration = Duration::from_secs(15);

pub struct Display {
    bar: ProgressBar,
    last_line: Instant,
}

impl Display {
    pub fn new(fraction: f64) -> Self {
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
        Self { bar, last_line: Instant::now() }
    }

    /// Watches one long job: shows each fraction that it reports, and ends it if asked to stop.
    pub fn watch(job: &str, stop: &Stop) -> impl FnMut(f64) -> Result<()> {
        let mut display = Self::new(0.0);
        move |fraction| {
            display.show(job, fraction);
            stop.check()
        }
    }

    pub fn show(&mut self, job: &str, fraction: f64) {
        self.advance(fraction);
        self.status(format!("{job}: {:.0}%", 100.0 * fraction));
    }

    pub fn advance(&self, fraction: f64) {
        self.bar.set_position((fraction * BAR_STEPS) as u64);
    }

    /// A state that the next one replaces.
    pub fn status(&mut self, status: String) {
        if self.bar.is_hidden() && self.last_line.elapsed() > LINE_EVERY {
            self.line(&status);
        }
        self.bar.set_message(status);
    }

    /// A line that stays, unless such lines come too fast to read.
    pub fn news(&mut self, news: String) {
        if self.last_line.elapsed() > NEWS_EVERY {
            self.line(&news)
        } else {
            self.bar.set_message(news)
        }
    }

    /// A line that stays.
    pub fn line(&mut self, line: &str) {
        self.bar.suspend(|| tracing::info!("{line}"));
        self.last_line = Instant::now();
    }
}
