//! The pictures: what they show, and that no model or text breaks them.

#![cfg(feature = "plot")]

use gaussian_process::kernel::{
    Categorical, Constant, Hyperparameter, Kernel, Kind, Matern, Rbf, White, fixed,
};
use gaussian_process::plot::{self, Slice, Svg};
use gaussian_process::{Error, GaussianProcessRegressor, Mean, Result, Table};

fn inputs(rows: u32) -> Vec<f64> {
    (0..rows).map(|i| 10.0 * f64::from(i) / f64::from(rows)).collect()
}

fn noisy_sine(x: &[f64]) -> Vec<f64> {
    x.iter().zip(0..).map(|(x, i)| x.sin() + 0.1 * f64::from(i).powi(2).sin()).collect()
}

fn sine_model(kernel: impl Into<Box<dyn Kernel>>) -> GaussianProcessRegressor {
    let x = inputs(30);
    let builder = GaussianProcessRegressor::builder(kernel).mean(Mean::Zero).restarts(0);
    builder.fit(&x, &noisy_sine(&x)).unwrap()
}

fn every_picture(gp: &GaussianProcessRegressor) -> Vec<Svg> {
    let names = gp.trajectory().names();
    let pictures = [
        plot::fit(gp),
        plot::terms(gp),
        plot::posterior_draws(gp, 3, 0),
        plot::trajectory(gp.trajectory()),
        plot::likelihood_surface(gp, &names[0], &names[1]),
        plot::predicted_against_observed(&gp.predict(gp.x()).unwrap(), gp.y()),
    ];
    pictures.into_iter().map(Result::unwrap).collect()
}

fn elements<'a>(svg: &'a Svg, name: &str) -> Vec<&'a str> {
    svg.as_str().split('<').filter(|element| element.starts_with(name)).collect()
}

fn texts(svg: &Svg) -> Vec<&str> {
    elements(svg, "text").iter().map(|text| text.split_once('>').unwrap().1.trim()).collect()
}

fn attribute(element: &str, name: &str) -> f64 {
    let (_, rest) = element.split_once(&format!(" {name}=\"")).unwrap();
    rest.split('"').next().unwrap().parse().unwrap()
}

fn assert_shows(svg: &Svg, expected: &[&str]) {
    let texts = texts(svg);
    assert!(expected.iter().all(|text| texts.contains(text)), "{expected:?} in {texts:?}");
}

#[test]
fn an_observation_lies_at_the_ticks_of_its_coordinates() {
    let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1));
    let gp = builder.condition(&[10.0, 14.0, 20.0], &[-1.0, 3.0, 5.0]).unwrap();
    let svg = plot::fit(&gp).unwrap();
    let tick = |label, coordinate| {
        let index = texts(&svg).iter().position(|&text| text == label).unwrap();
        attribute(elements(&svg, "text")[index], coordinate)
    };
    let dots = elements(&svg, "circle");
    let mut places = dots.iter().map(|dot| [attribute(dot, "cx"), attribute(dot, "cy")]);
    assert!(places.any(|place| place == [tick("14", "x"), tick("3", "y")]));
}

#[test]
fn awkward_data_give_sound_pictures() {
    let (x, y) = (inputs(12), noisy_sine(&inputs(12)));
    let mapped = |values: &[f64], scale: f64, offset: f64| {
        Vec::from_iter(values.iter().map(|value| offset + scale * value))
    };
    let cases = [
        ("one point", vec![2.0], vec![3.0]),
        ("constant y", x.clone(), vec![5.0; 12]),
        ("zero y", x.clone(), vec![0.0; 12]),
        ("constant x", vec![0.0; 12], y.clone()),
        ("huge", mapped(&x, 1e99, 0.0), mapped(&y, 1e100, 0.0)),
        ("tiny", mapped(&x, 1e-100, 0.0), mapped(&y, 2e-100, 0.0)),
        ("timestamps", mapped(&x, 3600.0, 1.7e9), y.clone()),
        ("last digits", mapped(&x, 1.0, 2f64.powi(52)), mapped(&y, 1e-6, 1e9)),
    ];
    for (name, x, y) in cases {
        for svg in every_picture(&GaussianProcessRegressor::fit(&x, &y).unwrap()) {
            let text = svg.as_str();
            assert!(text.starts_with("<svg") && text.trim_end().ends_with("</svg>"), "{name}");
            assert!(!text.contains("NaN") && !text.contains("inf"), "{name}: {svg:?}");
            let ticks = texts(&svg).iter().filter(|text| text.parse::<f64>().is_ok()).count();
            assert!((3..80).contains(&ticks), "{name}: {svg:?} has {ticks} ticks");
        }
    }
}

#[test]
fn timestamps_keep_the_digits_that_tell_them_apart() {
    let svg = plot::prior_draws([Rbf::new(9.0)], 1.7e9..=1.7e9 + 60.0, 1, 0).unwrap();
    assert_shows(&svg, &["1700000020", "1700000040"]);
}

const MARKUP: &str = "<b a=\"1\">&\u{0}\u{ffff}";
const ESCAPED: &str = "&lt;b a=&quot;1&quot;&gt;&amp;";

/// A constant kernel whose names are markup.
#[derive(Clone, Debug)]
struct Marked(Hyperparameter);

impl Kernel for Marked {
    fn value(&self, _: &[f64], _: &[f64]) -> f64 {
        self.0.value()
    }

    fn derivatives(&self, _: &[f64], _: &[f64], out: &mut [f64]) {
        out[0] = self.0.value();
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        vec![&self.0]
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        vec![&mut self.0]
    }

    fn name(&self) -> &str {
        MARKUP
    }
}

#[test]
fn names_and_labels_stay_text() {
    let marked = Marked(Hyperparameter::new(MARKUP, 1.0, Kind::Variance));
    let gp = sine_model(marked.boxed() * Rbf::new(1.0) + White::new(1.0));
    let named = [plot::terms(&gp).unwrap(), plot::trajectory(gp.trajectory()).unwrap()];
    let labeled = every_picture(&gp)
        .into_iter()
        .map(|svg| svg.title(MARKUP).x_label(MARKUP).y_label(MARKUP).captions([MARKUP]));
    for svg in labeled.chain(named) {
        assert!(svg.as_str().contains(ESCAPED));
        assert!(!svg.as_str().contains("<b") && !svg.as_str().contains(['\u{0}', '\u{ffff}']));
    }
}

#[test]
fn pictures_name_what_they_show() {
    let gp = sine_model(Rbf::new(1.0) + White::new(1.0));
    let steps = plot::trajectory(gp.trajectory()).unwrap();
    assert_shows(&steps, &["Rbf.length_scale", "White.variance", "iteration", "0.01", "0.1"]);
    assert_eq!(elements(&steps, "circle").len(), 3 * gp.trajectory().steps().count());
    let terms = plot::terms(&gp).unwrap().captions(["wave"]).x_label("time");
    assert_shows(&terms, &["wave", "time"]);
    assert!(texts(&terms).iter().any(|text| text.starts_with("White(")));
    assert!(!texts(&terms).contains(&"Mean function"));
}

#[test]
fn a_slice_chooses_the_column_the_range_the_target_and_the_point() {
    let x = [[0.0, 100.0], [1.0, 300.0], [2.0, 200.0]];
    let y = [[0.0, 7000.0], [1.0, 9000.0], [0.5, 8000.0]];
    let builder = GaussianProcessRegressor::builder(Rbf::ard([1.0, 100.0]) + White::new(0.1));
    let gp = builder.condition(&x, &y).unwrap();
    let slice = Slice::of(&gp).column(1).range(150.0..=900.0).target(1);
    let svg = plot::fit(slice.clone()).unwrap();
    assert_shows(&svg, &["800", "8000"]);
    assert_eq!(elements(&svg, "circle").len(), 3, "two rows in range, and the legend");
    let through = |point: [f64; 2]| plot::fit(slice.clone().through(&point)).unwrap();
    assert_eq!(elements(&through([1.0, 0.0]), "polygon"), elements(&svg, "polygon"));
    assert_ne!(elements(&through([2.0, 0.0]), "polygon"), elements(&svg, "polygon"));
}

#[test]
fn many_rows_make_a_small_picture_that_says_so() {
    let x = inputs(100_000);
    let builder = GaussianProcessRegressor::builder(Rbf::new(2.0) + White::new(0.01));
    let svg = plot::fit(&builder.condition(&x, &noisy_sine(&x)).unwrap()).unwrap();
    assert_shows(&svg, &["data (1000 of 100000)"]);
    assert!(svg.as_str().len() < 80_000);
}

#[test]
fn the_seed_decides_the_draws() {
    let draw = |seed| plot::prior_draws([Matern::new(1.5, 1.0)], 0.0..=5.0, 2, seed).unwrap();
    assert_eq!(draw(1).as_str(), draw(1).to_string());
    assert_ne!(draw(1).as_str(), draw(2).as_str());
}

#[test]
fn a_model_without_a_search_has_a_surface_but_no_trajectory() {
    let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.1));
    let gp = builder.condition(&[0.0, 1.0], &[0.0, 1.0]).unwrap();
    assert!(matches!(plot::trajectory(gp.trajectory()), Err(Error::Plot { .. })));
    let surface = plot::likelihood_surface(&gp, "White.variance", "Rbf.length_scale").unwrap();
    assert!(texts(&surface).contains(&"model") && !texts(&surface).contains(&"search"));
}

#[test]
fn impossible_requests_name_their_cause() {
    let gp = sine_model(Constant::new(fixed(1.0)) * Rbf::new(1.0) + White::new(1.0));
    let slice = || Slice::of(&gp);
    let surface = |x| plot::likelihood_surface(&gp, x, "White.variance");
    for (outcome, cause) in [
        (plot::fit(slice().column(1)), "no column 1"),
        (plot::terms(slice().target(2)), "no target 2"),
        (plot::fit(slice().through(&[1.0, 2.0])), "expected 1, found 2"),
        (plot::fit(slice().range(3.0..=3.0)), "is empty"),
        (plot::fit(slice().range(0.0..=f64::NAN)), "NaN does not fit"),
        (plot::fit(slice().range(f64::MIN..=f64::MAX)), "does not fit"),
        (plot::posterior_draws(&gp, usize::MAX, 0), "1 to 1000 draws"),
        (plot::prior_draws(Vec::<Rbf>::new(), 0.0..=1.0, 1, 0), "no kernel"),
        (plot::predicted_against_observed(&gp.predict(&[1.0]).unwrap(), gp.y()), "found 30"),
        (surface("Constant.variance"), r#"["Rbf.length_scale", "White.variance"]"#),
        (surface("White.variance"), "two different"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message:?} should say {cause:?}");
    }
}

#[test]
fn saving_writes_the_document_or_fails() {
    let svg = plot::prior_draws([Rbf::new(1.0)], 0.0..=1.0, 1, 0).unwrap();
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("saved.svg");
    svg.save(&path).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), svg.as_str());
    assert!(svg.save(path.join("not_in_a_folder.svg")).is_err());
}

#[test]
fn the_legend_promises_observations_only_where_their_noise_is_drawn() {
    let (x, y) = ([0.0, 1.0, 2.0], [0.3, 0.5, 0.1]);
    let legend = |noise: f64, known: Option<[f64; 3]>| {
        let mut builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(noise));
        if let Some(known) = known {
            builder = builder.known_noise(&known);
        }
        let svg =
            plot::fit(&builder.column_names(&["<depth>"]).condition(&x, &y).unwrap()).unwrap();
        assert!(svg.as_str().contains("&lt;depth&gt;"));
        svg.as_str().contains("95% of observations")
    };
    assert_eq!(
        [legend(0.1, None), legend(0.0, Some([0.1; 3])), legend(0.1, Some([0.1; 3]))],
        [true, false, false]
    );
}

#[test]
fn held_out_rows_are_drawn_beyond_the_data() {
    let gp = sine_model(Constant::new(1.0) * Rbf::new(1.0) + White::new(0.1));
    let picture = plot::fit(Slice::from(&gp).held_out(&[11.0, 12.0, 14.0], &[0.0; 3])).unwrap();
    // The legend has a dot of its own.
    assert_eq!(
        elements(&picture, "circle").len(),
        elements(&plot::fit(&gp).unwrap(), "circle").len() + 4
    );
    assert!(texts(&picture).contains(&"held out"));
    assert!(plot::fit(Slice::from(&gp).held_out(&[11.0], &[0.0; 3])).is_err());
}

#[test]
fn a_forecast_shows_the_end_of_the_series_and_what_came_after() {
    let times = Vec::from_iter((0..120).map(f64::from));
    let y = noisy_sine(&times);
    let gp = GaussianProcessRegressor::fit(&times[..110], &y[..110]).unwrap();
    let picture = plot::forecast(Slice::of(&gp).held_out(&times[110..], &y[110..]), 10.0).unwrap();
    assert_shows(&picture, &["80%", "95%", "forecast", "80", "110"]);
    assert!(!texts(&picture).contains(&"60"));
    // The legend has a dot of its own.
    assert_eq!(elements(&picture, "circle").len(), 11);
    for horizon in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(plot::forecast(&gp, horizon).unwrap_err().to_string().contains("horizon"));
    }
}

#[test]
fn a_forecast_without_a_trend_shows_one_of_several_series() {
    let shown = |times_of_second: f64| {
        let x = (0..20).map(f64::from).flat_map(|t| [[t, 0.0], [t + times_of_second, 1.0]]);
        let x = Vec::from_iter(x);
        let y = Vec::from_iter(x.iter().map(|[t, label]| t.sin() + 10.0 * label));
        let kernel = Rbf::new(2.0).on_columns(&[0]) * Categorical::new(1) + White::new(0.1);
        let gp = GaussianProcessRegressor::builder(kernel).condition(&x, &y).unwrap();
        let picture = plot::forecast(&gp, 10.0).unwrap();
        elements(&picture, "polyline").iter().map(|it| it.matches(',').count()).max().unwrap()
    };
    // Labels that never share a time are those of one series.
    assert_eq!([shown(0.0), shown(0.5)], [20, 40]);
}

#[test]
fn dates_are_shown_as_dates() {
    let dates = Vec::from_iter((0..36).map(|i| format!("{}-{:02}", 2020 + i / 12, 1 + i % 12)));
    let x = Table::new().with_dates("month", dates.iter().map(String::as_str)).unwrap();
    let builder = GaussianProcessRegressor::builder(Rbf::new(100.0) + White::new(0.1));
    let gp = builder.condition(&x, &noisy_sine(&inputs(36))).unwrap();
    for picture in
        [plot::fit(&gp), plot::effects(&gp), plot::terms(&gp), plot::forecast(&gp, 365.0)]
    {
        assert_shows(&picture.unwrap(), &["2021-01", "2022-07"]);
    }
    let first = gp.x()[0];
    for (days, tick) in
        [(1.0, "2020-01-01T12:00:00"), (6.0, "2020-01-03"), (7000.0, "2030"), (1e9, "4.0e8")]
    {
        assert_shows(&plot::fit(Slice::of(&gp).range(first..=first + days)).unwrap(), &[tick]);
    }
    let table = gp.effect(0).unwrap().to_string();
    assert!(table.contains("\n2020-01-01 ") && table.contains("\n2022-12-01 "), "{table}");
}
