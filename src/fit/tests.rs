use std::ops::ControlFlow;

use nalgebra::DMatrix;

use super::budget::{Budget, Settings};
use super::recipe::{Recipe, Units};
use super::scales::InputScales;
use super::schedule::Search;
use super::space::Space;
use super::{Choices, Step, driver};
use crate::data::Dataset;
use crate::kernel::{Constant, Kernel, Matern, Rbf, White, bounded, fixed};
use crate::memory::MemoryLimit;
use crate::model::{Mean, Model};
use crate::optimize::StopReason;
use crate::posterior::Problem;

fn space(kernel: impl Kernel, x_unit: f64, y_unit: f64) -> Space {
    let x = DMatrix::from_fn(20, 1, |i, _| i as f64);
    let data = Dataset::new(&x * x_unit, x.map(f64::sin) * y_unit, None).unwrap();
    let inputs = InputScales::new(&data.x, &[]).unwrap();
    let model = Model::new(kernel.boxed(), Mean::Constant);
    let problem = Problem::new(data, &model, MemoryLimit::default()).unwrap();
    Space::new(model, &inputs, &problem).unwrap()
}

#[test]
fn likely_values_follow_the_units_of_the_data() {
    let likely = |x_unit, y_unit| {
        let space = space(Constant::new(1.0) * Rbf::new(1.0) + White::new(1.0), x_unit, y_unit);
        Vec::from_iter(space.axes.iter().map(|axis| axis.range.likely.upper))
    };
    for ((scaled, plain), unit) in
        likely(1e3, 1e-2).iter().zip(likely(1.0, 1.0)).zip([1e-4, 1e3, 1e-4])
    {
        assert!((scaled / (plain * unit) - 1.0).abs() < 1e-12);
    }
}

#[test]
fn an_earlier_model_lends_its_values_by_role_and_within_the_bounds() {
    let space =
        space(Constant::new(3.0) * Rbf::new(bounded(1.0, 0.5, 2.0)) + White::new(1.0), 1.0, 1.0);
    let earlier = Model::new((White::new(0.25) + Matern::new(2.5, 9.0)).into(), Mean::Zero);
    assert_eq!(space.values(&space.theta_like(&earlier)), [3.0, 2.0, 0.25]);
}

#[test]
fn a_share_of_the_budget_passes_on_what_it_leaves_and_a_request_to_stop() {
    let budget =
        Budget::new(&Settings { max_evaluations: Some(9), ..Settings::default() }).unwrap();
    let exhaust = |share: &Budget| {
        (0..).take_while(|_| share.allows_more()).map(|_| share.count_evaluation()).count()
    };
    budget.with_share(3, Budget::count_evaluation);
    assert_eq!(budget.with_share(2, exhaust), 4);
    budget.with_share(2, |share| share.end(StopReason::Callback));
    assert_eq!(budget.with_share(1, exhaust), 0);
}

#[test]
fn no_refinement_is_begun_after_a_request_to_stop() {
    let (choices, x) = (Choices::default(), DMatrix::from_fn(40, 1, |i, _| i as f64));
    let backend = choices.backend(1, choices.memory_limit).unwrap();
    // Mild skew and uneven noise give proposals that fail, so that others would follow them.
    for skew in (1..20).map(|k| 0.05 * f64::from(k)) {
        let y = x.map(|x| (skew * ((0.2 * x).sin() + 0.3 * (x * x + 9.0 * skew).sin())).exp());
        let data = Dataset::new(x.clone(), y, None).unwrap();
        let (budget, mut stopped_at) = (Budget::new(&choices.search).unwrap(), None);
        let mut stop = |step: &Step| {
            assert_eq!(stopped_at, None, "{step}");
            stopped_at = step.refinement.map(|_| budget.used());
            stopped_at.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        };
        let search = &mut Search::new(choices.search, &budget, Some(&mut stop));
        driver::fit(search, &choices, data, false, &backend, None).unwrap();
        assert_eq!(
            (stopped_at, budget.ended_by()),
            (Some(budget.used()), Some(StopReason::Callback))
        );
    }
}

#[test]
fn the_fixed_length_of_a_feature_takes_no_fitted_value_and_ignores_the_units_of_y() {
    let (choices, x) = (Choices::default(), DMatrix::from_fn(20, 1, |i, _| i as f64));
    let units = |unit: f64| {
        let data = Dataset::new(x.clone(), x.map(f64::sin) * unit, None).unwrap();
        Units::new(&choices.model(Constant::new(1.0).into()), data, choices.memory_limit).unwrap()
    };
    let inputs = InputScales::new(&x, &[]).unwrap();
    let mut recipe = Recipe::new(&choices, &x, &inputs, units(1.0), 0);
    recipe.features = vec![(Constant::new(1.0) * Matern::new(0.5, fixed(0.3))).into(); 2];
    let kernel = recipe.kernel();
    let theta = vec![2f64.ln(); kernel.theta().len()];
    recipe.take_values(&*kernel.clone_with_theta(&theta).unwrap());
    for feature in recipe.in_units(units(10.0)).features {
        let values = Vec::from_iter(feature.hyperparameters().iter().map(|p| p.value()));
        assert!((values[0] - 200.0).abs() < 1e-9 && values[1] == 0.3, "{values:?}");
    }
}
