import json

import yaml
from manifests import CHART, DEPLOY, check, kustomize, one, pod, run, seconds, time_to_stop


def test_the_generated_files_are_current(tmp_path):
    run(DEPLOY / "generate", tmp_path)
    overlay = DEPLOY / "prometheus-operator"
    committed = {file.name: file.read_text() for file in overlay.glob("*.generated.*")}
    assert committed == {f.name: f.read_text() for f in tmp_path.iterdir()}, "run deploy/generate"


def test_the_overlay_adds_monitoring_to_the_sidecar():
    base = kustomize("sidecar")
    added = [item for item in kustomize("prometheus-operator") if item not in base]
    assert len(added) == 3
    rules = yaml.safe_load((CHART / "files" / "alerts.yaml").read_text())
    assert one(added, "PrometheusRule")["spec"] == rules
    assert json.loads(one(added, "ConfigMap")["data"]["oncegate.json"])["panels"]
    selector = one(added, "PodMonitor")["spec"]["selector"]["matchLabels"]
    assert selector.items() <= pod(base)["metadata"]["labels"].items()


def test_compose_runs_a_valid_configuration_and_waits_for_the_drain(tmp_path):
    command = ["docker-compose", "-f", DEPLOY / "compose" / "compose.yaml", "config"]
    rendered = run(*command, env={"STRIPE_SECRET": "whsec_test"}).stdout
    service = yaml.safe_load(rendered)["services"]["oncegate"]
    [mount] = service["volumes"]
    assert f'"{mount["target"]}/config.yaml"]' in (DEPLOY / "Dockerfile").read_text()
    text = (DEPLOY / mount["source"] / "config.yaml").read_text()
    assert "provider: stripe" in check(text, tmp_path, env=service["environment"])
    assert seconds(service["stop_grace_period"]) > time_to_stop(yaml.safe_load(text))
