//! Gathers the questions that arrive while the model is busy, and has it answer them together.
//!
//! Nothing waits for a batch to fill, so a lone question is answered at once.

use super::failure::Failure;
use super::limits;
use super::metrics::Metrics;
use super::request::Questions;
use crate::api::Model;
use crate::error::Error;
use crate::observer::{Event, Observer};
use axum::body::Bytes;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

/// The most rows in a batch of several requests, so that a small one never shares the time of a large one.
const BATCH_ROWS: usize = 600;

pub struct Queue {
    jobs: mpsc::Sender<Job>,
    capacity: Arc<Semaphore>,
}

pub struct Job {
    questions: Questions,
    rows: usize,
    arrival: Instant,
    reply: oneshot::Sender<Result<Bytes, Failure>>,
    permit: OwnedSemaphorePermit,
}

/// A reply's JSON, which counts against the capacity until it is sent.
struct Body {
    json: Vec<u8>,
    _permit: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}

/// A queue, and its jobs for [`work`].
pub fn channel() -> (Queue, mpsc::Receiver<Job>) {
    let (jobs, receiver) = mpsc::channel();
    (Queue { jobs, capacity: Semaphore::new(limits::REQUESTS).into() }, receiver)
}

impl Queue {
    /// Takes the room of a request whose answers have so many `rows`, or fails at once.
    pub fn admit(&self, rows: usize) -> Result<OwnedSemaphorePermit, Failure> {
        let weight = rows.div_ceil(limits::ROWS_PER_REQUEST).max(1);
        self.capacity.clone().try_acquire_many_owned(weight as u32).map_err(|_| Failure::busy())
    }

    /// The share of its capacity that is taken.
    pub fn load(&self) -> f64 {
        1.0 - self.capacity.available_permits() as f64 / limits::REQUESTS as f64
    }

    /// The JSON of the reply to `questions`, which has at most so many `rows`.
    pub async fn ask(&self, questions: Questions, rows: usize) -> Result<Bytes, Failure> {
        let (reply, replied) = oneshot::channel();
        self.jobs
            .send(Job {
                questions,
                rows,
                arrival: Instant::now(),
                reply,
                permit: self.admit(rows)?,
            })
            .ok();
        replied.await.unwrap_or_else(|_| Err(Failure::busy()))
    }
}

/// Answers the jobs, until their queue is gone.
pub fn work(jobs: mpsc::Receiver<Job>, model: &Model, deadline: &Deadline, metrics: &Metrics) {
    let mut held = None;
    while let Some(first) = held.take().or_else(|| jobs.recv().ok()) {
        let mut rows = first.rows;
        let mut batch = vec![first];
        for job in jobs.try_iter() {
            rows += job.rows.max(1);
            if rows > BATCH_ROWS {
                held = Some(job);
                break;
            }
            batch.push(job);
        }
        batch.retain(|job| !job.reply.is_closed() && job.arrival.elapsed() < deadline.timeout);
        let questions = Vec::from_iter(batch.iter().flat_map(|job| job.questions.all()).cloned());
        metrics.count_batch(questions.len());
        deadline.restart();
        let mut answers = model.predict_all(&questions).into_iter();
        for Job { questions, reply, permit, .. } in batch {
            let body = questions.reply(&mut answers).and_then(|reply| {
                let mut json = serde_json::to_vec(&reply).map_err(Error::failure)?;
                json.push(b'\n');
                Ok(Bytes::from_owner(Body { json, _permit: permit }))
            });
            reply.send(body).ok();
        }
    }
}

/// The model's observer, which stops a batch that takes too long.
#[derive(Clone)]
pub struct Deadline {
    pub timeout: Duration,
    /// When the batch has begun. There is none while the model opens.
    start: Arc<Mutex<Option<Instant>>>,
}

impl Deadline {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, start: Arc::default() }
    }

    fn restart(&self) {
        *self.start.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }
}

impl Observer for Deadline {
    fn observe(&self, _: &Event) {}

    fn should_stop(&self) -> bool {
        let start = *self.start.lock().unwrap_or_else(PoisonError::into_inner);
        start.is_some_and(|start| start.elapsed() > self.timeout)
    }
}
