//! Kinds of node, and the weights and the direction of edges.

use crate::networks::rows;
use crate::scratch::{Scratch, number, set, text};
use graphburn_data::random::Key;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Random purchases of 200 users among 40 items, which both count from 0, each with its time.
fn purchases(row: impl Fn([u64; 3]) -> String) -> String {
    let draw =
        |at: u64| row([at % 200, Key::new(1).at(at).below(40), 1_700_000_000 + 600 * at]) + "\n";
    (0..2000).map(draw).collect()
}

fn column(report: &Value, name: &str) -> BTreeSet<String> {
    rows(report).iter().map(|row| row[name].as_str().unwrap().into()).collect()
}

fn only(word: &str) -> BTreeSet<String> {
    [word.into()].into()
}

#[test]
fn each_end_has_its_own_ids_if_the_header_or_the_user_says_so() {
    let scratch = Scratch::new();
    let pairs = purchases(|[user, item, _]| format!("{user},{item}"));
    for (header, flags, kinds) in [
        ("user_id,item_id", "", json!({"user": 200, "item": 40})),
        ("userId,movieId", "", json!({"user": 200, "movie": 40})),
        (":START_ID(Person),:END_ID(Film)", "", json!({"Person": 200, "Film": 40})),
        ("source,target", "--set data.bipartite=true", json!({"source": 200, "target": 40})),
        ("source,target", "", json!({"node": 200})),
        ("user_id,item_id", "--set data.bipartite=false", json!({"node": 200})),
    ] {
        scratch.write("g.csv", format!("{header}\n{pairs}"));
        assert_eq!(
            scratch.json(&format!("data inspect g.csv {flags}"))["node_types"],
            kinds,
            "{header}"
        );
    }
    scratch.write("g.csv", format!("gene_id,pathway_id\n{pairs}"));
    scratch.fails("data inspect g.csv", 2, "set data.bipartite = true for two kinds");

    scratch.write("lists/train.txt", "0 0 1 2\n1 2\n2 0 3\n3 1 2 3 4\n");
    scratch.write("lists/test.txt", "0 3\n1 0 5\n");
    let report = scratch.json("data inspect lists");
    assert_eq!(
        [&report["node_types"], &report["edge_types"]],
        [&json!({"user": 4, "item": 6}), &json!({"user-item": 13})]
    );
}

#[test]
fn random_purchases_score_as_chance_and_an_item_is_offered_users() {
    let scratch = Scratch::new();
    let named = purchases(|[user, item, _]| format!("u{user},i{item}"));
    let timed = purchases(|[user, item, time]| format!("{user},{item},{time}"));
    for (run, preset, table, item, users) in [
        ("named", "gcn-link", format!("source,target\n{named}"), "i1", "source"),
        ("numbered", "gcn-link", format!("user_id,item_id,time\n{timed}"), "item:1", "user"),
        ("events", "tgcn", format!("user_id,item_id,time\n{timed}"), "item:1", "user"),
    ] {
        scratch.write(&format!("{run}.csv"), table);
        let keys = set("train.epochs=5 data.test_fraction=0.3");
        let report =
            scratch.json(&format!("train --config {preset} --data {run}.csv --out {run} {keys}"));
        assert!((number(&report["test"]["roc_auc"]) - 0.5).abs() < 0.08, "{run}: {report}");
        let answers = scratch.json(&format!("predict {run} --head {item} --top 50"));
        let kinds = [column(&answers, "source_type"), column(&answers, "target_type")];
        assert!(
            rows(&answers).len() == 50 && kinds[0] != kinds[1] && kinds.contains(&only(users)),
            "{answers}"
        );
    }
    let answers = scratch.json("predict numbered --head user:1 --top 100 --include-known");
    assert_eq!(column(&answers, "target"), (0..40).map(|item| item.to_string()).collect());
}

#[test]
fn triples_are_ranked_and_answered_among_the_kinds_that_suit() {
    let scratch = Scratch::new();
    let facts = (0..200).map(|at| {
        format!("d{},treats,s{}\nd{0},binds,g{at}\n", at % 50, Key::new(2).at(at).below(9))
    });
    scratch.write("g/edges.csv", format!("head,relation,tail\n{}", String::from_iter(facts)));
    let kinds = [("d", "drug", 50), ("s", "sickness", 9), ("g", "gene", 200)];
    let listed = kinds.map(|(start, kind, count)| {
        String::from_iter((0..count).map(|id| format!("{start}{id},{kind}\n")))
    });
    scratch.write("g/nodes.csv", format!("id,kind\n{}", listed.concat()));
    let report = scratch.json("data inspect g");
    assert_eq!(report["node_types"], json!({"drug": 50, "sickness": 9, "gene": 200}));
    assert_eq!(report["edge_types"], json!({"treats": 200, "binds": 200}));

    // With all scores equal, a rank is in the middle of the candidates: at most 9 tails and 50 heads.
    let keys = set("model.kind=distmult model.init_scale=0");
    let typed = scratch.train("typed", &format!("--data g {keys}"));
    let plain = scratch.train("plain", &format!("--data g {keys} --set data.types=none"));
    assert!(
        number(&typed["test"]["mrr"]) > 0.1 && number(&plain["test"]["mrr"]) < 0.01,
        "{typed} {plain}"
    );
    std::fs::remove_dir_all(scratch.path("g")).unwrap();
    let answers =
        scratch.json("predict typed --head d1 --relation treats --include-known --top 20");
    assert_eq!((rows(&answers).len(), column(&answers, "tail_type")), (9, only("sickness")));
    assert_eq!(scratch.metrics("typed"), typed["test"]);
}

/// Customers who stay if they buy dear products. Both count their ids from 1.
pub fn write_shop(scratch: &Scratch, folder: &str) {
    let write = |name: &str, header: &str, count: usize, row: &dyn Fn(usize) -> String| {
        let rows = String::from_iter((1..=count).map(|id| row(id) + "\n"));
        scratch.write(&format!("{folder}/{name}.csv"), format!("{header}\n{rows}"));
    };
    write("customers", "id,age,label", 80, &|id| {
        format!("{id},{},{}", 20 + id % 7, ["stays", "leaves"][id % 2])
    });
    write("makers", "maker_id,country", 3, &|id| format!("{id},{}", ["Peru", "Chad"][id % 2]));
    write("products", "product_id,maker_id,price", 10, &|id| {
        format!("{id},{},{}", 1 + id % 3, [90, 5][id % 2])
    });
    write("orders", "customer_id,product_id,weight", 160, &|at| {
        format!("{},{},{}", 1 + at % 80, 1 + (at + at / 80 * 2) % 10, 1 + at % 3)
    });
}

#[test]
fn tables_that_keys_join_are_one_graph() {
    let scratch = Scratch::new();
    write_shop(&scratch, "shop");
    let report = scratch.json("data inspect shop");
    assert_eq!(report["node_types"], json!({"customers": 80, "makers": 3, "products": 10}));
    assert_eq!(report["edge_types"], json!({"orders": 160, "products.maker_id": 10}));
    assert_eq!(
        [&report["columns"]["products.maker_id"], &report["columns"]["price"]],
        ["key", "feature"]
    );

    scratch.succeeds("data partition shop --parts 2 --out parts");
    for (run, line) in [("whole", "sage --data shop"), ("sampled", "sage-sampled --data parts")] {
        let report =
            scratch.json(&format!("train --config {line} --out {run} --set train.epochs=30"));
        assert_eq!(report["test"]["roc_auc"], 1.0, "{run}");
        let answers = scratch.json(&format!("predict {run}"));
        assert_eq!(column(&answers, "id"), (1..=80).map(|id| id.to_string()).collect(), "{run}");
    }
    scratch.succeeds("train --config gcn-link --data shop --out links --set train.epochs=1");
    assert_eq!(
        column(&scratch.json("predict links --head customers:3"), "target_type"),
        only("products")
    );
    scratch.fails("predict links --head 3", 2, "customers:3");
    assert_eq!(scratch.json("data inspect shop --config complex")["relations"], 2);

    scratch.write("shop/orders.csv", scratch.read("shop/orders.csv") + "7,11,1\n");
    scratch.fails("data inspect shop", 2, "orders.csv:162: no row of products has the id `11`");
}

#[test]
fn an_edge_of_weight_two_counts_as_two_edges() {
    let scratch = Scratch::new();
    let nodes = String::from_iter((0..40).map(|id| format!("n{id},{},{}\n", id * id % 7, id % 2)));
    let edges = Vec::from_iter((0..40).flat_map(|id| {
        [1, 3].map(|step| (format!("n{id},n{}", (id + step) % 40), (id + step) % 4))
    }));
    let weighted = edges.iter().map(|(edge, weight)| format!("{edge},{weight}\n"));
    let repeated = edges.iter().map(|(edge, weight)| format!("{edge}\n").repeat(*weight));
    scratch.write(
        "weighted/edges.csv",
        format!("source,target,weight\n{}", String::from_iter(weighted)),
    );
    scratch.write("repeated/edges.csv", format!("source,target\n{}", String::from_iter(repeated)));
    for folder in ["weighted", "repeated"] {
        scratch.write(&format!("{folder}/nodes.csv"), format!("id,x,label\n{nodes}"));
    }
    for kind in ["gcn", "sage", "gat"] {
        let loss = |data: &str, keys: &str| {
            let keys = set(&format!(
                "model.kind={kind} model.dim=8 model.dropout=0 model.feature_dropout=0 train.epochs=3 {keys}"
            ));
            number(&scratch.json(&format!("train --config sage --data {data} {keys}"))["loss"])
        };
        let want = loss("repeated", "");
        assert!((loss("weighted", "") - want).abs() < 1e-5, "{kind}");
        assert!((loss("weighted", "sampling.fanouts=[-1,-1]") - want).abs() < 1e-5, "{kind}");
        assert!((loss("weighted", "data.weight=none") - want).abs() > 1e-4, "{kind}");
    }
    scratch.write("weighted/edges.csv", "source,target,weight\nn0,n1,-1\n");
    scratch.fails("data inspect weighted", 2, "edges.csv:2: `-1` is no weight of at least 0");
}

#[test]
fn a_directed_link_scores_above_its_reverse() {
    let scratch = Scratch::new();
    let edges =
        Vec::from_iter((0..60).flat_map(|id| (1..5).map(move |step| [id, (id + step) % 60])));
    let table = |end: usize, more: &str| {
        String::from_iter(
            edges.iter().map(|edge| format!("n{},n{}{more}\n", edge[end], edge[1 - end])),
        )
    };
    scratch.write("g.csv", format!("Source,Target,Type\n{}", table(0, ",Directed")));
    let output =
        scratch.succeeds("train --config gcn-link --data g.csv --out run --set train.epochs=60");
    let [forwards, backwards] = [0, 1].map(|end| {
        scratch.write("asked.csv", format!("source,target\n{}", table(end, "")));
        Vec::from_iter(
            rows(&scratch.json("predict run --queries asked.csv"))
                .iter()
                .map(|row| number(&row["score"])),
        )
    });
    let right = forwards
        .iter()
        .zip(backwards)
        .filter(|&(&forwards, backwards)| forwards > backwards)
        .count();
    assert!(right > 220, "{right} of 240: {}", text(&output.stderr));
    assert_eq!(column(&scratch.json("predict run --tail n7"), "target"), only("n7"));
}
