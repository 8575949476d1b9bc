"""The metrics, the dashboard and the rules, against a real Prometheus."""

import math
import re
import time

import pytest
from shipped import ALERTS, DASHBOARD, PANELS, promtool

from harness import ROOT, eventually

VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
ALL = {name: VARIABLES[name]["allValue"] for name in ("namespace", "source")}
CHOSEN = {"namespace": "shop", "source": "pushes"}


def fill(expression, choice=ALL):
    """Replaces variables as Grafana does."""
    values = choice | {"__rate_interval": "30m"}
    return re.sub(r"\$(\w+)", lambda variable: values[variable[1]], expression)


def plotted(prometheus, title, choice=ALL):
    """A panel's values by legend."""
    lines = {}
    for target in PANELS[title]["targets"]:
        found = prometheus.query(fill(target["expr"], choice))
        assert any(math.isfinite(value) for _, value in found), target["expr"]
        for labels, value in found:
            legend = target["legendFormat"].replace("{{", "{").replace("}}", "}").format_map(labels)
            assert legend not in lines
            lines[legend] = value
    return lines


def every_query():
    yield from (rule["expr"] for rule in ALERTS.values())
    yield from (fill(target["expr"]) for panel in PANELS.values() for target in panel["targets"])
    for page in ("monitoring.md", "runbook.md"):
        for block in re.findall(r"```promql\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S):
            yield from block.splitlines()


@pytest.mark.parametrize("choice", [ALL, CHOSEN], ids=["all", "chosen"])
@pytest.mark.parametrize("title", PANELS)
def test_every_query_of_a_panel_returns_data(prometheus, title, choice):
    assert plotted(prometheus, title, choice)


def test_the_dashboard_leads_with_duplicates_and_store_errors_by_source(prometheus):
    duplicates, errors = (plotted(prometheus, title) for title in list(PANELS)[:2])
    assert set(duplicates) == {"orders", "pushes", "refunds"}
    assert all(0 < share < 1 for share in duplicates.values())
    assert errors["orders store_unavailable"] > 0
    assert errors["pushes unguarded"] > 0
    assert errors["orders unguarded"] == 0


def test_an_event_that_two_replicas_report_is_plotted_once(prometheus):
    assert plotted(prometheus, "Open events")["shop oncegate orders needs_review"] == 1


def test_the_spools_of_two_replicas_are_added_up(prometheus):
    assert plotted(prometheus, "Spooled events")["shop oncegate refunds"] == 2


@pytest.mark.parametrize(
    ("name", "offered"), [("namespace", {"shop"}), ("source", {"orders", "pushes", "refunds"})]
)
def test_a_variable_offers_what_is_running(prometheus, name, offered):
    series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", VARIABLES[name]["query"]).groups()
    assert set(prometheus.api(f"label/{label}/values", **{"match[]": fill(series)})) == offered


def test_every_panel_has_a_unit_a_description_and_the_chosen_data_source():
    assert VARIABLES["datasource"]["type"] == "datasource"
    for panel in PANELS.values():
        assert panel["fieldConfig"]["defaults"]["unit"]
        assert panel["description"]
        assert panel["datasource"]["uid"] == "${datasource}"


def test_every_metric_and_label_value_that_a_query_names_exists(prometheus):
    for query in every_query():
        prometheus.query(query)
        for metric, matchers in re.findall(r"(oncegate_\w+)(?:\{(.*?)\})?", query):
            assert prometheus.query(metric), query
            for label, values in re.findall(r'(\w+)=~?"([\w|]+)"', matchers):
                for value in values.split("|"):
                    assert prometheus.query(f'{metric}{{{label}="{value}"}}'), query


def test_the_alerts_that_need_no_wait_fire_on_real_traffic(prometheus):
    def firing():
        found = prometheus.query('ALERTS{alertstate="firing", namespace="shop"}', at=time.time())
        return {(labels["alertname"], labels.get("source")) for labels, _ in found}

    expected = {("OncegateUnguardedForwarding", "pushes"), ("OncegateKeyConflicts", "orders")}
    eventually(f"{expected} fire", lambda: expected <= firing())


def test_promtool_accepts_the_metrics(prometheus):
    assert b"oncegate_requests_total" in prometheus.exposition
    promtool("check", "metrics", stdin=prometheus.exposition)


def test_the_manual_lists_exactly_the_metrics_that_are_exported(prometheus):
    exported = re.findall(r"^# TYPE (\w+) (\w+)$", prometheus.exposition.decode(), re.M)
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert dict(re.findall(r"^\| `(oncegate_\w+)` \| (\w+) \|", manual, re.M)) == dict(exported)
