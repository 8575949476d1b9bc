"""The rules and the dashboard under `metrics.compact`, against a real Prometheus."""

import subprocess
import time

import pytest
from conftest import SOURCES, event, start_app, start_prometheus
from test_scrape import CHOSEN, plotted

from harness import Lab, eventually

# A new counter shows its value after 70 seconds, which is more than `eventually` waits.
LEAD_IN_SECONDS = 65


@pytest.fixture(scope="module")
def compact(tmp_path_factory):
    """Each thing happens just once, so a rule that misses a first increment stays quiet."""
    with Lab(tmp_path_factory.mktemp("compact")) as lab:
        store = lab.redis()
        env = {"ONCEGATE__METRICS__COMPACT": "true"}
        gate = lab.gate(start_app(lab), SOURCES, env=env, store=store)
        prometheus = start_prometheus(lab, [gate])
        eventually("a first scrape", lambda: prometheus.query("oncegate_store_up == 1"))
        assert not prometheus.query("oncegate_key_conflicts_total")

        for body in (event("a"), event("a", changed=True), event("held", 504)):
            gate.deliver("/orders", body, {})
        eventually("the held event shows", lambda: prometheus.query("oncegate_open_events == 1"))
        subprocess.run(["redis-cli", "-u", store["url"], "shutdown", "nosave"], check=True)
        gate.deliver("/pushes", event("b"), {})
        time.sleep(LEAD_IN_SECONDS)
        eventually(
            "the last counter shows",
            lambda: prometheus.query('oncegate_requests_total{outcome="unguarded"} == 1'),
        )
        yield prometheus


def test_one_increment_of_a_series_that_did_not_exist_raises_its_alert(compact):
    def raised():
        found = compact.query("ALERTS")
        return {(labels["alertname"], labels.get("source")) for labels, _ in found}

    expected = {
        ("OncegateUnguardedForwarding", "pushes"),
        ("OncegateKeyConflicts", "orders"),
        ("OncegateEventsNeedReview", "orders"),
    }
    eventually(f"{expected} are raised", lambda: expected <= raised())


@pytest.mark.parametrize("title", ["Time to answer", "Time in the app", "Age of duplicates"])
def test_a_histogram_is_plotted_for_all_sources_even_if_one_is_chosen(compact, title):
    assert all("all sources" in legend for legend in plotted(compact, title, CHOSEN))


def test_the_dashboard_has_duplicates_and_store_errors_by_source(compact):
    assert 0 < plotted(compact, "Duplicate rate by source")["orders"] < 1
    assert plotted(compact, "Store errors by source")["pushes unguarded"] > 0


def test_a_source_without_traffic_can_be_chosen(compact):
    found = compact.api("label/source/values", **{"match[]": "oncegate_requests_total"})
    assert set(found) == set(SOURCES)
