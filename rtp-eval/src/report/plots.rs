//! The fault-detection curves and the micro-APFD violins, as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::{Trial, detections};
use crate::Metric;
use crate::metrics::{mean, median};

const SIZE: (u32, u32) = (380, 300);
const FONT: (&str, u32) = ("sans-serif", 15);
const GRID: RGBColor = RGBColor(228, 228, 228);

/// The colours of Okabe and Ito, which stay apart for colour-blind readers.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(200, 190, 50),
];

type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

fn colour(scorer: usize) -> RGBColor {
    PALETTE[scorer % PALETTE.len()]
}

/// A scorer's colour in CSS.
pub(super) fn css_colour(scorer: usize) -> String {
    let RGBColor(red, green, blue) = colour(scorer);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// `None` if drawing failed, which writing to a string gives no cause for.
fn svg(draw: impl FnOnce(&Area<'_>) -> Drawn) -> Option<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    draw(&area).and_then(|()| area.present()).ok()?;
    drop(area);
    Some(svg)
}

fn frame<'a, 'b, 'c>(area: &'a Area<'c>) -> ChartBuilder<'a, 'b, SVGBackend<'c>> {
    let mut frame = ChartBuilder::on(area);
    frame.margin(10).margin_right(22).x_label_area_size(42).y_label_area_size(56);
    frame
}

fn percent(share: &f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// The corners of the staircase that gives, for each x from `start` to `end`, the share of `values` up to it.
fn staircase(mut values: Vec<f64>, start: f64, end: f64) -> Vec<(f64, f64)> {
    values.sort_by(f64::total_cmp);
    let mut corners = vec![(start, 0.0)];
    let share = |count: usize| count as f64 / values.len() as f64;
    let mut below = 0;
    for equal in values.chunk_by(|a, b| a == b) {
        corners.extend([(equal[0], share(below)), (equal[0], share(below + equal.len()))]);
        below += equal.len();
    }
    corners.push((end, 1.0));
    corners
}

/// Faults found against the share of the suite that has run. The area under each curve is near its APFD.
pub(super) fn curves_by_share(trials: &[Trial], scorers: usize) -> Option<String> {
    svg(|area| {
        let mut chart = frame(area).build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_labels(6)
            .y_labels(6)
            .x_label_formatter(&percent)
            .y_label_formatter(&percent)
            .x_desc("share of the tests run")
            .y_desc("faults found")
            .draw()?;
        // Backwards, so that the first scorer lies on top.
        for scorer in (0..scorers).rev() {
            let shares = trials.iter().flat_map(|trial| {
                let tests = trial.case.tests().len() as f64;
                trial.attempts[scorer].detections.iter().map(move |found| found.rank() as f64 / tests)
            });
            chart
                .draw_series(LineSeries::new(staircase(shares.collect(), 0.0, 1.0), colour(scorer).stroke_width(2)))?;
        }
        Ok(())
    })
}

/// Faults found against the number of tests run, on a logarithmic axis, where good scorers can be told apart.
pub(super) fn curves_by_count(trials: &[Trial], scorers: usize) -> Option<String> {
    let most = trials.iter().map(|trial| trial.case.tests().len()).fold(10, usize::max) as f64;
    svg(|area| {
        let mut chart = frame(area).build_cartesian_2d((1.0..most).log_scale(), 0.0..1.0)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .y_labels(6)
            .x_label_formatter(&|count| format!("{count:.0}"))
            .y_label_formatter(&percent)
            .x_desc("tests run")
            .y_desc("faults found")
            .draw()?;
        for scorer in (0..scorers).rev() {
            let ranks = detections(trials, scorer).map(|found| found.rank() as f64).collect();
            chart.draw_series(LineSeries::new(staircase(ranks, 1.0, most), colour(scorer).stroke_width(2)))?;
        }
        Ok(())
    })
}

/// One violin for each scorer, with a bar at its median.
pub(super) fn violins(trials: &[Trial], scorers: usize) -> Option<String> {
    svg(|area| {
        let mut chart = frame(area).build_cartesian_2d(0.0..scorers as f64, 0.0..1.0)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_labels(0)
            .y_labels(6)
            .x_desc("scorer")
            .y_desc(Metric::MicroApfd.label())
            .draw()?;
        for scorer in 0..scorers {
            let values: Vec<f64> = detections(trials, scorer).map(|found| found.value(Metric::MicroApfd)).collect();
            let centre = scorer as f64 + 0.5;
            let density = density(&values);
            let side = |sign: f64| density.iter().map(move |&(at, height)| (centre + sign * 0.44 * height, at));
            let outline: Vec<_> = side(-1.0).chain(side(1.0).rev()).collect();
            let middle = median(values);
            chart.draw_series([Polygon::new(outline, colour(scorer).mix(0.7))])?;
            chart.draw_series([PathElement::new(
                [(centre - 0.2, middle), (centre + 0.2, middle)],
                BLACK.stroke_width(2),
            )])?;
        }
        Ok(())
    })
}

/// A Gaussian kernel density of values between 0 and 1, scaled so that its peak is 1.
fn density(values: &[f64]) -> Vec<(f64, f64)> {
    const STEPS: u32 = 100;
    let centre = mean(values.iter().copied());
    let deviation = mean(values.iter().map(|value| (value - centre).powi(2))).sqrt();
    // Silverman's rule, but never finer than the steps can show.
    let bandwidth = (0.9 * deviation * (values.len() as f64).powf(-0.2)).max(1.0 / f64::from(STEPS));
    // Mirrored at both ends, or the pile that a good scorer has just below 1 would look half its size.
    let mirrored = || values.iter().flat_map(|&value| [-value, value, 2.0 - value]);
    let height = |at: f64| mirrored().map(|value| (-0.5 * ((at - value) / bandwidth).powi(2)).exp()).sum::<f64>();
    let points: Vec<_> =
        (0..=STEPS).map(|step| f64::from(step) / f64::from(STEPS)).map(|at| (at, height(at))).collect();
    let peak = points.iter().map(|&(_, height)| height).fold(f64::MIN_POSITIVE, f64::max);
    points.into_iter().map(|(at, height)| (at, height / peak)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_staircase_rises_once_for_equal_values() {
        let corners = staircase(vec![3.0, 1.0, 1.0, 1.0], 1.0, 5.0);
        assert_eq!(corners, [(1.0, 0.0), (1.0, 0.0), (1.0, 0.75), (3.0, 0.75), (3.0, 1.0), (5.0, 1.0)]);
    }

    #[test]
    fn a_violin_of_one_value_peaks_there() {
        let points = density(&[0.3]);
        assert_eq!(points[30], (0.3, 1.0));
        assert!(points[50].1 < 1e-9);
    }
}
