//! Every form of every kernel against its formula.

use graphburn_kernels::{check, device::Backend};

fn check_first_device(backend: Backend) {
    let device = backend.devices().unwrap().remove(0);
    let reports: Vec<_> = check::run(&device).map(Result::unwrap).collect();
    assert_eq!(reports.len(), 58);
    assert!(reports.iter().all(|report| report.passed), "{reports:#?}");
}

#[test]
fn cpu() {
    check_first_device(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn wgpu() {
    check_first_device(Backend::Wgpu);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda() {
    check_first_device(Backend::Cuda);
}
