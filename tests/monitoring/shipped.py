"""The alert rules and the dashboard, as users get them."""

import json
import subprocess

import yaml

from harness import ROOT

FILES = ROOT / "charts" / "oncegate" / "files"
RULES_FILE = FILES / "alerts.yaml"
ALERTS = {
    rule["alert"]: rule
    for group in yaml.safe_load(RULES_FILE.read_text())["groups"]
    for rule in group["rules"]
}
DASHBOARD = json.loads((FILES / "dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}


def promtool(*arguments, stdin=b""):
    subprocess.run(["promtool", *arguments], input=stdin, check=True, timeout=120)
