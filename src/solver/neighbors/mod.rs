//! Vecchia's approximation: each row is conditioned on its m nearest earlier rows, in a random order.
//!
//! It takes nm³ time and nm memory, for any kernel. `levels`, `format_2`, `metric`, `tree`, `nearest`,
//! `index`, `finder` and `graph` choose the neighbours. `block`, `lanes`, `conditionals`, `precision` and
//! `gradient` compute the likelihood. `sites`, `local`, `predictor`, `joint` and `forecast` predict.

mod block;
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
mod levels;
mod local;
mod metric;
mod nearest;
mod precision;
mod predictor;
mod sites;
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
