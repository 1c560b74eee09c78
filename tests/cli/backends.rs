//! The backends agree, and a missing one is an error.

use crate::ogb::FIXTURES;
use crate::scratch::{Scratch, assert_fails, number, set};
use crate::training::RECIPES;

#[test]
fn a_missing_backend_is_an_error_and_auto_takes_the_cpu() {
    let scratch = Scratch::new();
    let without_cuda =
        |line: &str| scratch.command(line).env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    assert_fails(&without_cuda("train --config small.toml --backend cuda"), 2, "cannot use cuda");
    scratch.fails("train --config small.toml --device-ids 1", 2, "cpu has no device 1");
    let devices = scratch.json("devices")["devices"].as_array().unwrap().clone();
    let best = devices.iter().find(|device| device["software"] == false).unwrap();
    assert_eq!(scratch.train("run", "--backend auto")["backend"], best["backend"]);
}

#[test]
#[ignore = "needs Linux, a C compiler, and no CUDA toolkit"]
fn a_driver_without_nvrtc_gets_advice() {
    let scratch = Scratch::new();
    scratch.write(
        "driver.c",
        "int cuInit(int f) { return 0; } int cuDeviceGetCount(int *n) { *n = 1; return 0; }",
    );
    let mut compile = std::process::Command::new("cc");
    compile
        .args(["-shared", "-fPIC", "driver.c", "-o", "libcuda.so"])
        .current_dir(scratch.path(""));
    assert!(compile.status().unwrap().success());
    let mut train = scratch.command("train --config small.toml --backend cuda");
    assert_fails(
        &train.env("LD_LIBRARY_PATH", scratch.path("")).output().unwrap(),
        2,
        "install the CUDA 13 toolkit",
    );
}

fn agrees_with_the_cpu(backend: &str) {
    let scratch = Scratch::new();
    for (index, recipe) in RECIPES.into_iter().enumerate() {
        for (steps, tolerance) in [(1, 1e-4), (20, 1e-2)] {
            let [cpu, gpu] = ["cpu", backend].map(|backend| {
                let flags = set(&format!("{recipe} train.steps={steps} eval.enabled=false"));
                number(
                    &scratch.train(
                        &format!("{backend}-{index}-{steps}"),
                        &format!("{flags} --backend {backend}"),
                    )["loss"],
                )
            });
            assert!((gpu / cpu - 1.0).abs() < tolerance, "{recipe}, step {steps}: {gpu} and {cpu}");
        }
        let [cpu, gpu] = ["cpu", backend]
            .map(|on| scratch.json(&format!("evaluate {backend}-{index}-20 --backend {on}")));
        assert!((number(&cpu["mrr"]) - number(&gpu["mrr"])).abs() < 1e-4, "{recipe}");
    }

    // One run passes between the backends, and between the two forms of its tables.
    let unbroken = number(&scratch.train("unbroken", "")["loss"]);
    scratch
        .train("moved", &format!("--backend {backend} --set train.steps=10 --set store.kind=host"));
    scratch.train("moved", "--resume --set train.steps=20");
    let moved = number(
        &scratch.train("moved", &format!("--resume --backend {backend} --set store.kind=device"))["loss"],
    );
    assert!((moved / unbroken - 1.0).abs() < 1e-2, "{moved} and {unbroken}");

    let [cpu, gpu] = ["cpu", backend].map(|on| {
        let report =
            scratch.json(&format!("predict moved --head e0 --relation next --backend {on}"));
        report["predictions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["tail"].clone())
            .collect::<Vec<_>>()
    });
    assert_eq!(cpu, gpu);
    scratch.succeeds("data generate wikikg --entities 200 --out wikikg");
    let keys = "store.kind=disk store.dtype=f16 train.steps=3";
    let with_features = format!("wikikg {}", set("model.feature_dropout=0.1 loss.l3=1e-4"));
    for data in [with_features, format!("'{FIXTURES}/biokg'")] {
        let [cpu, gpu] = ["cpu", backend].map(|on| {
            scratch.json(&format!(
                "train --config small.toml --data {data} --backend {on} {}",
                set(keys)
            ))
        });
        assert!(
            (number(&gpu["loss"]) / number(&cpu["loss"]) - 1.0).abs() < 1e-2,
            "{cpu} and {gpu}"
        );
        assert!((number(&gpu["valid"]["mrr"]) - number(&cpu["valid"]["mrr"])).abs() < 0.05);
    }
    let diverging = set("model.kind=distmult train.learning_rate=1e30");
    scratch.fails(
        &format!("train --config small.toml --backend {backend} {diverging}"),
        1,
        "turned NaN",
    );
}

/// A step that launches more has lost a fusion, and one that compiles stalls a GPU for a second.
fn steps_are_steady(backend: &str) {
    const ATTEMPTS: usize = 5;
    let scratch = Scratch::new();
    for (name, most) in [
        ("train-transe-l1", 21.0),
        ("train-distmult", 22.0),
        ("node-gcn", 50.0),
        ("graph-gin", 160.0),
        ("temporal-tgcn", 500.0),
    ] {
        let bench = || scratch.json(&format!("bench {name} --backend {backend} --set model.dim=8"));
        // While CubeCL's device thread binds the memory of a new tensor, it holds one more handle to it.
        // If the host asks just then whether it may write in place, it hears no, and takes a variant of the
        // kernel that it may not have used yet. A kernel that the steps themselves need shows in every run.
        let report = (1..ATTEMPTS)
            .fold(bench(), |report, _| if report["compiled"] == 0 { report } else { bench() });
        assert!(
            report["compiled"] == 0 && (1.0..most).contains(&number(&report["launches"])),
            "{report}"
        );
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn wgpu() {
    steps_are_steady("wgpu");
    agrees_with_the_cpu("wgpu");
    crate::paths::agrees_with_the_cpu("wgpu");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda() {
    steps_are_steady("cuda");
    agrees_with_the_cpu("cuda");
    crate::paths::agrees_with_the_cpu("cuda");
}
