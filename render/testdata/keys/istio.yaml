name: keys
mesh: istio
routing: {via: istio, gateway: istio-system/public}

services:
  api:
    image: api:1
    port: 9090
    health: grpc
    routes: [api.example.com, api.example.com/v2, "*.example.org"]
    traffic:
      timeout: 1500ms
      retries: {attempts: 3, timeout: 500ms, on: "5xx,unavailable"}
      policy:
        tls: ISTIO_MUTUAL
        loadBalancer: LEAST_REQUEST
        connectionPool:
          tcp: {maxConnections: 100, connectTimeout: 250ms}
          http: {http1MaxPendingRequests: 10, http2MaxRequests: 1000, maxRequestsPerConnection: 50}
        outlierDetection: {consecutive5xxErrors: 5, interval: 10s, baseEjectionTime: 1m, maxEjectionPercent: 50}
    patch:
      DestinationRule: {spec: {exportTo: ["."]}}

jobs:
  smoke: {from: api, args: [smoke], when: after}

egress:
  payments:
    hosts: [pay.example.com]
    ports: {secure: {port: 8443, protocol: TLS}}
    resolution: DNS_ROUND_ROBIN
    location: MESH_INTERNAL
  storage: {hosts: ["*.storage.example.com"]}
