//! Cuts a scrape down to the series that say something about their source, for `metrics.compact`.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use prometheus::proto::{Counter, LabelPair, Metric, MetricFamily, MetricType};

/// The `source` of a series that stands for every source. No source's name has a space.
const ALL_SOURCES: &str = "all sources";
/// How long a counter that appears shows its value from before, since `increase()` needs a sample
/// of that. The rules ask every scraper to come once a minute.
const LEAD_IN: Duration = Duration::from_secs(70);
/// How long a counter stays after its last change.
const LIFETIME: Duration = Duration::from_secs(3600);
/// The series that every source keeps, by family and label value. The dashboard lists the sources
/// from the first, and `OncegateBacklogGrowing` compares the second with its past.
const ALWAYS: [(&str, &str); 2] = [
    ("oncegate_requests_total", "forwarded"),
    ("oncegate_open_events", "queued"),
];
const CONCURRENCY_LIMIT: &str = "oncegate_app_concurrency_limit";

/// Remembers the counters that have ever moved, by family and label values.
#[derive(Default)]
pub(super) struct Compactor(HashMap<Vec<String>, History>);

impl Compactor {
    pub fn apply(&mut self, families: &mut Vec<MetricFamily>, now: Instant) {
        for family in families.iter_mut() {
            let all = family.take_metric().into_iter();
            let (of_sources, mut kept): (Vec<_>, Vec<_>) = all.partition(has_source);
            let (name, of_sources) = (family.name(), of_sources.into_iter());
            match family.get_field_type() {
                MetricType::HISTOGRAM => kept.extend(of_sources.reduce(add).map(for_all_sources)),
                MetricType::COUNTER => {
                    kept.extend(of_sources.filter_map(|it| self.counter(name, it, now)));
                }
                _ if name == CONCURRENCY_LIMIT => {
                    let lowest = of_sources.min_by(|a, b| level(a).total_cmp(&level(b)));
                    kept.extend(lowest.map(for_all_sources));
                }
                _ => kept.extend(of_sources.filter(|it| level(it) != 0. || is_always(name, it))),
            }
            family.set_metric(kept);
        }
        families.retain(|family| !family.get_metric().is_empty());
    }

    fn counter(&mut self, family: &str, mut series: Metric, now: Instant) -> Option<Metric> {
        if is_always(family, &series) {
            return Some(series);
        }
        let value = Some(series.get_counter().get_value()).filter(|value| *value > 0.)?;
        let labels = series.get_label().iter().map(LabelPair::value);
        let key = labels.chain([family]).map(String::from).collect();
        let history = self.0.entry(key).or_insert(History::at_zero(now));
        let mut counter = Counter::default();
        counter.set_value(history.show(value, now)?);
        series.set_counter(counter);
        Some(series)
    }
}

/// What scrapes have found of one counter.
struct History {
    value: f64,
    shown_until: Instant,
    /// Its value before it last appeared, and until when that is shown.
    lead_in: (f64, Instant),
}

impl History {
    fn at_zero(now: Instant) -> Self {
        Self {
            value: 0.,
            shown_until: now,
            lead_in: (0., now),
        }
    }

    /// Returns what to show for the counter's present value, if anything.
    fn show(&mut self, value: f64, now: Instant) -> Option<f64> {
        if value != self.value {
            if now >= self.shown_until {
                self.lead_in = (self.value, now + LEAD_IN);
            }
            (self.value, self.shown_until) = (value, now + LIFETIME);
        }
        let (before, until) = self.lead_in;
        (now < self.shown_until).then_some(if now < until { before } else { value })
    }
}

fn has_source(series: &Metric) -> bool {
    let mut labels = series.get_label().iter();
    labels.any(|label| label.name() == "source" && !label.value().is_empty())
}

fn is_always(family: &str, series: &Metric) -> bool {
    let mut labels = series.get_label().iter();
    labels.any(|label| label.name() != "source" && ALWAYS.contains(&(family, label.value())))
}

fn level(gauge: &Metric) -> f64 {
    gauge.get_gauge().get_value()
}

/// Renames a series whose only label is its source.
fn for_all_sources(mut series: Metric) -> Metric {
    for label in series.mut_label() {
        label.set_value(ALL_SOURCES.into());
    }
    series
}

/// Adds up two histograms of one family.
fn add(mut total: Metric, series: Metric) -> Metric {
    let (mut sum, more) = (total.get_histogram().clone(), series.get_histogram());
    let mut buckets = sum.get_bucket().to_vec();
    for (bucket, more) in buckets.iter_mut().zip(more.get_bucket()) {
        bucket.set_cumulative_count(bucket.cumulative_count() + more.cumulative_count());
    }
    sum.set_bucket(buckets);
    sum.set_sample_count(sum.get_sample_count() + more.get_sample_count());
    sum.set_sample_sum(sum.get_sample_sum() + more.get_sample_sum());
    total.set_histogram(sum);
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_shows_its_old_value_first_and_leaves_an_hour_after_its_last_change() {
        let start = Instant::now();
        let mut history = History::at_zero(start);
        for (second, value, shown) in [
            (0, 1., Some(0.)),
            (60, 2., Some(0.)),
            (70, 2., Some(2.)),
            (100, 3., Some(3.)),
            (3699, 3., Some(3.)),
            (3700, 3., None),
            (5000, 4., Some(3.)),
            (5070, 4., Some(4.)),
        ] {
            let now = start + Duration::from_secs(second);
            assert_eq!(history.show(value, now), shown, "at {second} s");
        }
    }

    #[test]
    fn scrapers_that_come_once_a_minute_each_see_every_increment() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let start = Instant::now();
            let mut history = History::at_zero(start);
            let mut scrapers = [(); 3].map(|()| (rng.u64(..60), Vec::new()));
            let mut value = 0.;
            for second in 0..30_000 {
                value += f64::from(second < 29_000 && rng.u32(..3000) == 0);
                for (_, samples) in scrapers.iter_mut().filter(|it| it.0 == second % 60) {
                    samples.push(history.show(value, start + Duration::from_secs(second)));
                }
            }
            for (_, samples) in scrapers {
                let steps = samples.windows(2).filter_map(|it| Some(it[1]? - it[0]?));
                assert_eq!(steps.inspect(|it| assert!(*it >= 0.)).sum::<f64>(), value);
            }
        }
    }
}
