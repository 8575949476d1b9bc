//! The metric families of the whole process, with their names and help texts.

use std::time::Instant;

use parking_lot::Mutex;
use prometheus::{
    GaugeVec, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    Result, TextEncoder,
};

use super::compact::Compactor;
use super::registrar::{AGE_BUCKETS, LATENCY_BUCKETS, Registrar};
use super::store::StoreMetrics;
use crate::telemetry::sink;

pub struct Metrics {
    registry: Registry,
    compactor: Option<Mutex<Compactor>>,
    pub(super) requests: IntCounterVec,
    pub(super) request_duration: HistogramVec,
    pub(super) deliveries: IntCounterVec,
    pub(super) app_duration: HistogramVec,
    pub(super) repeats: IntCounterVec,
    pub(super) key_conflicts: IntCounterVec,
    pub(super) duplicate_age: HistogramVec,
    pub(super) expired_leases: IntCounterVec,
    pub(super) expired_dead_letters: IntCounterVec,
    pub(super) app_concurrency_limit: IntGaugeVec,
    pub(super) open_events: IntGaugeVec,
    pub(super) oldest_open: GaugeVec,
    dropped_log_lines: IntCounter,
    pub(super) unrecorded: IntCounterVec,
    pub(super) unreadable_events: IntCounterVec,
    pub(super) unreadable_versions: IntCounterVec,
    pub(super) missing_record_keys: IntCounterVec,
    pub(super) elements: IntCounterVec,
    reloads: IntCounterVec,
    reload_successful: IntGauge,
    pub store: StoreMetrics,
    pub store_up: IntGauge,
    pub store_evicting: IntGauge,
    pub orphaned_events: IntGauge,
    pub connections: IntGauge,
    pub buffered_bytes: IntGauge,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let registrar = Registrar(Registry::new_custom(Some("oncegate".into()), None)?);
        let version = Opts::new("build_info", "The running version.")
            .const_label("version", env!("CARGO_PKG_VERSION"));
        registrar.register(IntGauge::with_opts(version))?.set(1);
        let metrics = Self {
            unrecorded: registrar.counters(
                "unrecorded_outcomes_total",
                "Outcomes of attempts that never reached the store.",
                &["source"],
            )?,
            elements: registrar.counters(
                "batch_elements_total",
                "Elements of the batches that went to the app.",
                &["source", "result"],
            )?,
            unreadable_events: registrar.counters(
                "unreadable_events_total",
                "Times that a stored event or its request could not be read for delivery.",
                &["source"],
            )?,
            app_concurrency_limit: registrar.register(IntGaugeVec::new(
                Opts::new(
                    "app_concurrency_limit",
                    "Webhooks that may be at the app at once.",
                ),
                &["source"],
            ))?,
            unreadable_versions: registrar.counters(
                "unreadable_versions_total",
                "Events delivered without a version that could be compared.",
                &["source"],
            )?,
            missing_record_keys: registrar.counters(
                "missing_record_keys_total",
                "Deliveries that matched a rule but named no record.",
                &["source"],
            )?,
            reloads: registrar.counters(
                "config_reloads_total",
                "Reloads of the configuration.",
                &["result"],
            )?,
            reload_successful: registrar.gauge(
                "config_reload_successful",
                "0 while the last reload failed.",
            )?,
            requests: registrar.counters(
                "requests_total",
                "Requests, by what became of them.",
                &["source", "outcome"],
            )?,
            request_duration: registrar.histograms(
                "request_duration_seconds",
                "Time to answer a webhook.",
                "source",
                LATENCY_BUCKETS,
            )?,
            deliveries: registrar.counters(
                "late_deliveries_total",
                "Attempts at queued and replayed events.",
                &["source", "outcome"],
            )?,
            app_duration: registrar.histograms(
                "app_duration_seconds",
                "Time that the app took.",
                "source",
                LATENCY_BUCKETS,
            )?,
            repeats: registrar.counters(
                "repeats_total",
                "Webhooks that repeated an event which was done, stored or on its way.",
                &["source"],
            )?,
            key_conflicts: registrar.counters(
                "key_conflicts_total",
                "Duplicates whose body differed from the first copy's.",
                &["source"],
            )?,
            duplicate_age: registrar.histograms(
                "duplicate_age_seconds",
                "Time from an event's first copy to a duplicate.",
                "source",
                AGE_BUCKETS,
            )?,
            expired_leases: registrar.counters(
                "expired_leases_total",
                "Attempts whose owner never reported back.",
                &["source"],
            )?,
            expired_dead_letters: registrar.counters(
                "expired_dead_letters_total",
                "Failed events that reached their ttl undelivered.",
                &["source"],
            )?,
            open_events: registrar.register(IntGaugeVec::new(
                Opts::new("open_events", "Unfinished events in the store."),
                &["source", "state"],
            ))?,
            oldest_open: registrar.register(GaugeVec::new(
                Opts::new("oldest_open_seconds", "Age of the oldest unfinished event."),
                &["source", "state"],
            ))?,
            dropped_log_lines: registrar.register(IntCounter::new(
                "dropped_log_lines_total",
                "Lines lost because the log was not being read.",
            ))?,
            store: StoreMetrics::register(&registrar)?,
            store_up: registrar.gauge("store_up", "1 while the store answers.")?,
            store_evicting: registrar.gauge(
                "store_evicting",
                "1 if Redis may evict keys, which loses events.",
            )?,
            orphaned_events: registrar.gauge(
                "orphaned_events",
                "Open events under ids that no source has.",
            )?,
            connections: registrar
                .gauge("connections", "Open connections from senders and visitors.")?,
            buffered_bytes: registrar
                .gauge("buffered_bytes", "Bytes of webhook bodies in memory.")?,
            registry: registrar.0,
            compactor: None,
        };
        metrics.reload_successful.set(1);
        for result in ["success", "failure"] {
            metrics.reloads.get_metric_with_label_values(&[result])?;
        }
        Ok(metrics)
    }

    /// Applies `metrics.compact`. Done after a scrape, it would make counters seem to start again.
    pub fn set_compact(&mut self, is_compact: bool) {
        self.compactor = is_compact.then(Mutex::default);
    }

    pub fn record_reload(&self, succeeded: bool) {
        self.reload_successful.set(succeeded.into());
        let result = if succeeded { "success" } else { "failure" };
        if let Ok(reloads) = self.reloads.get_metric_with_label_values(&[result]) {
            reloads.inc();
        }
    }

    pub fn has_reload_failed(&self) -> bool {
        self.reload_successful.get() == 0
    }

    pub fn render(&self) -> Result<String> {
        self.dropped_log_lines.inc_by(sink::take_dropped());
        // Locked first, so that the compactor never sees a counter go back.
        let compactor = self.compactor.as_ref().map(Mutex::lock);
        let mut families = self.registry.gather();
        if let Some(mut compactor) = compactor {
            compactor.apply(&mut families, Instant::now());
        }
        TextEncoder::new().encode_to_string(&families)
    }
}
