//! Results depend on the rows and the kernel alone: not on the batch, the threads or the history.

use gaussian_process::{GaussianProcessRegressor, Route, Solver};

use crate::agreement::answers;
use crate::compare::assert_close;
use crate::{Data, builder, matern, observe, uniform};

fn model(Data { x, y }: &Data, rows: usize, neighbors: usize) -> GaussianProcessRegressor {
    let (x, y) = (x.rows(0, rows).into_owned(), y.rows(0, rows).into_owned());
    builder(&*matern(), Solver::Neighbors(neighbors)).condition(&x, &y).unwrap()
}

#[test]
fn a_prediction_does_not_depend_on_the_other_queries() {
    let (gp, queries) = (model(&observe(uniform(900, 2, 0)), 900, 10), uniform(400, 2, 1));
    let all = gp.predict(&queries).unwrap();
    for i in [0, 191, 192, 399] {
        let one = gp.predict_one(&[queries[(i, 0)], queries[(i, 1)]]).unwrap();
        let expected = [all.mean()[i], all.latent_variance()[i]];
        assert_close(&[one.mean(), one.latent_variance()], &expected, 1e-14, "one query");
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let data = observe(uniform(3000, 2, 0));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| answers(&model(&data, 3000, 8)))
    });
    assert_eq!(one, three);
}

#[test]
fn gradients_match_differences() {
    let gp = model(&observe(uniform(600, 2, 0)), 600, 6);
    let (theta, step) = (gp.kernel().theta(), 1e-4);
    let gradient = gp.log_marginal_likelihood_at(&theta).unwrap().1;
    let at = |k: usize, step: f64| {
        let moved = theta.iter().enumerate().map(|(i, theta)| theta + f64::from(i == k) * step);
        gp.log_marginal_likelihood_at(&Vec::from_iter(moved)).unwrap().0
    };
    let differences = Vec::from_iter((0..4).map(|k| (at(k, step) - at(k, -step)) / (2.0 * step)));
    assert_close(&gradient, &differences, 1e-5, "the likelihood");

    let slopes = gp.predict_gradient(&[0.3, 0.6]).unwrap();
    let [below, above] = [-1e-7, 1e-7].map(|step| gp.predict_one(&[0.3 + step, 0.6]).unwrap());
    let rises = [above.mean() - below.mean(), above.latent_variance() - below.latent_variance()];
    let found = [slopes.mean()[0], slopes.latent_variance()[0]];
    assert_close(&found, &rises.map(|rise| rise / 2e-7), 1e-5, "a prediction");
}

#[test]
fn an_updated_model_is_the_model_of_its_rows() {
    let data = observe(uniform(60, 2, 0));
    // It starts with no more rows than neighbours, and so exact.
    let mut gp = model(&data, 38, 40);
    for row in 38..60 {
        gp.add_observations(&data.x.rows(row, 1).into_owned(), &[data.y[row]]).unwrap();
        assert_eq!(gp.route() == Route::Dense, row < 40);
    }
    assert_close(&answers(&gp), &answers(&model(&data, 60, 40)), 1e-10, "added");
    gp.remove_observations(&[57, 58, 59]).unwrap();
    assert_close(&answers(&gp), &answers(&model(&data, 57, 40)), 1e-10, "removed");
}

#[cfg(feature = "serde")]
#[test]
fn a_loaded_model_gives_the_same_bits() {
    let data = observe(uniform(500, 2, 0));
    let mut gp =
        builder(&*matern(), Solver::Neighbors(7)).restarts(0).fit(&data.x, &data.y).unwrap();
    for _ in 0..2 {
        let loaded = postcard::from_bytes(&postcard::to_allocvec(&gp).unwrap()).unwrap();
        assert_eq!(answers(&loaded), answers(&gp));
        gp.add_observations(&[[0.2, 0.9]], &[0.5]).unwrap();
        gp.remove_observations(&[3, 40]).unwrap();
    }
}
