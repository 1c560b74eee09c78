//! Runs the real binary in scratch folders. It is one test program, since each takes long to link.

mod backends;
mod brute_force;
mod config;
mod features;
mod fetch;
mod formats;
mod ogb;
mod queries;
mod real_data;
mod runs;
mod scratch;
mod storage;
mod training;
