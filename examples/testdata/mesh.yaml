apiVersion: v1
kind: Namespace
metadata:
  name: mesh
  labels:
    app.kubernetes.io/managed-by: berth
    berth.dev/app: mesh
    berth.dev/namespace: mesh
    istio-injection: enabled
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: payments
  namespace: mesh
  labels:
    app.kubernetes.io/instance: mesh
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: payments
    berth.dev/app: mesh
    berth.dev/namespace: mesh
automountServiceAccountToken: false
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: bank
  namespace: mesh
  labels:
    app.kubernetes.io/managed-by: berth
    berth.dev/app: mesh
    berth.dev/namespace: mesh
spec:
  exportTo:
  - "."
  hosts:
  - api.bank.example.com
  location: MESH_EXTERNAL
  ports:
  - name: tls
    number: 443
    protocol: TLS
  resolution: DNS
---
apiVersion: v1
kind: Service
metadata:
  name: payments
  namespace: mesh
  labels:
    app.kubernetes.io/instance: mesh
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: payments
    berth.dev/app: mesh
    berth.dev/namespace: mesh
spec:
  ports:
  - name: grpc
    port: 9090
    targetPort: grpc
  selector:
    app.kubernetes.io/instance: mesh
    app.kubernetes.io/name: payments
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: payments
  namespace: mesh
  labels:
    app.kubernetes.io/instance: mesh
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: payments
    app.kubernetes.io/version: "3.0.1"
    berth.dev/app: mesh
    berth.dev/namespace: mesh
spec:
  replicas: 2
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: mesh
      app.kubernetes.io/name: payments
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: mesh
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: payments
        app.kubernetes.io/version: "3.0.1"
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: mesh
                  app.kubernetes.io/name: payments
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: mesh
                  app.kubernetes.io/name: payments
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: payments
        image: ghcr.io/acme/payments:3.0.1
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: POD_SERVICE_ACCOUNT
          valueFrom:
            fieldRef:
              fieldPath: spec.serviceAccountName
        - name: POD_UID
          valueFrom:
            fieldRef:
              fieldPath: metadata.uid
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        livenessProbe:
          failureThreshold: 3
          grpc:
            port: 9090
          periodSeconds: 10
        ports:
        - name: grpc
          containerPort: 9090
        readinessProbe:
          failureThreshold: 1
          grpc:
            port: 9090
          periodSeconds: 5
        resources:
          limits:
            memory: 128Mi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 30
          grpc:
            port: 9090
          periodSeconds: 2
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      securityContext:
        fsGroup: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: payments
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: payments
  namespace: mesh
  labels:
    app.kubernetes.io/instance: mesh
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: payments
    berth.dev/app: mesh
    berth.dev/namespace: mesh
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: mesh
      app.kubernetes.io/name: payments
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  name: payments
  namespace: mesh
  labels:
    app.kubernetes.io/instance: mesh
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: payments
    berth.dev/app: mesh
    berth.dev/namespace: mesh
spec:
  host: payments
  trafficPolicy:
    outlierDetection:
      consecutive5xxErrors: 5
      interval: 10s
    tls:
      mode: ISTIO_MUTUAL
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: payments
  namespace: mesh
  labels:
    app.kubernetes.io/instance: mesh
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: payments
    berth.dev/app: mesh
    berth.dev/namespace: mesh
spec:
  gateways:
  - istio-system/public
  hosts:
  - payments.example.com
  http:
  - match:
    - uri:
        prefix: /
    retries:
      attempts: 2
      perTryTimeout: 2s
      retryOn: unavailable
    route:
    - destination:
        host: payments
        port:
          number: 9090
    timeout: 5s
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: payments-mesh
  namespace: mesh
  labels:
    app.kubernetes.io/instance: mesh
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: payments
    berth.dev/app: mesh
    berth.dev/namespace: mesh
spec:
  hosts:
  - payments
  http:
  - retries:
      attempts: 2
      perTryTimeout: 2s
      retryOn: unavailable
    route:
    - destination:
        host: payments
    timeout: 5s
