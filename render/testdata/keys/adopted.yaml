# The keys that describe what runs already.
name: keys
preset: none
objectLabels: {part-of: keys}

services:
  api:
    image: api:1
    pullPolicy: Never
    ports: [8080]
    hooks: {postStart: [warm], preStop: [cool]}
    health: {tcp: true, port: 9999, undeclared: true}
    expose:
      type: loadbalancer
      selector: {tier: front}
      externalTraffic: Local
      sticky: true
      unready: true
      ipFamilies: [IPv4]
      ports:
        - {name: web, port: 80, target: 8080, appProtocol: http, nodePort: 31081}
        - {name: dns, port: 53, protocol: UDP}
    routes: [{host: a.example.com, path: /only, pathType: Exact}]
    security:
      nonRoot: false
      groups: [5]
      fsGroupPolicy: OnRootMismatch
      drop: [NET_RAW]
      escalation: true
      seccomp: Unconfined
      selinux: {level: s0}
      pod: {user: 10, group: 20, nonRoot: true, seccomp: RuntimeDefault}
    volumes:
      /host: {hostPath: /var/run, type: Directory, propagation: HostToContainer}
      /etc/app: {config: settings, items: [{key: level, path: log/level, mode: "0400"}]}
    topologySpread: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
    hostNetwork: true
    hostPID: true
    hostIPC: true
    hostname: api
    subdomain: peers
    hostAliases: [{ip: 192.0.2.1, hostnames: [old]}]
    dnsPolicy: None
    dnsConfig: {nameservers: [192.0.2.53]}
    serviceLinks: false
    workloadLabels: {a: b}
    workloadAnnotations: {c: d}
    objectLabels: {e: f}
    serviceAccount: {create: api-account, automount: false, labels: {g: h}}

  db:
    kind: stateful
    image: db:1
    rollout: {parallel: true}

jobs:
  seed: {image: seed:1, when: after, adopted: true}
  sweep: {image: sweep:1, schedule: "@hourly", failedHistory: 5, deadline: 2m, suspend: true}

configs:
  settings: {data: {level: info}, labels: {i: j}, annotations: {k: l}}

claims:
  data: {size: 1Gi, labels: {m: o}, annotations: {p: q}}
