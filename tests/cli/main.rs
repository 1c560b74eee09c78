//! Runs the real binary in scratch folders. It is one test program, since each takes long to link.

mod answers;
mod backends;
mod brute_force;
mod config;
mod devices;
mod features;
mod fetch;
mod formats;
mod graph_files;
mod growth;
mod library;
mod networks;
mod ogb;
mod queries;
mod ranks;
mod real_data;
mod reports;
mod runs;
mod sampling;
mod scratch;
mod storage;
mod temporal;
mod training;
