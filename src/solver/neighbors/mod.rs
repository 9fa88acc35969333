//! Vecchia's approximation: each row is conditioned on its m nearest earlier rows, in a random order.
//!
//! It takes nm³ time and nm memory, for any kernel. `format_2`, `metric`, `tree`, `index`, `finder`
//! and `graph` choose the neighbours. `lanes`, `conditionals`, `precision` and `gradient` compute the
//! likelihood. `pooled`, `predictor`, `joint` and `forecast` predict.

mod conditionals;
mod factor;
mod finder;
mod forecast;
mod format_2;
mod gradient;
mod graph;
mod index;
mod joint;
mod lanes;
mod metric;
mod pooled;
mod precision;
mod predictor;
mod solver;
#[cfg(test)]
mod tests;
mod tree;

pub use factor::Vecchia;
pub use finder::nearest_rows;
pub use graph::Graph;
pub use index::scattered;
pub use metric::Rules;
pub use solver::Neighbors;
