use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use super::*;
use crate::kernel::{Kernel, Matern, Rbf, Variance, White, tiles};
use crate::memory::MemoryLimit;

/// A factor with only the required methods, borrowed from another.
#[derive(Debug, Clone)]
struct Minimal(Box<dyn Factor>);

impl Factor for Minimal {
    fn route(&self) -> Route {
        self.0.route()
    }

    fn summary(&self) -> &Summary {
        self.0.summary()
    }

    fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        self.0.solve(system, columns)
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        coefficients: Coefficients<'_>,
        sums: &mut [f64],
        workspace: &mut Workspace,
    ) -> Vec<Variance> {
        self.0.into_gradient(system, coefficients, sums, workspace)
    }
}

fn with_system(kernel: &dyn Kernel, rows: usize, test: impl Fn(System<'_>)) {
    let x = DMatrix::from_fn(rows, 1, |i, _| 5.0 * i as f64 / rows as f64);
    let columns = Mat::from_fn(rows, 2, |i, j| if j == 0 { x[i].sin() } else { 1.0 });
    let diagonal = &tiles::diagonal(kernel, (&x).into());
    test(System {
        kernel,
        x: &x,
        diagonal,
        columns: columns.as_ref(),
        targets: 1,
        transposed: None,
    });
}

fn backend(solver: &Solver) -> Backend {
    Backend::new(solver, 1, MemoryLimit::default()).unwrap()
}

#[test]
fn the_default_methods_agree_with_those_of_each_exact_solver() {
    with_system(&(Rbf::new(1.0) + White::new(0.1)), 300, |system| {
        let queries = DMatrix::from_vec(3, 1, vec![0.4, 2.2, 6.0]);
        let answers = |factor: &dyn Factor| {
            let project =
                |wanted| factor.project(&system, Signal::Whole, (&queries).into(), wanted);
            let (each, joint) = (project(Covariance::Diagonal), project(Covariance::Full));
            let diagonal = factor.inverse_diagonal(&system).entries;
            let inverse = factor.inverse_block(&system, &[7, 200]).entries;
            [
                Mat::from_fn(300, 1, |i, _| diagonal[i]),
                each.weighted,
                each.reduction,
                joint.reduction.get(.., ..1).to_owned(),
                inverse.get(.., ..1).to_owned(),
            ]
        };
        for (solver, is_dense) in [(Solver::Dense, true), (Solver::Auto, false)] {
            let factor = backend(&solver).factorize(&system, &mut Workspace::default()).unwrap();
            assert_eq!(factor.route() == Route::Dense, is_dense);
            for (own, default) in answers(&*factor).iter().zip(answers(&Minimal(factor))) {
                assert!((own - default).norm_max() < 1e-8, "{solver:?}");
            }
        }
    });
}

#[test]
fn the_margin_is_one_on_the_least_eigenvalue() {
    for rows in 5..22 {
        with_system(&Rbf::new(1.0), rows, |system| {
            let matrix = tiles::matrix(system.kernel, system.points(), system.points());
            let least =
                DMatrix::from_fn(rows, rows, |i, j| matrix[(i, j)]).symmetric_eigenvalues().min();
            let passes =
                backend(&Solver::Dense).factorize(&system, &mut Workspace::default()).is_ok();
            assert!(
                if passes { least > MARGIN / 10.0 } else { least < MARGIN },
                "{rows}: {least:e}"
            );
        });
    }
}

#[test]
fn a_search_is_exact_within_its_budget_and_samples_conditionals_beyond() {
    let cost = |solver: Solver, flops, rows, columns| {
        let x = DMatrix::from_fn(rows, columns, |i, _| i as f64);
        backend(&solver).within(flops).cost(&Matern::new(1.5, 1.0), &x)
    };
    for solver in [Solver::Auto, Solver::Dense, Solver::Sparse(Inducing::Count(900))] {
        assert_eq!(cost(solver.clone(), 2e9, 1000, 2).held, Held::Nothing);
        let sampled = cost(solver.clone(), 2e9, 50_000, 2);
        assert!(
            matches!(sampled.held, Held::Neighbors { .. })
                && (1.99e9..=2e9).contains(&sampled.flops)
        );
        assert!(cost(solver.clone(), 0.0, 50_000, 2).flops > 5e7);
        // Filtering a series costs less than indexing its rows.
        assert_eq!(cost(solver, 2e9, 1_000_000, 1).held, Held::Nothing);
    }
}

#[test]
fn a_budget_changes_the_route_only_in_a_search() {
    with_system(&(Matern::new(0.7, 1.0) + White::new(0.1)), 500, |system| {
        let route = |stage| {
            let backend = backend(&Solver::Auto).within(0.0).at(Stage::Search);
            let backend = backend.adapted(&system).unwrap().at(stage);
            backend.factorize(&system, &mut Workspace::default()).unwrap().route()
        };
        assert_eq!(route(Stage::Trial), Route::Neighbors { neighbors: 30 });
        assert_eq!(route(Stage::Build), Route::Dense);
    });
}
