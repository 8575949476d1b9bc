"""What must hold for every way of running oncegate on Kubernetes."""

import secrets

import pytest
import yaml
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
    one,
    pod,
    run,
    time_to_stop,
    values,
)

from harness import Lab, eventually

VOLUME = {"persistence": {"enabled": True, "storageClass": "fast"}}
EVERYTHING = {
    "image": {"digest": "sha256:" + "0" * 64},
    "config": {
        "listen": "[::]:8443",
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
def dry_run(tmp_path_factory):
    """Offers objects to a real API server, in a namespace under the restricted standard."""
    with Lab(tmp_path_factory.mktemp("cluster")) as lab:
        kubectl = start_api_server(lab)
        run(*kubectl, "create", "namespace", "shop")
        labels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        run(*kubectl, "label", "namespace", "shop", *labels)
        # Pod Security only warns about a Deployment.
        apply = [*kubectl, "apply", "-n", "shop", "--dry-run=server", "--warnings-as-errors", "-f-"]
        yield lambda objects: run(*apply, stdin=yaml.safe_dump_all(objects)).stdout


def start_api_server(lab):
    """Gives the start of a kubectl command for it."""
    client, peer, port, token = lab.port(), lab.port(), lab.port(), secrets.token_hex()
    etcd = f"http://127.0.0.1:{client}"
    lab.start(
        "etcd",
        "--data-dir=etcd",
        f"--listen-client-urls={etcd}",
        f"--advertise-client-urls={etcd}",
        f"--listen-peer-urls=http://127.0.0.1:{peer}",
        port=client,
    )
    (lab.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", lab.folder / "accounts.key", 2048)
    lab.start(
        "kube-apiserver",
        f"--etcd-servers={etcd}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        "--cert-dir=certs",
        "--token-auth-file=tokens.csv",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--service-account-issuer=https://localhost",
        "--disable-admission-plugins=ServiceAccount",
        port=port,
    )
    kubectl = [
        "kubectl",
        f"--server=https://127.0.0.1:{port}",
        f"--certificate-authority={lab.folder}/certs/apiserver.crt",
        f"--token={token}",
        f"--cache-dir={lab.folder}/cache",
    ]

    def is_ready():
        try:
            return run(*kubectl, "get", "--raw=/readyz")
        except Refused as refusal:
            print(refusal)
            return False

    eventually("the API server is ready", is_ready)
    return kubectl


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


def test_the_kustomization_leaves_the_app_alone_and_keeps_unready_pods_reachable():
    objects = kustomize("sidecar")
    app = documents((DEPLOY / "sidecar" / "app.yaml").read_text())
    assert pod(objects)["spec"]["containers"] == pod(app)["spec"]["containers"]
    assert container(objects)["restartPolicy"] == "Always"
    webhooks = one([o for o in objects if o["metadata"]["name"] == "shop-webhooks"], "Service")
    assert webhooks["spec"]["publishNotReadyAddresses"]
