//! The optimiser, through its public interface.

mod callbacks;
mod hard_cases;
mod inputs;
mod known_minima;
mod problems;
