"""What must hold for every way of running oncegate on Kubernetes."""

import json

import pytest
from cluster import Cluster
from manifests import (
    DEPLOY,
    EMBEDDED,
    Refused,
    check,
    config,
    config_text,
    container,
    documents,
    helm,
    kustomize,
    mounts,
    pod,
    time_to_stop,
    values,
)

from harness import Lab, eventually

VOLUME = {"persistence": {"enabled": True, "storageClass": "fast"}}
EVERYTHING = {
    "image": {"digest": "sha256:" + "0" * 64},
    "config": {
        "listen": "[::]:8443",
        "pass": ["/"],
        "metrics": {"listen": "0.0.0.0:9999"},
        "shutdown": {"delay": "1500ms", "drain": "2m 5s"},
        "sources": {"stripe": {"limits": {"open_events": 5_000_000}}},
    },
    "env": [{"name": "TZ", "value": "UTC"}],
    "dashboard": {"enabled": True},
    "service": {"type": "LoadBalancer", "annotations": {"example.com/internal": "true"}},
    "networkPolicy": {"webhooksFrom": [{"podSelector": {}}], "egress": [{"ports": [{"port": 80}]}]},
    "imagePullSecrets": [{"name": "registry"}],
    "podLabels": {"team": "payments"},
    "podAnnotations": {"example.com/owner": "payments"},
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
}
RENDERINGS = {
    "example": lambda _: helm(values()),
    "embedded": lambda _: helm(values(EMBEDDED)),
    "volumes": lambda _: helm(values(VOLUME)),
    "everything": lambda _: helm(values(EVERYTHING), release="r" * 53),
    "parent": lambda parent: parent(),
    "parent with volumes": lambda parent: parent(VOLUME),
    "kustomization": lambda _: kustomize("sidecar"),
}


@pytest.fixture(scope="module", params=RENDERINGS)
def objects(request, parent):
    return RENDERINGS[request.param](parent)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("cluster")) as lab:
        yield Cluster(lab)


@pytest.fixture(scope="module")
def dry_run(cluster):
    cluster.add_restricted_namespace("shop")
    return lambda objects: cluster.apply("shop", objects, "--dry-run=server")


def test_the_api_server_accepts_it(objects, dry_run):
    assert dry_run(objects).count("created (server dry run)") == len(objects)


@pytest.mark.parametrize(
    ("context", "message"),
    [({"allowPrivilegeEscalation": True}, "PodSecurity"), ({"runAsUsr": 1}, "unknown field")],
)
def test_the_api_server_refuses_a_bad_pod(dry_run, context, message):
    with pytest.raises(Refused, match=message):
        dry_run(helm(values({"securityContext": context})))


def test_oncegate_accepts_its_configuration(objects, tmp_path):
    secret_mounts = [path for path, volume in mounts(objects).items() if "secret" in volume]
    assert "provider: stripe" in check(config_text(objects), tmp_path, secret_mounts)


def test_the_grace_period_covers_the_delay_and_the_drain(objects):
    spec = pod(objects)["spec"]
    # A sidecar is told to stop only once the app has.
    app = 30 if "initContainers" in spec else 0
    spare = spec["terminationGracePeriodSeconds"] - app - time_to_stop(config(objects))
    assert 10 <= spare < 11


def test_probes_and_services_reach_oncegate(objects):
    gate, settings = container(objects), config(objects)
    port = int(settings["listen"].rpartition(":")[2])
    metrics_port = int(settings["metrics"]["listen"].rpartition(":")[2])
    for probe in "startupProbe", "readinessProbe", "livenessProbe":
        assert gate[probe]["httpGet"]["port"] == metrics_port
    named = {item["name"]: item["containerPort"] for item in gate["ports"]}
    assert named == {"oncegate": port, "gate-metrics": metrics_port}
    for service in (item["spec"] for item in objects if item["kind"] == "Service"):
        assert service["selector"].items() <= pod(objects)["metadata"]["labels"].items()
        assert [item["targetPort"] for item in service["ports"]] in ([port], ["oncegate"])


def test_changed_files_can_reach_the_pod(objects):
    assert not any("subPath" in mount for mount in container(objects)["volumeMounts"])


def test_the_kustomization_leaves_the_app_alone():
    objects = kustomize("sidecar")
    app = documents((DEPLOY / "sidecar" / "app.yaml").read_text())
    assert pod(objects)["spec"]["containers"] == pod(app)["spec"]["containers"]
    assert container(objects)["restartPolicy"] == "Always"


def test_an_unready_pod_stays_in_the_webhooks_service_alone(cluster):
    objects = kustomize("sidecar")
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}}
    replica = {"apiVersion": "v1", "kind": "Pod"} | pod(kustomize("sidecar"))
    replica["metadata"]["name"], replica["spec"]["nodeName"] = "replica", "node"
    cluster.add_restricted_namespace("live")
    cluster.apply("live", [*objects, node, replica])
    cluster.start_endpoint_controller()

    for is_ready in True, False:
        # What a kubelet would report.
        conditions = [{"type": "Ready", "status": str(is_ready)}]
        status = {"status": {"phase": "Running", "podIP": "192.0.2.1", "conditions": conditions}}
        patch = ["--subresource=status", "--patch", json.dumps(status)]
        cluster.kubectl("patch", "-n", "live", "pod/replica", *patch)
        expected = {"shop": is_ready, "shop-webhooks": True}
        eventually(f"it is {expected}", lambda want=expected: cluster.endpoints("live") == want)
