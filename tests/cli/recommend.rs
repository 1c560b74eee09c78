//! Items for users.

use crate::leakage::stderr;
use crate::networks::rows;
use crate::noise::lines;
use crate::scratch::{Scratch, number, read_npy};
use graphburn::{Backend, Engine, Question};
use graphburn_data::random::Key;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const USERS: u64 = 40;
const ITEMS: u64 = 60;
const QUICK: &str = "train --config recommend --set model.dim=8 --set train.epochs=20";

/// The user, the item and the split of each row. A user keeps to one of three shelves, and both count from 0.
fn interactions() -> Vec<(u64, u64, &'static str)> {
    let pairs = (0..USERS).flat_map(|user| (0..ITEMS).map(move |item| (user, item)));
    let row = |(user, item): (u64, u64)| {
        let key = Key::new(user).at(item);
        let chance = if user % 3 == item % 3 { 0.6 } else { 0.05 };
        let split = ["train", "train", "train", "valid", "test"][key.at(0).below(5) as usize];
        (key.unit() < chance).then_some((user, item, split))
    };
    pairs.filter_map(row).collect()
}

fn items_of(user: u64, splits: &[&str]) -> BTreeSet<u64> {
    let own = interactions().into_iter().filter(|row| row.0 == user && splits.contains(&row.2));
    own.map(|row| row.1).collect()
}

fn trained() -> (Scratch, Value) {
    let scratch = Scratch::new();
    let rows =
        interactions().into_iter().map(|(user, item, split)| format!("{user},{item},{split}\n"));
    scratch.write("seen.csv", "userId,movieId,split\n".to_owned() + &String::from_iter(rows));
    let report = scratch.json(&format!("{QUICK} --data seen.csv --out run"));
    (scratch, report)
}

fn items(answers: &Value) -> Vec<u64> {
    rows(answers).iter().map(|row| row["item"].as_str().unwrap().parse().unwrap()).collect()
}

#[test]
fn one_user_after_another_gets_what_all_get_at_once() {
    let (scratch, _) = trained();
    scratch.json(&format!("{QUICK} --data seen.csv --out wide --set model.dim=64"));
    let all = scratch.json("predict wide --top 3");
    let model = Engine::new(Backend::Cpu).open(scratch.path("wide")).unwrap();
    for own in rows(&all).chunks(3) {
        let head = own[0]["user"].as_str().map(Into::into);
        let answer = model.predict(&Question { head, top: 3, ..Question::default() }).unwrap();
        assert_eq!(
            items(&serde_json::to_value(answer).unwrap()),
            items(&json!({"predictions": own}))
        );
    }
}

#[test]
fn metrics_baselines_and_answers_are_those_of_brute_force() {
    let (scratch, report) = trained();
    scratch.succeeds("export run --out export");
    let (_, values) =
        read_npy::<f32>(std::fs::File::open(scratch.path("export/embeddings.npy")).unwrap());
    let ids = scratch.read("export/ids.txt");
    let embeddings = BTreeMap::from_iter(ids.lines().zip(values.chunks(8)));
    let dot = |a: &str, b: &str| -> f64 {
        embeddings[a].iter().zip(embeddings[b]).map(|(a, b)| f64::from(a * b)).sum()
    };
    // Of equal items, that comes first which the file has first.
    let order =
        Vec::from_iter(ids.lines().filter_map(|id| id.strip_prefix("movie:")?.parse().ok()));
    let best = |skipped: &BTreeSet<u64>, score: &dyn Fn(u64) -> f64| {
        let mut open = Vec::from_iter(order.iter().copied().filter(|item| !skipped.contains(item)));
        open.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        open
    };
    let train = Vec::from_iter((0..USERS).map(|user| items_of(user, &["train"])));
    let model = |user, item| dot(&format!("user:{user}"), &format!("movie:{item}"));
    let popularity = |_, item| train.iter().filter(|own| own.contains(&item)).count() as f64;
    let common = |user: u64, item| {
        let voters = train.iter().filter(|own| own.contains(&item));
        voters.map(|own| own.intersection(&train[user as usize]).count() as f64).sum()
    };
    let test = &report["test"];
    let methods: [(_, &dyn Fn(u64, u64) -> f64); 3] = [
        (test, &model),
        (&test["baselines"]["popularity"], &popularity),
        (&test["baselines"]["common_neighbours"], &common),
    ];
    let judged = (0..USERS).map(|user| (user, items_of(user, &["test"])));
    let judged = Vec::from_iter(judged.filter(|(_, wanted)| !wanted.is_empty()));
    for ((metrics, score), top) in methods.into_iter().flat_map(|it| [(it, 10), (it, 20)]) {
        let gain = |place: usize| 1.0 / (place as f64 + 2.0).log2();
        let mut sums = [0.0; 2];
        for (user, wanted) in &judged {
            let list = best(&train[*user as usize], &|item| score(*user, item));
            let hits = Vec::from_iter((0..top).filter(|&place| wanted.contains(&list[place])));
            sums[0] += hits.len() as f64 / wanted.len() as f64;
            sums[1] += hits.into_iter().map(gain).sum::<f64>()
                / (0..wanted.len().min(top)).map(gain).sum::<f64>();
        }
        for (name, sum) in ["recall", "ndcg"].into_iter().zip(sums) {
            let got = number(&metrics[format!("{name}@{top}")]);
            assert!((got - sum / judged.len() as f64).abs() < 1e-9, "{name}@{top}: {metrics}");
        }
        assert_eq!(metrics["examples"], judged.len());
    }
    let [own, popular] = [test, methods[1].0].map(|metrics| number(&metrics["recall@10"]));
    assert!(own > 2.0 * popular, "{test}");

    let seen = items_of(3, &["train", "valid", "test"]);
    let answers = scratch.json("predict run --user 3 --top 5");
    assert_eq!(items(&answers), best(&seen, &|item| model(3, item))[..5]);
    let all = scratch.json("predict run --top 5 --devices 2");
    assert!(rows(&all).len() == 5 * USERS as usize && rows(&all).contains(&rows(&answers)[0]));
    let newcomer = scratch.json("predict run --user ann --top 5");
    assert_eq!(items(&newcomer), best(&BTreeSet::new(), &|item| popularity(0, item))[..5]);
    assert_eq!([&answers, &newcomer].map(|it| &rows(it)[0]["basis"]), ["history", "popular"]);
    let cosine = |item| {
        let label = format!("movie:{item}");
        dot("movie:3", &label) / dot(&label, &label).sqrt()
    };
    assert_eq!(
        items(&scratch.json("predict run --near 3 --top 5")),
        best(&[3].into(), &cosine)[..5]
    );
}

#[test]
fn a_run_answers_without_its_data_and_among_listed_items() {
    let (scratch, report) = trained();
    scratch.write("seen.csv", scratch.read("seen.csv") + "0,99,train\n");
    scratch.fails("train --out run --resume --set train.epochs=21", 2, "the data has changed");
    scratch.fails("evaluate run --data seen.csv", 2, "train a new run");
    std::fs::remove_file(scratch.path("seen.csv")).unwrap();
    assert_eq!(scratch.metrics("run"), report["test"]);
    scratch.succeeds("train --out run --resume --set train.epochs=21");

    scratch.write("stock.csv", "movieId\n1\n2\n4\n");
    let offered =
        items(&scratch.json("predict run --user 0 --candidates stock.csv --include-known"));
    assert_eq!(BTreeSet::from_iter(offered), [1, 2, 4].into());
    assert_eq!(scratch.json("evaluate run --candidates stock.csv")["recall@10"], 1.0);
    scratch.fails("predict run --near 99", 2, "99");
    scratch.write("stock.csv", "Stock in May\n\nshelf;item\na;1.0\nb;2.0\n");
    let offered =
        items(&scratch.json("predict run --user 0 --candidates stock.csv --include-known"));
    assert_eq!(BTreeSet::from_iter(offered), [1, 2].into());
    scratch.succeeds("report run --backend cpu");
    assert!(scratch.read("report.html").contains("Which new `movie` suits each `user`?"));
}

#[test]
fn random_interactions_score_as_chance_within_each_user_and_by_time() {
    let scratch = Scratch::new();
    let row = |at: u64| {
        format!("u{},i{},{}", at % 200, Key::new(3).at(at).below(210), 1_700_000_000 + at)
    };
    // Each pair comes twice.
    scratch.write("log.csv", lines("user,item,timestamp", 6000, |at| row(at / 2)));
    for keys in ["", "--set data.split_by=time"] {
        let test = &scratch.json(&format!("{QUICK} --data log.csv {keys}"))["test"];
        assert!((number(&test["recall@10"]) - 0.05).abs() < 0.03, "{keys}: {test}");
        assert_ne!(test["standing"], "better");
    }
    // The last fifth of the rows are those of ten users, who then have no history.
    let row = |at: u64| format!("u{},i{},{at}", at / 10, (at * 7 + at / 10) % 23);
    scratch.write("log.csv", lines("user,item,timestamp", 500, row));
    let late = scratch.json(&format!("{QUICK} --data log.csv --out late --set data.split_by=time"));
    assert_eq!(late["test"]["examples"], 10);
    assert_eq!(late["test"]["recall@10"], late["test"]["baselines"]["popularity"]["recall@10"]);
    assert_eq!(rows(&scratch.json("predict late --user u49"))[0]["basis"], "popular");
    assert!(stderr(&scratch, "predict late --user u50").contains("most popular"));
}
