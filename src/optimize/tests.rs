//! The compact form, the Cauchy point and the subspace step against dense computations.

use approx::assert_relative_eq;
use nalgebra::{DMatrix, DVector};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::bounds::Interval;
use super::cauchy::CauchyPoint;
use super::memory::Memory;
use super::outcome::Point;
use super::subspace::Direction;

const N: usize = 6;
const CAPACITY: usize = 4;

type Vector = DVector<f64>;

/// One step on a quadratic of its own, and the variables held while it is learnt.
#[derive(Debug, Clone)]
struct Lesson {
    s: Vector,
    y: Vector,
    held: Vec<bool>,
}

fn vector(limit: f64) -> impl Strategy<Value = Vector> {
    vec(-limit..limit, N).prop_map(Vector::from_vec)
}

fn lesson() -> impl Strategy<Value = Lesson> {
    (vector(1.0), vec(-1.0..1.0, N * N), vec(any::<bool>(), N)).prop_map(|(s, root, held)| {
        let root = DMatrix::from_vec(N, N, root);
        Lesson { y: root.tr_mul(&root) * &s + &s, s, held }
    })
}

fn point(x: &Vector, gradient: &Vector) -> Point {
    Point { x: x.as_slice().to_vec(), value: 0.0, gradient: gradient.as_slice().to_vec() }
}

fn compact_model(lessons: &[Lesson]) -> Memory {
    let mut memory = Memory::new(N, CAPACITY);
    let origin = point(&Vector::zeros(N), &Vector::zeros(N));
    for lesson in lessons {
        memory.hold(&lesson.held);
        memory.learn(&origin, &point(&lesson.s, &lesson.y));
    }
    memory
}

/// The textbook BFGS updates of θI.
fn dense_model(lessons: &[Lesson]) -> DMatrix<f64> {
    let Lesson { s, y, .. } = lessons.last().unwrap();
    let mut model = DMatrix::identity(N, N) * (y.dot(y) / s.dot(y));
    for Lesson { s, y, .. } in &lessons[lessons.len().saturating_sub(CAPACITY)..] {
        let product = &model * s;
        model += y * y.transpose() / s.dot(y) - &product * product.transpose() / s.dot(&product);
    }
    model
}

const BOX: [Interval; N] = [Interval { lower: -1.0, upper: 1.0 }; N];

fn into_box(x: Vector) -> Vector {
    x.map(|x| x.clamp(-1.0, 1.0))
}

/// Walks the projected gradient path one segment at a time.
fn dense_cauchy_point(model: &DMatrix<f64>, x: &Vector, gradient: &Vector) -> Vector {
    let arrivals = x.zip_map(gradient, |x, gradient| (x + gradient.signum()) / gradient);
    let mut ends = arrivals.as_slice().to_vec();
    ends.sort_by(f64::total_cmp);
    // Rounding must not leave a variable just short of the bound that it has reached.
    let path = |time: f64| {
        let position =
            |x, g: f64, arrival| if arrival <= time { -g.signum() } else { x - g * time };
        x.zip_zip_map(gradient, &arrivals, position)
    };
    let mut time = 0.0;
    for end in ends {
        let direction =
            gradient.zip_map(&arrivals, |g, arrival| if arrival > time { -g } else { 0.0 });
        let slope = direction.dot(&(gradient + model * (path(time) - x)));
        let minimum = time + (-slope / direction.dot(&(model * &direction))).max(0.0);
        time = minimum.min(end);
        if minimum < end {
            break;
        }
    }
    path(time)
}

/// Minimises the model over the variables that are off their bounds at `cauchy`.
fn dense_subspace_minimum(
    model: &DMatrix<f64>,
    x: &Vector,
    gradient: &Vector,
    cauchy: &Vector,
) -> Vector {
    let free: Vec<usize> = (0..N).filter(|&i| cauchy[i].abs() < 1.0).collect();
    let residual = (gradient + model * (cauchy - x)).select_rows(&free);
    let reduced = model.select_rows(&free).select_columns(&free);
    let mut minimum = cauchy.clone();
    for (&variable, step) in free.iter().zip(&reduced.cholesky().unwrap().solve(&residual)) {
        minimum[variable] -= step;
    }
    minimum
}

#[track_caller]
fn assert_close(found: &Vector, expected: &Vector) {
    assert_relative_eq!(found.as_slice(), expected.as_slice(), epsilon = 1e-10);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn compact_form_is_the_bfgs_matrix(lessons in vec(lesson(), 1..8), v in vector(1.0)) {
        let mut memory = compact_model(&lessons);
        memory.factorize_middle().unwrap();
        let (mut short, mut correction) = (Vec::new(), Vector::zeros(N));
        memory.contract(v.as_slice(), &mut short);
        memory.apply_middle(&mut short);
        memory.expand(&short, correction.as_mut_slice());
        let product = (&v - correction) * memory.theta() / memory.in_model_units(1.0);
        assert_close(&product, &(dense_model(&lessons) * v));
    }

    #[test]
    fn cauchy_point_is_the_first_minimum_on_the_path(
        lessons in vec(lesson(), 1..8),
        x in vector(1.2).prop_map(into_box),
        gradient in vector(10.0),
    ) {
        let mut cauchy = CauchyPoint::default();
        cauchy.find(&point(&x, &gradient), &BOX, &mut compact_model(&lessons)).unwrap();
        let expected = dense_cauchy_point(&dense_model(&lessons), &x, &gradient);
        assert_close(&(x + Vector::from_vec(cauchy.step)), &expected);
        prop_assert!(expected.iter().map(|x| x.abs() == 1.0).eq(cauchy.held));
    }

    #[test]
    fn direction_leads_to_the_projected_subspace_minimum(
        lessons in vec(lesson(), 1..8),
        x in vector(1.2).prop_map(into_box),
        gradient in prop_oneof![vector(0.5), vector(10.0)],
    ) {
        let model = dense_model(&lessons);
        let cauchy = dense_cauchy_point(&model, &x, &gradient);
        let expected = into_box(dense_subspace_minimum(&model, &x, &gradient, &cauchy)) - &x;
        prop_assume!(expected.dot(&gradient) < 0.5 * (cauchy - &x).dot(&gradient));

        let mut direction = Direction::default();
        direction.follow_model(&point(&x, &gradient), &BOX, &mut compact_model(&lessons)).unwrap();
        assert_close(&Vector::from_vec(direction.step), &expected);
    }
}

#[test]
fn a_projection_that_points_uphill_gives_way_to_a_shorter_step() {
    // Two conjugate steps teach the exact Hessian of a narrow valley along (1, 1).
    let at = |x: [f64; 2], gradient: [f64; 2]| Point {
        x: x.into(),
        value: 0.0,
        gradient: gradient.into(),
    };
    let origin = at([0.0; 2], [0.0; 2]);
    let mut memory = Memory::new(2, 2);
    memory.learn(&origin, &at([1.0, 1.0], [0.01, 0.01]));
    memory.learn(&origin, &at([1.0, -1.0], [2.0, -2.0]));

    // The model's minimum is near (5, 5). Projected to (0.5, 5), it lies up the valley's side.
    let bounds = [Interval { lower: -1.0, upper: 0.5 }, Interval::UNBOUNDED];
    let mut direction = Direction::default();
    direction.follow_model(&at([0.0; 2], [-0.2, 0.1]), &bounds, &mut memory).unwrap();
    assert_relative_eq!(direction.step[0], 0.5, epsilon = 1e-12);
    assert!(direction.slope < 0.0 && (0.3..0.5).contains(&direction.step[1]), "{direction:?}");
}
