# A service that takes its CockroachDB client certificate from a shared profile.
name: ledger
include: [cockroach.yaml]
vars: {dbUser: ledger}

services:
  ledger:
    use: [cockroach-client]
    image: ghcr.io/acme/ledger:0.9.3
    port: 8080
    health: /healthz
    resources: {cpu: 100m, memory: 256Mi}
