//! Suggests a first `predict` command whose answer the user can judge.

use graphburn_data::triples::{Graph, KnownAnswers, Query, Split};

/// How many triples to choose among.
const CANDIDATES: usize = 1000;
/// A larger graph would take too long to search, and its model to answer.
const MAX_TRIPLES: usize = 1 << 22;

/// Asks for the tail of a held-out triple, preferring a query with no other known answer. The
/// model has no say in the choice.
pub fn text(run: &str, graph: &Graph) -> String {
    let train = graph.triples(Split::Train);
    if train.len() > MAX_TRIPLES {
        return String::new();
    }
    let held_out = graph.splits[1..].iter().find(|triples| !triples.is_empty());
    let triples: Vec<_> = held_out.unwrap_or(train).iter().take(CANDIDATES).collect();
    let queries: Vec<_> = triples.iter().map(|&triple| Query::of(triple)[0].0).collect();
    let known = KnownAnswers::collect(&queries, &graph.splits);
    let chosen = (0..queries.len()).min_by_key(|&index| known.spans[index].len()).unwrap_or(0);
    let [head, relation, tail] = &graph.labels(triples[chosen]);

    let command = command(&[
        "predict",
        run,
        "--head",
        head,
        "--relation",
        relation,
        "--include-known",
        "--top",
        "3",
    ]);
    match train.iter().any(|triple| triple == triples[chosen]) {
        false => format!(
            "\nTraining never saw ({head}, {relation}, {tail}). Ask the model:\n  {command}"
        ),
        true => format!("\nAsk the model:\n  {command}"),
    }
}

/// This program with these arguments, as a shell reads it.
pub fn command(arguments: &[&str]) -> String {
    let program = std::env::args_os().next().unwrap_or("graphburn".into());
    let program = program.to_string_lossy();
    shlex::try_join([&*program].into_iter().chain(arguments.iter().copied()))
        .expect("neither labels nor arguments hold NUL")
}
