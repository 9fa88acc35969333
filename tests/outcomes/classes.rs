//! Yes or no, and classes.

use gaussian_process::{GaussianProcessClassifier, GaussianProcessRegressor, Likelihood};

use crate::common::{assert_mentions, assert_near};
use crate::data::{Random, chosen, mean};
use crate::normal_below;

fn probability(x: &[f64]) -> f64 {
    normal_below(2.0 * (5.0 * x[0]).sin() + x[1] - 1.0)
}

#[test]
fn the_default_fit_gives_zeros_and_ones_their_probability() {
    for rows in [400, 3000] {
        let mut random = Random::new(0);
        let gp =
            random.table(rows, 2, |x, random| f64::from(random.uniform() < probability(x))).fit();
        assert_eq!(gp.likelihood(), Likelihood::Bernoulli);
        assert_mentions(chosen(&gp), &["probability"]);
        let mut test = random.table(300, 2, |x, _| probability(x));
        test.x.push(vec![1e6, -1e6]);
        let prediction = gp.predict(&test.x).unwrap();
        let band = prediction.latent_interval(0.95).unwrap();
        assert!(band.lower.min() >= 0.0 && band.upper.max() <= 1.0);
        let errors =
            test.y.iter().zip(prediction.mean()).map(|(truth, found)| (truth - found).powi(2));
        let rmse = mean(errors).sqrt();
        // Estimating p coefficients costs about √(p/4n), and this function takes about 16.
        assert!(rmse < 2.0 / (rows as f64).sqrt(), "{rmse} of {rows} rows: {}", gp.report());
        let is_covered =
            |(i, truth): (usize, &f64)| f64::from((band.lower[i]..=band.upper[i]).contains(truth));
        assert!(mean(test.y.iter().enumerate().map(is_covered)) > 0.85, "{}", gp.report());
    }
}

#[test]
fn separable_classes_are_told_apart() {
    let table = Random::new(0).table(200, 2, |x, _| f64::from(x[0] + x[1] > 1.0));
    let means = table.fit().predict_mean(&[[0.3, 0.4], [0.7, 0.6]]).unwrap();
    assert!(means[0] < 0.01 && means[1] > 0.99, "{means}");
}

#[test]
fn one_positive_among_thousands_has_a_small_probability() {
    let mut table = Random::new(0).table(5000, 2, |_, _| 0.0);
    table.y[17] = 1.0;
    let rate = table.fit().predict_mean(&table.x[..500]).unwrap().mean();
    assert!((2e-5..2e-3).contains(&rate), "{rate}");
}

#[test]
fn a_single_class_is_an_error_that_says_so() {
    let x = [1.0, 2.0, 3.0];
    assert_mentions(
        GaussianProcessClassifier::fit(&x, &["a"; 3]).unwrap_err().to_string(),
        &["classes", "is 1"],
    );
    let builder = GaussianProcessRegressor::automatic().likelihood(Likelihood::Bernoulli);
    assert_mentions(builder.fit(&x, &[0.0; 3]).unwrap_err().to_string(), &["every y is 0"]);
}

#[test]
fn three_classes_get_probabilities_that_add_up() {
    let truth = |x: &[f64]| [(4.0 * x[0]).exp(), (4.0 * x[1]).exp(), 8.0];
    let mut random = Random::new(0);
    let mut sample = |rows| {
        let x = random.points(rows, 2);
        let label = |x: &Vec<f64>| {
            let [a, b, c] = truth(x);
            let drawn = random.uniform() * (a + b + c);
            if drawn < a {
                'a'
            } else if drawn < a + b {
                'b'
            } else {
                'c'
            }
        };
        let labels = Vec::from_iter(x.iter().map(label));
        (x, labels)
    };
    let ((x, labels), (test, expected)) = (sample(400), sample(1000));
    let mut classifier = GaussianProcessClassifier::fit(&x, &labels).unwrap();
    assert_eq!(classifier.classes(), ['a', 'b', 'c']);
    assert_eq!(classifier.predict(&[[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]).unwrap(), ['a', 'b', 'c']);
    assert!(
        classifier
            .probabilities(&test)
            .unwrap()
            .row_iter()
            .all(|row| (row.sum() - 1.0).abs() < 1e-12)
    );
    let best = test.iter().zip(&expected).map(|(x, &label)| {
        (truth(x).iter().sum::<f64>() / truth(x)[label as usize - 'a' as usize]).ln()
    });
    assert_near("the log loss", classifier.log_loss(&test, &expected).unwrap(), mean(best), 0.03);
    let error = classifier.add_observations(&test[..2], &['a', 'z']).unwrap_err();
    assert_mentions(error.to_string(), &["row 1", "classes"]);
    #[cfg(feature = "serde")]
    {
        let saved = serde_json::to_string(&classifier).unwrap();
        let loaded: GaussianProcessClassifier<char> = serde_json::from_str(&saved).unwrap();
        assert!(
            (loaded.probabilities(&test).unwrap() - classifier.probabilities(&test).unwrap())
                .amax()
                < 1e-9
        );
    }
}
