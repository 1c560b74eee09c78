//! Chooses where each table lives while it trains, or refuses a job that fits nowhere.

use crate::cluster::{Worker, Workers};
use crate::config::{Config, StoreKind};
use crate::error::{Error, Result};

use crate::machine;
use crate::store::{Layout, TableSpec, resident::is_dense};
use graphburn_kernels::Dtype;
use graphburn_kernels::device::{Backend, Processor};
use indicatif::HumanBytes;
use std::path::Path;

/// Two checkpoints are kept, and a third is in the making.
const VERSIONS: u64 = 3;

/// Where a table lives while it trains.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Tier {
    Device,
    Host,
    Disk,
}

/// Bytes that are free.
#[derive(Clone, Copy, Debug)]
pub struct FreeSpace {
    pub memory: u64,
    pub disk: u64,
    /// If that disk is a tmpfs, whose files take memory: the bytes of those that the run replaces.
    disk_in_memory: Option<u64>,
}

impl FreeSpace {
    /// What a run may take, if its checkpoints go to `folder` and replace those that are there.
    pub fn at(folder: &Path) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
        let disk = folder.ancestors().find_map(|path| fs4::available_space(path).ok());
        let files = folder.read_dir().into_iter().flatten().flatten();
        let size = |path| fs4::FileExt::allocated_size(&std::fs::File::open(path).ok()?).ok();
        // The rest is for the steps, and for the pages of mapped files.
        let memory = machine::free_memory() / 4 * 3;
        let replaced: u64 = files.filter_map(|file| size(file.path())).sum();
        Self {
            memory,
            disk: disk.unwrap_or(u64::MAX).saturating_add(replaced),
            disk_in_memory: machine::is_in_memory(&folder).then_some(replaced),
        }
    }

    fn holds(self, need: Need) -> bool {
        let files = self.disk_in_memory.map_or(0, |replaced| need.disk.saturating_sub(replaced));
        need.disk <= self.disk && need.memory + files <= self.memory && machine::grants(need.memory)
    }
}

/// Bytes that a job needs.
#[derive(Clone, Copy)]
struct Need {
    memory: u64,
    disk: u64,
}

/// The floats in the largest tensor that a job makes: at most 2 GiB.
fn tensor_limit(processor: &Processor) -> usize {
    processor.max_tensor_len.min(1 << 29)
}

/// The bytes of a GPU that its tables and caches may take, beside steps of about `step_floats`. Those get
/// twice that, since a pool of buffers has gaps, and a tenth of all is left for the driver and for
/// evaluation. Where the driver does not tell the size, one buffer is all that is sure to fit.
fn device_budget(processor: &Processor, step_floats: usize) -> u64 {
    let budget = |memory: u64| (memory - memory / 10).saturating_sub(2 * 4 * step_floats as u64);
    processor.memory.map_or(processor.max_page_bytes as u64, budget)
}

/// The bytes of one of so many `workers`' part of a table, on its device.
fn resident_bytes(spec: &TableSpec, config: &Config, workers: usize) -> u64 {
    let rows = spec.rows.div_ceil(if spec.is_sharded { workers } else { 1 });
    rows as u64 * 4 * Layout::of(spec, config).format().words() as u64
}

/// The bytes of a worker's GPU that are left for caches, beside tables in these `tiers` and steps of about
/// `step_floats`.
pub fn spare_memory(
    config: &Config,
    specs: &[TableSpec],
    tiers: &[Tier],
    step_floats: usize,
    worker: &Worker,
) -> u64 {
    let resident = specs.iter().zip(tiers).filter(|(_, tier)| **tier == Tier::Device);
    let taken = resident.map(|(spec, _)| resident_bytes(spec, config, worker.group.size)).sum();
    device_budget(&worker.processor, step_floats).saturating_sub(taken)
}

/// Refuses a `step` whose largest tensor, of `len` floats, the device has no room for.
pub fn require_tensor(processor: &Processor, len: usize, step: &str, advice: &str) -> Result<()> {
    let limit = tensor_limit(processor);
    if len <= limit {
        return Ok(());
    }
    let [len, limit] = [len, limit].map(|floats| floats >> 18);
    Err(Error::input(format!(
        "{step} needs a tensor of {len} MiB, and the limit here is {limit} MiB; {advice}"
    )))
}

/// Which checkpoints a run writes and keeps, as far as that takes disk.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// The step at which the run ends, if a limit on steps or epochs tells.
    pub last_step: Option<u64>,
    /// The steps between checkpoints, if no table is on disk.
    pub every_in_memory: u64,
    /// The steps between checkpoints, if a table is on disk.
    pub every_on_disk: u64,
    /// Whether a model from before the last step may have to be kept.
    pub keeps_earlier_best: bool,
}

impl Retention {
    /// The steps between checkpoints, for tables in these tiers.
    pub fn every(&self, tiers: &[Tier]) -> u64 {
        if tiers.contains(&Tier::Disk) { self.every_on_disk } else { self.every_in_memory }
    }

    /// The most scheduled checkpoints that exist at once.
    fn versions(&self, tier: Tier) -> u64 {
        self.last_step.map_or(VERSIONS, |last| last.div_ceil(self.every(&[tier])).min(VERSIONS))
    }
}

/// What decides a table's tier.
pub struct Placement<'a> {
    pub config: &'a Config,
    pub retention: Retention,
    pub workers: &'a Workers,
    pub free: FreeSpace,
    /// Whether the run has its rows in a file already. `auto` then leaves them there.
    pub is_filed: bool,
}

impl Placement<'_> {
    /// The tier of each table, for steps that hold about `step_floats` at their peak.
    pub fn tiers(&self, specs: &[TableSpec], step_floats: usize) -> Result<Vec<Tier>> {
        self.require_network(specs, step_floats)?;
        let small = specs.iter().filter(|spec| spec.rows_per_step.is_none());
        let taken = small.map(|spec| resident_bytes(spec, self.config, 1)).sum();
        let room =
            device_budget(&self.workers.first().processor, step_floats).saturating_sub(taken);
        // A model has at most one large table.
        specs.iter().map(|spec| self.tier(spec, room)).collect()
    }

    /// Refuses a job whose dense tables and steps do not fit together, though each alone might.
    fn require_network(&self, specs: &[TableSpec], step_floats: usize) -> Result<()> {
        let dense = specs.iter().filter(|spec| spec.rows_per_step.is_none());
        let [stored, gradients] = dense.fold([0; 2], |[stored, gradients], spec| {
            let row = Layout::of(spec, self.config).row_bytes();
            [stored + (spec.rows * row) as u64, gradients + (4 * spec.rows * spec.width) as u64]
        });
        // A step holds a copy of each weight beside its gradient.
        let weights = stored + 2 * gradients;
        let step = 4 * step_floats as u64;
        let processor = &self.workers.first().processor;
        let (free, is_granted) = match processor.backend {
            Backend::Cpu => (
                machine::free_memory() / self.workers.first().neighbours as u64,
                machine::grants((weights + step) * self.workers.members.len() as u64),
            ),
            _ => (processor.memory.unwrap_or(u64::MAX), true),
        };
        let best = u64::from(self.retention.keeps_earlier_best);
        let disk = stored * (self.retention.versions(Tier::Device) + best);
        let [weights_text, step_text] = [weights, step].map(HumanBytes);
        let need = format!(
            "the model needs {weights_text} of memory for its weights, and about {step_text} for a step"
        );
        let advice = "lower model.dim, model.layers or train.batch_size";
        Err(Error::input(if weights + step > free {
            format!("{need}, but {} are free; {advice}", HumanBytes(free))
        } else if !is_granted {
            format!("{need}, which is past a limit on this process, such as `ulimit -v`; {advice}")
        } else if disk > self.free.disk {
            let [need, free] = [disk, self.free.disk].map(HumanBytes);
            format!("the checkpoints need {need}, but {free} are free; put --out on a larger disk")
        } else {
            return Ok(());
        }))
    }

    /// The tier of one table, for which a GPU has `room` bytes if it is large.
    fn tier(&self, spec: &TableSpec, room: u64) -> Result<Tier> {
        let layout = Layout::of(spec, self.config);
        let whole = spec.rows as u64 * layout.row_bytes() as u64;
        let table = format!("the table of {} ({})", spec.name, HumanBytes(whole));
        let processor = &self.workers.first().processor;
        let workers = self.workers.count();
        let is_cpu = processor.backend == Backend::Cpu;
        let own = resident_bytes(spec, self.config, workers);
        let most = (processor.max_page_bytes as u64).saturating_mul(processor.max_pages as u64);
        let is_f32 = layout.dtype == Dtype::F32;

        let kind = spec.rows_per_step.map_or(StoreKind::Auto, |_| self.config.store.kind);
        let candidates = match kind {
            StoreKind::Auto if spec.rows_per_step.is_some() && self.is_filed => vec![Tier::Disk],
            StoreKind::Auto => {
                let on_device = match is_cpu {
                    // Any other does as well in host form.
                    true => is_dense(&layout),
                    false => spec.rows_per_step.is_none() || own <= room.min(most),
                };
                let tiers = [
                    (Tier::Device, on_device),
                    (Tier::Host, whole <= self.free.memory),
                    (Tier::Disk, true),
                ];
                tiers.into_iter().filter_map(|(tier, suits)| suits.then_some(tier)).collect()
            }
            StoreKind::Device if is_cpu && is_f32 => vec![Tier::Device],
            StoreKind::Device if !is_cpu => {
                let most = processor.memory.map_or(most, |free| most.min(free));
                if own > most {
                    return Err(Error::input(format!(
                        "{table} needs {} on {}, which can hold {}; set store.kind = \"host\", or store.dtype = \"f16\"",
                        HumanBytes(own),
                        processor.name,
                        HumanBytes(most)
                    )));
                }
                vec![Tier::Device]
            }
            StoreKind::Device | StoreKind::Host => vec![Tier::Host],
            StoreKind::Disk => vec![Tier::Disk],
        };
        let need = |tier| self.need(spec, &layout, tier);
        let Some(&tier) = candidates.iter().find(|&&tier| self.free.holds(need(tier))) else {
            let needs = candidates.iter().map(|&tier| {
                let [memory, disk] = [need(tier).memory, need(tier).disk].map(HumanBytes);
                format!("{} it needs {memory} of memory and {disk} of disk", tier.place())
            });
            let tmpfs = match self.free.disk_in_memory {
                Some(_) => ", and the run's folder is on a tmpfs, whose files take memory too",
                None => "",
            };
            let best = match self.retention.keeps_earlier_best {
                true => {
                    " The best model takes a copy of its own, which store.keep_best = false gives up."
                }
                false => "",
            };
            return Err(Error::input(format!(
                "{table} does not fit. Its steps can touch {} of {} rows, so {}; there are {} and {} \
                 to use{tmpfs}.{best} Try store.kind = \"disk\", store.dtype = \"f16\", train.optimizer = \
                 \"row-adagrad\", a lower model.dim, or --out on a larger disk",
                self.touched(spec, self.retention.last_step),
                spec.rows,
                needs.collect::<Vec<_>>().join(", and "),
                HumanBytes(self.free.memory),
                HumanBytes(self.free.disk),
            )));
        };
        if spec.rows_per_step.is_some() {
            let name = format!("{tier:?}").to_lowercase();
            let shares = match (workers, tier) {
                (1, _) | (_, Tier::Disk) => String::new(),
                _ if spec.is_sharded => {
                    format!(", in {workers} shares of {} rows", spec.rows.div_ceil(workers))
                }
                _ => format!(", in {workers} copies"),
            };
            tracing::info!("store: {name}, for {table}{shares}");
        }
        Ok(tier)
    }

    /// The most rows that so many steps touch.
    fn touched(&self, spec: &TableSpec, steps: Option<u64>) -> u64 {
        let touches =
            steps.zip(spec.rows_per_step).map(|(steps, rows)| steps.saturating_mul(rows as u64));
        touches.unwrap_or(u64::MAX).min(spec.rows as u64)
    }

    fn need(&self, spec: &TableSpec, layout: &Layout, tier: Tier) -> Need {
        let retention = self.retention;
        let row = layout.row_bytes() as u64;
        let versions = retention.versions(tier);
        let best = u64::from(retention.keeps_earlier_best);
        let touched = self.touched(spec, retention.last_step);
        let workers = self.workers.first().neighbours as u64;
        let all = self.workers.count() as u64;
        let whole = spec.rows as u64 * row;
        let places = 4 * spec.rows as u64 * workers;
        let here = |bytes: u64| bytes / if spec.is_sharded { all } else { 1 } * workers;
        match tier {
            Tier::Device => {
                let is_cpu = self.workers.first().processor.backend == Backend::Cpu;
                let saved = if is_dense(layout) { whole } else { touched * (row + 4) };
                Need {
                    memory: if is_cpu { here(whole) } else { places },
                    disk: (versions + best) * saved,
                }
            }
            Tier::Host => Need {
                memory: here(touched * row) + places,
                disk: (versions + best) * touched * (row + 4),
            },
            Tier::Disk => {
                let changed = self.touched(spec, Some(retention.every_on_disk));
                let slots = (1 + best) * touched + (versions - 1) * changed;
                Need { memory: places, disk: slots * (row + 4) + versions * touched * 8 }
            }
        }
    }
}

impl Tier {
    fn place(self) -> &'static str {
        ["on the device", "in host memory", "on disk"][self as usize]
    }
}
