# A gRPC service in an Istio mesh, with retries and one host outside that it may call.
name: mesh
mesh: istio
routing: {via: istio, gateway: istio-system/public}

services:
  payments:
    image: ghcr.io/acme/payments:3.0.1
    port: 9090
    health: grpc
    host: payments.example.com
    resources: {cpu: 100m, memory: 128Mi}
    traffic:
      timeout: 5s
      retries: {attempts: 2, timeout: 2s, on: unavailable}
      policy:
        tls: ISTIO_MUTUAL
        outlierDetection: {consecutive5xxErrors: 5, interval: 10s}

egress:
  bank: {hosts: [api.bank.example.com], ports: {tls: 443}}
