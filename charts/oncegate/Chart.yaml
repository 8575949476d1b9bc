apiVersion: v2
name: oncegate
description: A reverse proxy that makes webhooks arrive once
type: application
version: 0.1.0
appVersion: "0.1.0"
# Native sidecars are on by default from 1.29.
kubeVersion: ">=1.29.0-0"
keywords: [webhook, idempotency, proxy, sidecar]
