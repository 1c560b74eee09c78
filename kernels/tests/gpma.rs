//! A graph that changes loses nothing.

use burn::tensor::{Device, Tensor};
use graphburn_kernels::Change::{Delete, Insert};
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::{Error, Gpma, Snapshots, check::Replay, device::Backend};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

fn follows_the_model(backend: Backend, seeds: usize) {
    let device = backend.devices().unwrap().remove(0);
    for seed in 1..=seeds {
        assert!(Replay(seed).worst(35, &device).unwrap() < 1e-6, "seed {seed}");
    }
    changes_mean_what_they_say(&device);
    gradients_rewind_the_graph(&device);
}

#[test]
fn cpu() {
    follows_the_model(Backend::Cpu, 30);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn wgpu() {
    follows_the_model(Backend::Wgpu, 5);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda() {
    follows_the_model(Backend::Cuda, 5);
}

fn changes_mean_what_they_say(device: &Device) {
    let mut graph = Gpma::new(2, device).unwrap();
    let changes = [
        Insert([0, 1], 1.0),
        Delete([0, 1]),
        Delete([1, 0]),
        Insert([1, 0], 0.0),
        Insert([4, 4], 1.0),
        Insert([4, 4], 2.0),
        Delete([99, 99]),
    ];
    let undo = graph.apply(&graph.prepare(&changes).unwrap()).unwrap();
    graph.apply(&graph.prepare(&[]).unwrap()).unwrap();
    assert_eq!(
        (graph.edges().unwrap(), graph.node_count()),
        (vec![([1, 0], 0.0), ([4, 4], 2.0)], 5)
    );
    graph.apply(&undo).unwrap();
    assert_eq!((graph.edge_count(), graph.node_count()), (0, 5));
    for change in [Insert([0, 1], f32::NAN), Insert([u32::MAX, 0], 1.0)] {
        assert!(matches!(graph.prepare(&[change]), Err(Error::Invalid(_))));
    }
}

fn gradients_rewind_the_graph(device: &Device) {
    let graph = Gpma::new(4, device).unwrap();
    let mut snapshots = Snapshots::new(graph.clone());
    // One edge walks along the nodes, and its weight grows.
    for node in 0..3 {
        let changes =
            [Delete([node.max(1) - 1, node]), Insert([node, node + 1], node as f32 + 2.0)];
        snapshots.push(&graph.prepare(&changes).unwrap()).unwrap();
    }
    let start = Tensor::<2>::ones([4, 1], device).autodiff().require_grad();
    let end = (1..4).fold(start.clone(), |rows, at| {
        snapshots.at(at).unwrap().scaled_sum(rows, Sender, Receiver)
    });
    let gradient = start.grad(&end.clone().sum().backward()).unwrap();
    assert_eq!(
        [end, gradient].map(|rows| rows.try_into_vec_as::<f32>().unwrap()),
        [[0.0, 0.0, 0.0, 24.0], [24.0, 0.0, 0.0, 0.0]]
    );
    assert!(snapshots.at(4).is_err());
}

thread_local! {
    /// How many more large allocations this thread gets.
    static RATION: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Rationed;

// SAFETY: it passes every call on, or fails it.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let is_refused =
            layout.size() >= 2048 && RATION.replace(RATION.get().saturating_sub(1)) == 0;
        if is_refused { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

fn ring(nodes: u32, stride: u32) -> Vec<graphburn_kernels::Change> {
    (0..nodes).map(|node| Insert([node, (node + stride) % nodes], stride as f32)).collect()
}

#[test]
fn a_batch_that_runs_out_of_memory_anywhere_changes_nothing() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let mut first = Gpma::new(0, &Device::flex()).unwrap();
        first.apply(&first.prepare(&ring(1000, 1)).unwrap()).unwrap();
        let updates = first.prepare(&ring(5000, 2)).unwrap();
        let mut whole = first.clone();
        whole.apply(&updates).unwrap();
        let fails = |&ration: &usize| {
            let mut graph = first.clone();
            RATION.set(ration);
            let outcome = graph.apply(&updates);
            RATION.set(usize::MAX);
            if outcome.is_err() {
                assert_eq!(
                    (graph.edges().unwrap(), graph.node_count()),
                    (first.edges().unwrap(), 1000)
                );
                graph.apply(&updates).unwrap();
            }
            assert_eq!(graph.edges().unwrap(), whole.edges().unwrap());
            assert_eq!(graph.adjacency().degrees(Sender), whole.adjacency().degrees(Sender));
            outcome.is_err()
        };
        assert!((0..).take_while(fails).count() > 30);

        // Where no error can be returned, the next call has it.
        let mut snapshots = Snapshots::new(first);
        snapshots.push(&updates).unwrap();
        let edges = snapshots.at(0).unwrap();
        let rows = Tensor::<2>::ones([5000, 1], &Device::flex());
        RATION.set(0);
        edges.arrange(Receiver);
        RATION.set(usize::MAX);
        assert!(matches!(snapshots.at(0), Err(Error::Storage(_))));
        assert_eq!(edges.sum(rows, Sender, Receiver).sum().into_scalar::<f32>(), 1000.0);
    });
}

#[test]
#[ignore = "needs lavapipe, whose buffers hold 128 MiB"]
fn a_wgpu_buffer_over_the_limit_changes_nothing() {
    let device = Backend::Wgpu.devices().unwrap().remove(0);
    let limit = graphburn_kernels::device::Processor::open(Backend::Wgpu, device.clone())
        .unwrap()
        .max_tensor_len;
    let mut graph = Gpma::new(0, &device).unwrap();
    graph.apply(&graph.prepare(&ring(100, 1)).unwrap()).unwrap();
    let before = graph.edges().unwrap();
    let far = graph.prepare(&[Insert([0, (limit / 6).min(1 << 27) as u32], 1.0)]).unwrap();
    assert!(matches!(graph.apply(&far), Err(Error::Storage(_))));
    assert_eq!(graph.edges().unwrap(), before);
    graph.apply(&graph.prepare(&ring(100, 2)).unwrap()).unwrap();
    assert_eq!(graph.edges().unwrap().len(), 200);
}
