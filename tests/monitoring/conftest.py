"""A real Prometheus that has watched two replicas through traffic and a store outage."""

import json
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
from shipped import RULES_FILE

from harness import Lab, eventually, request

SOURCES = {
    name: {"path": f"/{name}", "signature": "none", "key": ["json:/id"]} | settings
    for name, settings in {
        "orders": {},
        "pushes": {"on_app_error": "queue", "on_store_error": "forward"},
        "refunds": {"on_store_error": "spool"},
    }.items()
}


class App(BaseHTTPRequestHandler):
    """Answers with the status that the event asks for."""

    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(event["status"])
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@dataclass
class Prometheus:
    port: int
    exposition: bytes = b""
    frozen_at: float | None = None

    def api(self, path, **parameters):
        answer = request(self.port, f"/api/v1/{path}?{urlencode(parameters)}")
        assert answer.status == 200, answer.body
        return json.loads(answer.body)["data"]

    def query(self, expression, at=None):
        """Gives the labels and the value of each series."""
        at = at or self.frozen_at or time.time()
        found = self.api("query", query=expression, time=at)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def wait_for_both_replicas(self, expression):
        eventually(expression, lambda: len(self.query(expression)) == 2)

    def freeze(self):
        """Pins queries to a well-scraped moment, since a scrape that times out hides its gauges."""

        def good_moment():
            moment = time.time()
            self.wait_for_both_replicas(f"timestamp(up) > {moment}")
            return moment if len(self.query("up == 1", at=moment)) == 2 else None

        self.frozen_at = eventually("both replicas are scraped", good_moment)


def start_app(lab):
    app = lab.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), App))
    threading.Thread(target=app.serve_forever).start()
    lab.callback(app.shutdown)
    return app.server_port


def start_prometheus(lab, gates):
    targets = [f"127.0.0.1:{gate.metrics_port}" for gate in gates]
    job = {
        "job_name": "oncegate",
        "static_configs": [{"targets": targets, "labels": {"namespace": "shop"}}],
    }
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES_FILE)],
        "scrape_configs": [job],
    }
    (lab.folder / "prometheus.json").write_text(json.dumps(config))
    port = lab.port()
    lab.start(
        "prometheus",
        "--config.file=prometheus.json",
        "--storage.tsdb.path=tsdb",
        f"--web.listen-address=127.0.0.1:{port}",
        port=port,
    )
    eventually("Prometheus is ready", lambda: request(port, "/-/ready").status == 200)
    return Prometheus(port)


def event(key, status=200, **more):
    return json.dumps({"id": key, "status": status} | more)


def send_traffic(first, second):
    for number in range(50):
        for path in ("/orders", "/pushes", "/refunds"):
            first.deliver(path, event(number), {})
            if number % 5 == 0:
                second.deliver(path, event(number), {})
    second.deliver("/orders", event(0, changed=True), {})
    first.deliver("/orders", event("held", 504), {})
    first.deliver("/orders", event("refused", 500), {})
    first.deliver("/pushes", event("queued", 500), {})


@pytest.fixture(scope="session")
def prometheus(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("monitoring")) as lab:
        app_port, store = start_app(lab), lab.redis()
        gates = [lab.gate(app_port, SOURCES, store=store, data_dir=name) for name in ("a", "b")]
        prometheus = start_prometheus(lab, gates)
        # A rate needs a sample from before the traffic.
        prometheus.wait_for_both_replicas("oncegate_store_up == 1")

        send_traffic(*gates)
        prometheus.wait_for_both_replicas(
            'oncegate_open_events{source="orders", state="needs_review"} == 1'
        )
        eventually(
            "a late delivery", lambda: prometheus.query("oncegate_late_deliveries_total > 0")
        )

        subprocess.run(["redis-cli", "-u", store["url"], "shutdown", "nosave"], check=True)
        for gate in gates:
            assert request(gate.port, "/orders", event("late")).outcome == "store_unavailable"
            gate.deliver("/pushes", event("late"), {})
            gate.deliver("/refunds", event(gate.port), {})
        prometheus.wait_for_both_replicas('oncegate_open_events{state="spooled"} == 1')
        prometheus.wait_for_both_replicas(
            'oncegate_requests_total{source="pushes", outcome="unguarded"} > 0'
        )
        prometheus.wait_for_both_replicas("sum by (instance) (oncegate_store_errors_total) > 0")

        prometheus.freeze()
        prometheus.exposition = request(gates[0].metrics_port, "/metrics").body
        yield prometheus
