//! Graphs over time.

use super::folder;
use crate::scratch::{Scratch, number};

#[test]
#[ignore = "needs public data"]
fn the_general_temporal_presets_stand_up_to_the_baselines() {
    let test = |preset: &str, name: &str| {
        Scratch::new().json(&format!(
            "train --config {preset} --data '{}'",
            folder(&format!("temporal/{name}"))
        ))["test"]
            .clone()
    };
    for name in ["chickenpox", "england_covid"] {
        let report = test("gconvgru", name);
        let baselines = report["baselines"].as_object().unwrap().values();
        assert!(
            baselines.len() == 3 && { baselines }
                .all(|other| number(&report["mse"]) <= 1.05 * number(&other["mse"])),
            "{report}"
        );
    }
    let report = test("tgcn", "collegemsg");
    assert!(
        number(&report["average_precision"])
            > number(&report["baselines"]["memory"]["average_precision"]),
        "{report}"
    );
}

#[test]
#[ignore = "needs public data"]
fn a_gpma_replays_sx_mathoverflow_forwards_and_back() {
    use graphburn::graph::{Change, Gpma};
    use graphburn_data::temporal::{Cutting, Extent, FutureLinks, Series};
    for (name, counts) in [
        ("collegemsg", [1899, 59_835]),
        ("soc-sign-bitcoinotc", [5881, 35_592]),
        ("sx-mathoverflow", [24_818, 506_550]),
    ] {
        let report =
            Scratch::new().json(&format!("data inspect '{}'", folder(&format!("temporal/{name}"))));
        assert_eq!(["nodes", "events"].map(|field| report[field].clone()), counts);
    }
    let series = Series::read(&folder("temporal/sx-mathoverflow").into(), &Default::default(), &[]);
    let Ok(Series::Events(events)) = series else { panic!("no events") };
    let [stride, window] = [2500, 250_000].map(|count| Some(Extent::Events(count)));
    let links = FutureLinks::new(events, &Cutting { stride, snapshots: 2, window }).unwrap();
    let history =
        links.history(graphburn_data::graphs::Wiring { is_directed: true, has_loops: false });
    let changes = history.changes(|edge, weight| {
        weight.map_or(Change::Delete(edge), |weight| Change::Insert(edge, weight))
    });
    let mut graph = Gpma::new(0, &graphburn::burn::tensor::Device::flex()).unwrap();
    let mut undos = Vec::new();
    let matches =
        |graph: &Gpma, snapshot| graph.edges().unwrap().into_iter().eq(history.edges(snapshot));
    for (snapshot, changes) in changes.iter().enumerate() {
        undos.push(graph.apply(&graph.prepare(changes).unwrap()).unwrap());
        assert!(matches(&graph, snapshot));
    }
    assert_eq!(undos.len(), 104);
    for (snapshot, undo) in undos.iter().enumerate().rev() {
        assert!(matches(&graph, snapshot));
        graph.apply(undo).unwrap();
    }
    assert_eq!(graph.edge_count(), 0);
}
