apiVersion: v2
name: shop
description: An app's chart that adds oncegate as a sidecar
version: 1.0.0
dependencies:
  - name: oncegate
    version: ">=0.1.0"
    repository: file://../../../charts/oncegate
