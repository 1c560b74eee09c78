//! Events and signals, and what snapshots make of them.

use graphburn_data::Content;
use graphburn_data::graphs::Wiring;
use graphburn_data::random::Key;
use graphburn_data::table::Format;
use graphburn_data::temporal::*;
use std::collections::BTreeMap;

fn read(name: &str, text: &str) -> Result<Series, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    Series::read(&folder.path().into(), &Format::default(), &[]).map_err(|error| error.to_string())
}

fn events(text: &str) -> Events {
    let Series::Events(events) = read("events.csv", text).unwrap() else { panic!("no events") };
    events
}

fn signals(text: &str) -> Signals {
    let Series::Signals(signals) = read("a.json", text).unwrap() else { panic!("no signals") };
    signals
}

#[test]
fn events_read_alike_in_any_order_and_spelling() {
    for text in [
        "b c 86400\na b 0.5\nb a 86400\n",
        "% remark\nb,c,-3,86400\na,b,4,0.5\nb,a,1,86400\n",
        "Messages\n\nDate;To;From\n1970-01-02;a;b\n1970-01-01 00:00:00.5;b;a\n1970-01-02T01:00:00+01:00;c;b\n",
        "who\twhom\tsent_at\na\tb\t1970-01-01T00:00:00.500Z\nb\ta\t1970-01-02T00:00\nb\tc\t1970-01-02\n",
        "1970-01-01T00:00:00.5,a,b\n1970-01-02,b,c\n1970-01-02,b,a\n",
        "source;target;time\na;b;0,5\nb;c;86400\nb;a;86400\n",
    ] {
        let Events { ids, edges, times, .. } = events(text);
        assert_eq!(Vec::from_iter(ids.iter()), ["a", "b", "c"], "{text}");
        assert_eq!(
            (edges, times),
            (vec![[0, 1], [1, 0], [1, 2]], vec![0.5, 86_400.0, 86_400.0]),
            "{text}"
        );
    }
    for (text, message) in [
        ("a,b,1\na,c,01/02/2024\n", "events.csv:2: `01/02/2024` could start with the day"),
        ("a,b,oops\na,c,1\n", "events.csv:1: `oops` is no time"),
        ("a,b,1\n,c,2\n", "events.csv:2: the id in column 1 is empty"),
        ("a,b,1\na,c,inf\n", "events.csv:2: `inf` is no time"),
        ("source,target,time\n", "there are no events"),
    ] {
        let error = read("events.csv", text).err().unwrap();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_snapshot_has_the_pairs_of_its_window() {
    let draw = |at: u64, field: u64, bound: u64| Key::new(at).at(field).below(bound);
    let text: String = (0..400)
        .map(|at| format!("{} {} {}\n", draw(at, 0, 12), draw(at, 1, 12), 7 * at + draw(at, 2, 7)))
        .collect();
    let time = |text: &str| Some(Extent::Time(text.into()));
    // Each with the events of snapshot `t`, by their number and their time.
    type Holds = fn(usize, usize, usize) -> bool;
    let cases: [(_, _, Holds); 4] = [
        (None, None, |t, at, _| at < 40 * (t + 1)),
        (Some(Extent::Events(30)), Some(Extent::Events(100)), |t, at, _| {
            ((30 * t).min(300)..30 * t + 100).contains(&at)
        }),
        (time("2 minutes"), None, |t, _, time| time < 120 * (t + 1)),
        (time("2m"), time("90s"), |t, _, time| (120 * t + 30..120 * t + 120).contains(&time)),
    ];
    for (index, (stride, window, holds)) in cases.into_iter().enumerate() {
        let links =
            FutureLinks::new(events(&text), &Cutting { stride, snapshots: 10, window }).unwrap();
        assert_eq!(links.count(), [10, 11, 24, 24][index]);
        let history = links.history(Wiring { is_directed: true, has_loops: false });
        let mut changed = BTreeMap::new();
        for (t, changes) in history.changes(|edge, weight| (edge, weight)).into_iter().enumerate() {
            let Events { edges, times, .. } = &links.events;
            let own = (0..400)
                .filter(|&at| holds(t, at, times[at] as usize) && edges[at][0] != edges[at][1]);
            let want = BTreeMap::from_iter(own.map(|at| (edges[at], Some(1.0))));
            changed.extend(changes);
            changed.retain(|_, weight| weight.is_some());
            assert_eq!(changed, want, "{index}, {t}");
            assert_eq!(
                BTreeMap::from_iter(history.edges(t).map(|(edge, weight)| (edge, Some(weight)))),
                want
            );
            // Features do not depend on where a step starts.
            let [fresh, carried] =
                [t, 0].map(|first| links.features(first).nth(t - first).unwrap());
            assert!(fresh.iter().zip(carried).all(|(a, b)| (a - b).abs() < 1e-4));
        }
    }
}

#[test]
fn events_of_one_time_arrive_together_and_negatives_are_no_positives() {
    let text: String =
        (0..90).map(|at| format!("{} {} {}\n", at % 7, at * at % 11 + 7, at / 30)).collect();
    let links =
        FutureLinks::new(events(&text), &Cutting { stride: None, snapshots: 9, window: None })
            .unwrap();
    assert_eq!(links.target_times()[..2], [1.0, 2.0]);
    assert_eq!(Starts::shares(links.count() - 1, 0.0, 0.5), Some([0..1, 1..1, 1..2]));
    let positives = links.positives(1);
    let key = Key::new(0);
    let random = links.random_negatives(1, &positives, key);
    let historical = links.historical_negatives(1, &positives, key);
    assert!(random.iter().map(|pair| pair[0]).eq(positives.iter().map(|pair| pair[0])));
    assert!(
        historical.len() == positives.len()
            && historical.iter().all(|pair| links.events.edges[..60].contains(pair))
    );
    assert!(random.iter().chain(&historical).all(|pair| !links.events.edges[60..].contains(pair)));
}

fn forecast(text: &str, valid: f64, test: f64) -> Forecast {
    let mut forecast = Forecast::new(signals(text), 2).unwrap();
    forecast.splits = Starts::shares(forecast.count() - 1, valid, test).unwrap();
    forecast.standardise(&BTreeMap::new(), forecast.splits[0].end + 2);
    forecast
}

#[test]
fn every_layout_of_json_gives_the_same_signals() {
    for text in [
        r#"{"FX": [[1, 2], [3, null], [5, 6]], "edges": [[0, 1], [0, 1]], "node_ids": {"0": 0, "1": 1}}"#,
        r#"{"block": [[1, 2], [3, null], [5, 6]], "edges": [[0, 1]], "weights": [2]}"#,
        r#"{"edges": [[0, 1]], "weights": [2], "time_periods": 3, "0": {"y": [1, 2]}, "2": {"y": [5, 6]}, "1": {"y": [3, null]}}"#,
        r#"{"y": [[1, 2], [3, null], [5, 6]], "edge_mapping": {"edge_index": {"0": [], "1": [[0, 1]], "2": []}, "edge_weight": {"1": [2]}}}"#,
    ] {
        let forecast = forecast(text, 0.0, 0.0);
        let history = forecast.history(Wiring { is_directed: false, has_loops: true });
        assert_eq!(Vec::from_iter(history.edges(0)), [([0, 0], 1.0), ([0, 1], 2.0), ([1, 1], 1.0)]);
        assert_eq!(
            (forecast.targets(0), forecast.by_baseline(&forecast.baselines()[0], 0)),
            (&[5.0, 6.0][..], vec![3.0, 2.0])
        );
    }
    for (text, message) in [
        (r#"{"y": [[1, 2], [3]], "edges": []}"#, "period 1 needs"),
        (r#"{"y": [[1, 2]], "edges": [[0, 2]]}"#, "past the signal's 2 nodes"),
        (r#"{"y": [[1, 2]], "edges": [[0, 1]], "weights": [-1]}"#, "one weight of at least 0"),
        (r#"{"y": [[1, 2]]}"#, "period 0 has no edges"),
        (r#"{"nodes": []}"#, "expected a signal"),
    ] {
        assert!(read("a.json", text).err().unwrap().contains(message), "{text}");
    }
}

#[test]
fn the_linear_baseline_continues_a_wave() {
    let rows = Vec::from_iter((0..50).map(|period| [3.0 + (0.7 * period as f32).sin()]));
    let forecast = forecast(&format!(r#"{{"y": {rows:?}, "edges": []}}"#), 0.1, 0.2);
    assert_eq!(forecast.splits, [0..33, 33..38, 38..48]);
    let [last, mean, linear] =
        forecast.baselines().map(|weights| forecast.by_baseline(&weights, 47)[0]);
    let errors =
        [last - rows[48][0], mean - (rows[47][0] + rows[48][0]) / 2.0, linear - rows[49][0]];
    assert!(errors.iter().all(|error| error.abs() < 1e-4), "{errors:?}");
}

#[test]
fn triples_with_dates_or_large_ids_are_not_taken_for_events() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, are_events) in [
        ("1 2 1082040961\n2 3 1082155839\n", true),
        ("from,to,date\nann,bob,2024-01-01\n", true),
        ("head,relation,tail,date\nann,knows,bob,2024-01-01\n", false),
        ("ann,born,1990-01-01\nbob,born,1991-01-01\n", false),
        ("1082040961 likes 1082155839\n1082155839 likes 1082040961\n", false),
        ("0 1 2\n1 0 3\n", false),
    ] {
        std::fs::write(&file, text).unwrap();
        let content = Content::of(&file.path().into(), &Format::default());
        assert_eq!(content == Content::Series, are_events, "{text}");
    }
}
