//! A sweep has the ranks, the scores and the ties of the plain scan, whatever its screen settles.

use crate::pages::child;
use crate::{Error, Index, Metric, RankCounts, Skip, Sweep, Tally, TopK, pairwise};
use burn::tensor::{Device, Tensor, TensorData};

const QUERIES: usize = 70;
const CANDIDATES: usize = 1500;
const BLOCK: usize = 251;
const BLOCKS: usize = CANDIDATES.div_ceil(BLOCK);
/// With this patience a screen never gives way, so that its bounds meet every table.
const ENDLESS: f32 = 1e3;
const METRICS: [Metric; 3] = [Metric::L1, Metric::L2, Metric::Dot];

/// A seeded number from −1 to 1.
fn number(seed: usize, at: usize) -> f32 {
    (child(seed as u64, at as u64) >> 40) as f32 / (1 << 23) as f32 - 1.0
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Table {
    /// Each query lies near its answer.
    Trained,
    Untrained,
    /// With rows that are equal to an answer's, or differ from it in the last bit of one value.
    Twins,
    /// With values and whole rows that are far larger than the rest, also among the queries.
    Outliers,
    /// Of a few whole numbers, so that different rows tie.
    Coarse,
    /// The first queries and their answers' rivals all round the same way, by nearly half a step, which is the worst case of the bounds.
    Skewed,
    /// Of runs of equal queries, which have different answers.
    Repeated,
    Scaled(f32),
    Shifted(f32),
}

fn answer(query: usize) -> usize {
    query * 21
}

fn rows(table: Table, seed: usize, width: usize) -> [Vec<f32>; 2] {
    let mut candidates = Vec::from_iter((0..CANDIDATES * width).map(|at| number(seed, at)));
    let near = |at: usize| {
        candidates[answer(at / width) * width + at % width] * f32::from(table != Table::Untrained)
    };
    // The later queries are further from their answers, and so have rivals.
    let noise = |at: usize| number(seed + 100, at) * (0.5 + (at / width) as f32 / 25.0);
    let mut queries = Vec::from_iter((0..QUERIES * width).map(|at| near(at) + noise(at)));
    for query in 0..QUERIES {
        let own = answer(query) * width;
        for twin in (1..4).filter(|_| matches!(table, Table::Twins | Table::Skewed)) {
            let start = (answer(query) + 7 * twin + 1) % CANDIDATES * width;
            candidates.copy_within(own..own + width, start);
            let value = &mut candidates[start + query % width];
            *value = f32::from_bits(value.to_bits() + twin as u32 - 2);
        }
    }
    for query in (0..QUERIES).filter(|query| table == Table::Repeated && query * query % 7 > 0) {
        queries.copy_within((query - 1) * width..query * width, query * width);
    }
    for (salt, values) in [&mut queries, &mut candidates].into_iter().enumerate() {
        for (at, value) in values.iter_mut().enumerate() {
            *value = match table {
                Table::Outliers if number(seed + 200 + salt, at) > 0.9998 => *value * 300.0,
                Table::Outliers if at / width % 701 == 33 + 300 * salt => *value * 1e6,
                Table::Coarse => (*value * 1.5).round(),
                Table::Skewed if at / width >= [10, answer(10)][salt] => *value,
                Table::Skewed if at % width == 0 => 4.0,
                Table::Skewed => ((value.abs() * 15.75).floor() + 0.49) / 15.75,
                Table::Scaled(factor) => *value * factor,
                Table::Shifted(offset) => *value + offset,
                _ => *value,
            };
        }
    }
    [queries, candidates]
}

fn tensor(values: Vec<f32>, height: usize) -> Tensor<2> {
    let shape = [height, values.len() / height];
    Tensor::from_data(TensorData::new(values, shape), &Device::flex())
}

/// Asserts that both ways agree, and returns how many blocks were screened.
fn compare<T: Tally<Item: PartialEq + std::fmt::Debug>>(
    metric: Metric,
    [queries, candidates]: &[Tensor<2>; 2],
    patience: Option<f32>,
    tally: impl Fn() -> T,
) -> Result<usize, Error> {
    let mut sweep = Sweep::new(metric, [(tally(), queries.clone())]);
    sweep.patience = patience.unwrap_or(sweep.patience);
    for (first, block) in (0..).step_by(BLOCK).zip(blocks(candidates)) {
        sweep = sweep.add(block, first)?;
    }
    let screened = sweep.screened_blocks();
    let plain = tally().add(pairwise(metric, queries.clone(), candidates.clone()), 0).finish();
    assert_eq!(sweep.finish().ok().as_ref(), plain.as_ref().ok());
    plain.map(|_| screened)
}

/// Whether this processor has a screen for `metric`.
fn screens(metric: Metric) -> bool {
    index(metric, &tensor(vec![0.0; CANDIDATES * 64], CANDIDATES)).is_some()
}

fn blocks(candidates: &Tensor<2>) -> impl Iterator<Item = Tensor<2>> {
    (0..CANDIDATES)
        .step_by(BLOCK)
        .map(|first| candidates.clone().narrow(0, first, BLOCK.min(CANDIDATES - first)))
}

fn index(metric: Metric, candidates: &Tensor<2>) -> Option<Index> {
    Index::new(metric, blocks(candidates).map(Ok::<_, Error>)).unwrap()
}

/// The blocks that were screened for the ranks, and for the best three.
fn screened(
    metric: Metric,
    [queries, candidates]: [Vec<f32>; 2],
    patience: Option<f32>,
) -> [Result<usize, Error>; 2] {
    let rows = [tensor(queries, QUERIES), tensor(candidates, CANDIDATES)];
    let answers = Vec::from_iter((0..QUERIES).map(|query| answer(query) as u32));
    let skip = || {
        Skip::new(
            &answers,
            &Vec::from_iter((0..QUERIES as u32).map(|at| at..at + 1)),
            &Device::flex(),
        )
    };
    let scores =
        pairwise(metric, rows[0].clone(), rows[1].clone()).try_into_vec_as::<f32>().unwrap();
    let own = tensor(
        (0..QUERIES).map(|query| scores[query * CANDIDATES + answer(query)]).collect(),
        QUERIES,
    );
    [
        compare(metric, &rows, patience, || RankCounts::new(own.clone(), skip())),
        compare(metric, &rows, patience, || TopK::new(3, skip())),
    ]
}

/// Each kind of table with each metric and two widths, and its rows.
fn cases() -> impl Iterator<Item = (Table, Metric, [Vec<f32>; 2])> {
    use Table::*;
    let tables =
        [Trained, Untrained, Twins, Outliers, Coarse, Skewed, Repeated, Shifted(3.0), Shifted(1e5)];
    let scaled = [0.0, 1e-30, 1e-20, 1e-12, 1e-6, 1e12, 1e16].map(Scaled);
    tables.into_iter().chain(scaled).enumerate().flat_map(|(seed, table)| {
        METRICS.into_iter().flat_map(move |metric| {
            [64, 203].map(|width| (table, metric, rows(table, seed, width)))
        })
    })
}

#[test]
fn results_are_those_of_the_plain_scan() {
    for (table, metric, rows) in cases() {
        println!("{table:?} {metric:?}");
        assert!(screened(metric, rows.clone(), None).iter().all(Result::is_ok));
        let counts = screened(metric, rows, Some(ENDLESS)).map(Result::unwrap);
        // The first block fills the lists of the best.
        assert!(counts == [BLOCKS, BLOCKS - 1] || !screens(metric));
    }
}

#[test]
fn a_shortlist_has_the_best_candidates_and_all_that_tie_with_them() {
    const TOP: usize = 3;
    for (table, metric, [queries, candidates]) in cases() {
        let [queries, candidates] = [tensor(queries, QUERIES), tensor(candidates, CANDIDATES)];
        let Some(index) = index(metric, &candidates) else { continue };
        let scores =
            pairwise(metric, queries.clone(), candidates).try_into_vec_as::<f32>().unwrap();
        for own in [0..1, 1..2, 2..3, 3..4, 4..11, 33..34, 60..62] {
            let is_allowed = |query: usize, id: u32| id as usize != answer(own.start + query);
            let shortlist =
                index.shortlist(&queries.clone().narrow(0, own.start, own.len()), TOP, is_allowed);
            for (query, scores) in
                scores.chunks(CANDIDATES).skip(own.start).take(own.len()).enumerate()
            {
                let mut allowed =
                    Vec::from_iter((0..).zip(scores).filter(|&(id, _)| is_allowed(query, id)));
                allowed.sort_by(|a, b| b.1.total_cmp(a.1));
                let mut best = allowed.iter().take_while(|(_, score)| *score >= allowed[TOP - 1].1);
                assert!(best.all(|(id, _)| shortlist.contains(id)), "{table:?} {metric:?} {own:?}");
            }
            assert!(
                table != Table::Trained || shortlist.len() < 50 * own.len(),
                "{metric:?} {}",
                shortlist.len()
            );
        }
    }
}

#[test]
fn it_screens_a_trained_table_and_gives_way_where_all_tie() {
    #[cfg(target_arch = "x86_64")]
    assert!(screens(Metric::L1) || !is_x86_feature_detected!("avx2"));
    #[cfg(target_arch = "aarch64")]
    assert!(screens(Metric::L1));
    // With more threads, when a screen gives way depends on the order of their tasks.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for metric in METRICS.into_iter().filter(|&metric| screens(metric)) {
        let counts = |table| {
            pool.install(|| screened(metric, rows(table, 0, 128), None).map(Result::unwrap))
        };
        let [ranks, best] = counts(Table::Trained);
        assert!(ranks == BLOCKS && best > 0, "{metric:?}: {ranks} {best}");
        assert_eq!(counts(Table::Scaled(0.0)), [0, 0]);
    }
}

#[test]
fn a_score_that_is_not_finite_is_an_error() {
    for metric in METRICS {
        for (side, at, value) in [
            (1, 900 * 64, f32::NAN),
            (1, 5, f32::INFINITY),
            (0, 70, f32::NAN),
            (1, 1400 * 64, f32::NEG_INFINITY),
        ] {
            let mut rows = rows(Table::Trained, 0, 64);
            rows[side][at] = value;
            assert!(
                screened(metric, rows, Some(ENDLESS)).iter().all(Result::is_err),
                "{metric:?} {value}"
            );
        }
    }
}
