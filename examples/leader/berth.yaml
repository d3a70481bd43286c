# A worker of which one pod leads at a time, and which watches its ConfigMap for changes.
name: leader
vars: {role: scheduler, profile: standard}

services:
  worker:
    image: ghcr.io/acme/worker:1.8.0
    replicas: 3
    resources: {cpu: 50m, memory: 128Mi}
    env:
      ROLE: ${{ role }}
      PROFILE: ${{ profile }}
      LEASE_NAME: worker-leader
      CONFIG_NAME: ${{ configs.tuning }}
    access:
      lease: worker-leader
      watch: [tuning]
      events: true

configs:
  tuning:
    live: true
    data: {batchSize: 100, interval: 30s}
