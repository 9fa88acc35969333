//! A solver with all its state.

use std::any::Any;
use std::iter::successors;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::factor::Factor;
use super::low_rank::{self, Sparse};
use super::neighbors::{Graph, Neighbors, Rules, Vecchia};
use super::request::{Cost, Held, Request, Stage};
use super::route::{Inducing, Route, Solver};
use super::system::{Shape, System};
use super::workspace::Workspace;
use super::{automatic, dense, exact, jitter, state_space};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;

/// It factorises, adapts between the runs of a search, and tells its cost.
#[derive(Debug, Clone)]
pub struct Backend {
    algorithm: Algorithm,
    /// In its place, the one that repeats the route of a factor.
    repeated: Option<Algorithm>,
    /// What one evaluation of a search may cost.
    search_flops: Option<f64>,
    /// The neighbours that were last chosen.
    graph: Option<Arc<Graph>>,
    /// Those that chose the neighbours of the factor to repeat. Any other factor takes the current ones.
    rules: Rules,
    pub limit: MemoryLimit,
    pub stage: Stage,
    /// As a share of the mean signal variance.
    pub jitter: f64,
}

#[derive(Debug, Clone)]
enum Algorithm {
    /// The cheapest exact route, or an error.
    Exact,
    /// The same within a budget of work, and an approximation beyond.
    Automatic,
    Dense,
    /// The filter, or the dense route where that is cheaper.
    StateSpace,
    /// The exact factor that had these pivots.
    LowRank(Arc<DMatrix<f64>>),
    Sparse(Sparse),
    Neighbors(Neighbors),
}

/// The solver that a search maximised the likelihood of.
pub struct Searched {
    pub solver: Backend,
    /// The share of the rows' information that it uses, which sets how precise its optimum is.
    pub share: f64,
}

impl Algorithm {
    fn cost(&self, kernel: &dyn Kernel, shape: Shape) -> Cost {
        match self {
            Self::Exact | Self::Automatic | Self::StateSpace | Self::LowRank(_) => {
                exact::cost(kernel, shape)
            }
            Self::Dense => dense::cost(shape),
            Self::Sparse(sparse) => sparse.cost(shape),
            Self::Neighbors(neighbors) => neighbors.cost(shape),
        }
    }
}

impl Backend {
    /// For inputs with this many columns. It approximates only if `solver` names an approximation.
    pub fn new(solver: &Solver, columns: usize, limit: MemoryLimit) -> Result<Self> {
        let algorithm = match solver {
            Solver::Auto => Algorithm::Exact,
            Solver::Dense => Algorithm::Dense,
            Solver::Sparse(Inducing::Count(count)) => Algorithm::Sparse(Sparse::choosing(*count)?),
            Solver::Sparse(Inducing::Points(points)) => {
                Algorithm::Sparse(Sparse::given(points, columns)?)
            }
            Solver::Neighbors(count) => Algorithm::Neighbors(Neighbors::checked(*count)?),
        };
        Ok(Self {
            algorithm,
            repeated: None,
            search_flops: None,
            graph: None,
            rules: Rules::Current,
            limit,
            stage: Stage::Build,
            jitter: 0.0,
        })
    }

    /// The backend of the default fit, in which [`Solver::Auto`] approximates where it has to.
    pub fn at_any_size(self) -> Self {
        match self.algorithm {
            Algorithm::Exact => {
                Self { algorithm: Algorithm::Automatic, ..self.within(Cost::AFFORDABLE_FLOPS) }
            }
            _ => self,
        }
    }

    /// The backend whose searches spend about `flops` on one likelihood with its gradient.
    ///
    /// They take the first that the budget and the memory limit allow: its own solver, an exact one,
    /// and neighbours with a sample of the conditionals. A solver that costs less than the smallest
    /// useful sample is always allowed. Outside [`Stage::Search`] and [`Stage::Trial`] nothing changes.
    pub fn within(&self, flops: f64) -> Self {
        Self { search_flops: Some(flops), repeated: None, ..self.clone() }
    }

    pub fn at(&self, stage: Stage) -> Self {
        Self { stage, ..self.clone() }
    }

    pub fn with_jitter(&self, jitter: f64) -> Self {
        Self { jitter, ..self.clone() }
    }

    /// The same for a factor that is to predict.
    pub fn for_posterior(&self) -> Self {
        self.at(match self.stage {
            Stage::Search => Stage::Trial,
            Stage::Evaluation => Stage::Update,
            other => other,
        })
    }

    /// The backend that a posterior keeps for other θ and other rows.
    pub fn for_updates(&self) -> Self {
        let rules = match self.repeated {
            Some(Algorithm::Neighbors(neighbors)) => neighbors.rules,
            _ => Rules::Current,
        };
        let stage = Stage::Evaluation;
        Self { repeated: None, graph: None, rules, stage, jitter: 0.0, ..self.clone() }
    }

    /// The backend that restores neighbours as the release that wrote format 2 chose them.
    #[cfg(feature = "serde")]
    pub fn with_neighbors_of_format_2(self) -> Self {
        Self { rules: Rules::Format2, ..self }
    }

    /// Whether the factor has such neighbours, if this is a posterior's.
    #[cfg(feature = "serde")]
    pub fn has_neighbors_of_format_2(&self) -> bool {
        self.rules == Rules::Format2
    }

    /// The backend that approximates as this factor does, at any θ.
    pub fn repeating(&self, factor: &dyn Factor) -> Self {
        let graph = (factor as &dyn Any).downcast_ref().map(Vecchia::graph).cloned();
        match factor.route() {
            route @ (Route::Neighbors { .. } | Route::Sparse { .. }) => {
                Self { graph, ..self.on_route(route, factor.points().cloned()) }
            }
            _ => Self { repeated: None, ..self.clone() },
        }
    }

    /// The backend of a refit, which holds the inducing points that the `earlier` one chose, if any.
    pub fn resuming(self, earlier: Self) -> Self {
        if earlier.holds_chosen_points() {
            Self { algorithm: earlier.algorithm, ..self }
        } else {
            self
        }
    }

    pub fn holds_chosen_points(&self) -> bool {
        matches!(&self.algorithm, Algorithm::Sparse(sparse) if sparse.holds_chosen_points())
    }

    /// The backend that builds again a factor with this route and these [`Factor::points`].
    pub fn restoring(&self, route: Route, points: Option<DMatrix<f64>>) -> Self {
        self.on_route(route, points).at(Stage::Restore)
    }

    fn on_route(&self, route: Route, points: Option<DMatrix<f64>>) -> Self {
        let repeated = match (route, points) {
            (Route::Dense, _) => Algorithm::Dense,
            (Route::StateSpace { .. }, _) => Algorithm::StateSpace,
            (Route::Neighbors { neighbors }, _) => {
                Algorithm::Neighbors(Neighbors::new(neighbors).by_rules(self.rules))
            }
            (Route::LowRank { .. }, Some(pivots)) => Algorithm::LowRank(Arc::new(pivots)),
            (Route::Sparse { .. }, Some(points)) => match &self.algorithm {
                // The user's solver keeps its points for later evaluations too.
                Algorithm::Sparse(sparse) => {
                    let algorithm = Algorithm::Sparse(sparse.holding(points));
                    return Self { algorithm, repeated: None, ..self.clone() };
                }
                _ => Algorithm::Sparse(Sparse::on_chosen(points)),
            },
            (_, None) => self.algorithm.clone(),
        };
        Self { repeated: Some(repeated), ..self.clone() }
    }

    /// The system's diagonal must hold this backend's jitter.
    pub fn factorize(
        &self,
        system: &System<'_>,
        workspace: &mut Workspace,
    ) -> Result<Box<dyn Factor>> {
        let (request, graph) = (self.request(), self.graph.as_ref());
        let factor = match self.in_use(system.kernel, system.shape()) {
            Algorithm::Exact => exact::factorize(system, request, workspace),
            Algorithm::Automatic => automatic::factorize(system, graph, request, workspace),
            Algorithm::Dense => dense::factorize(system, request, workspace),
            Algorithm::StateSpace => state_space::factorize(system, request, workspace)
                .unwrap_or_else(|| dense::factorize(system, request, workspace)),
            Algorithm::LowRank(pivots) => low_rank::restore(system, &pivots, request)
                .map_or_else(|| dense::factorize(system, request, workspace), Ok),
            Algorithm::Sparse(sparse) => sparse.factorize(system, self.limit),
            Algorithm::Neighbors(neighbors) => {
                neighbors.factorize(system, graph, request, workspace)
            }
        };
        factor.map_err(|error| self.reported(error))
    }

    /// The error with this backend's jitter, if it names one.
    pub fn reported(&self, error: Error) -> Error {
        match error {
            Error::NotPositiveDefinite { .. } => Error::NotPositiveDefinite { jitter: self.jitter },
            other => other,
        }
    }

    /// The backend to try after this error, if another might succeed.
    pub fn after_failure(&self, error: &Error) -> Option<Self> {
        jitter::share_after(self.jitter, error).map(|share| self.with_jitter(share))
    }

    /// Whether it holds choices, such as inducing points, that depend on θ and on the rows.
    pub fn adapts(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> bool {
        let shape = Shape::of(x);
        self.in_use(kernel, shape).cost(kernel, shape).held != Held::Nothing
    }

    /// The backend with those choices made for this system.
    pub fn adapted(&self, system: &System<'_>) -> Result<Self> {
        let mut adapted = Self { repeated: None, ..self.clone() };
        match adapted.in_use(system.kernel, system.shape()) {
            Algorithm::Sparse(sparse) => {
                adapted.algorithm = Algorithm::Sparse(sparse.adapted(system, self.limit)?);
            }
            // A posterior chooses its own.
            Algorithm::Neighbors(neighbors) if self.stage == Stage::Search => {
                adapted.graph = neighbors.adapted(system, self.graph.as_ref(), self.request())?;
            }
            _ => {}
        }
        Ok(adapted)
    }

    /// The backend whose likelihood a search maximises, if this is a posterior's.
    pub fn searched(&self, system: &System<'_>) -> Result<Searched> {
        Ok(match self.cost(system.kernel, system.x).held {
            Held::Neighbors { share } => {
                Searched { solver: self.at(Stage::Search).adapted(system)?, share }
            }
            _ => Searched { solver: self.clone(), share: 1.0 },
        })
    }

    /// Whether a factor on this route may grow to this many rows. If not, it is built anew.
    pub fn keeps(&self, route: Route, rows: usize) -> bool {
        match self.algorithm {
            Algorithm::Automatic => automatic::keeps(route, rows),
            Algorithm::Neighbors(neighbors) => neighbors.is_exact(rows),
            _ => true,
        }
    }

    /// That of one evaluation in a search.
    pub fn cost(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Cost {
        self.for_search(kernel, Shape::of(x)).cost(kernel, Shape::of(x))
    }

    /// The most of `x`'s rows, to within a tenth, whose exact likelihood and gradient take `flops`.
    pub fn exact_rows(kernel: &dyn Kernel, x: &DMatrix<f64>, flops: f64) -> usize {
        let counts = successors(Some(x.nrows()), |rows| Some(rows * 9 / 10));
        let cost = |rows| exact::cost(kernel, Shape { rows, columns: x.ncols() });
        counts.take_while(|&rows| rows > 0).find(|&rows| cost(rows).flops <= flops).unwrap_or(0)
    }

    /// Whether a search is exact, with no route that is known to be cheaper than the dense one.
    pub fn is_dense(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> bool {
        let shape = Shape::of(x);
        let algorithm = self.for_search(kernel, shape);
        let cost = algorithm.cost(kernel, shape);
        !matches!(algorithm, Algorithm::Sparse(_))
            && cost.held == Held::Nothing
            && cost.flops >= dense::cost(shape).flops
    }

    /// The backend that is sure to take the dense route, if this one is dense and gives no predictions.
    pub fn as_dense_likelihood(&self, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Option<Self> {
        let is_likelihood = self.stage.needs_gradient() && self.repeated.is_none();
        (is_likelihood && self.is_dense(kernel, x)).then(|| self.on_route(Route::Dense, None))
    }

    /// The gain in the likelihood of this many targets that is not worth another step.
    pub fn negligible_gain(&self, kernel: &dyn Kernel, x: &DMatrix<f64>, targets: usize) -> f64 {
        // A tolerance that grew with the data beyond this would stop the search too early.
        const MOST_VALUES: usize = 50_000;
        self.cost(kernel, x).negligible_gain * (x.nrows() * targets).min(MOST_VALUES) as f64
    }

    fn request(&self) -> Request {
        Request { stage: self.stage, limit: self.limit }
    }

    fn in_use(&self, kernel: &dyn Kernel, shape: Shape) -> Algorithm {
        match &self.repeated {
            Some(repeated) => repeated.clone(),
            None if self.stage.is_in_search() => self.for_search(kernel, shape),
            None => self.algorithm.clone(),
        }
    }

    fn for_search(&self, kernel: &dyn Kernel, shape: Shape) -> Algorithm {
        let Some(flops) = self.search_flops else { return self.algorithm.clone() };
        let (own, neighbors) = match &self.algorithm {
            Algorithm::Automatic => (Algorithm::Exact, Neighbors::DEFAULT),
            own @ Algorithm::Neighbors(named) => (own.clone(), named.at_most(Neighbors::DEFAULT)),
            own => (own.clone(), Neighbors::DEFAULT),
        };
        let neighbors = neighbors.sampled_within(flops, shape).fitting(shape, self.limit);
        let flops = flops.max(neighbors.flops_with_indexing(shape));
        let is_allowed = |algorithm: &Algorithm| {
            let cost = algorithm.cost(kernel, shape);
            cost.flops <= flops && self.limit.holds(cost.bytes)
        };
        let preferred = [own, Algorithm::Exact].into_iter().find(is_allowed);
        preferred.unwrap_or(Algorithm::Neighbors(neighbors))
    }
}
