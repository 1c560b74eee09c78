//! Suggests a first `predict` command whose answer the user can judge.

use graphburn_data::triples::{Graph, KnownAnswers, Query, Split};

/// How many triples to choose among.
const CANDIDATES: usize = 1000;

/// Asks for the tail of a held-out triple, preferring a query with no other known answer. The
/// model has no say in the choice.
pub fn text(run: &str, graph: &Graph) -> String {
    let held_out = [Split::Valid, Split::Test]
        .map(|split| graph.triples(split))
        .into_iter()
        .find(|triples| !triples.is_empty());
    let triples = held_out.unwrap_or(graph.triples(Split::Train));
    let queries: Vec<_> =
        triples.iter().take(CANDIDATES).map(|&triple| Query::of(triple)[0].0).collect();
    let known = KnownAnswers::collect(&queries, graph.splits.iter().flatten());
    let chosen = (0..queries.len()).min_by_key(|&index| known.spans[index].len()).unwrap_or(0);
    let [head, relation, tail] = graph.labels(triples[chosen]);

    let program = std::env::args_os()
        .next()
        .map_or("graphburn".into(), |program| program.to_string_lossy().into_owned());
    let words = [
        &program,
        "predict",
        run,
        "--head",
        head,
        "--relation",
        relation,
        "--include-known",
        "--top",
        "3",
    ];
    let command = shlex::try_join(words).expect("neither labels nor arguments hold NUL");
    match held_out {
        Some(_) => format!(
            "\nTraining never saw ({head}, {relation}, {tail}). Ask the model:\n  {command}"
        ),
        None => format!("\nAsk the model:\n  {command}"),
    }
}
