apiVersion: v1
kind: ServiceAccount
metadata:
  name: ledger
  namespace: ledger
  labels:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: ledger
    berth.dev/app: ledger
    berth.dev/namespace: ledger
automountServiceAccountToken: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ledger.ledger
  labels:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: ledger
    berth.dev/app: ledger
    berth.dev/namespace: ledger
rules:
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - create
  - get
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ledger
  namespace: ledger
  labels:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: ledger
    berth.dev/app: ledger
    berth.dev/namespace: ledger
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - client.ledger
  resources:
  - secrets
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ledger.ledger
  labels:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: ledger
    berth.dev/app: ledger
    berth.dev/namespace: ledger
roleRef:
  kind: ClusterRole
  name: ledger.ledger
  apiGroup: rbac.authorization.k8s.io
subjects:
- kind: ServiceAccount
  name: ledger
  namespace: ledger
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ledger
  namespace: ledger
  labels:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: ledger
    berth.dev/app: ledger
    berth.dev/namespace: ledger
roleRef:
  kind: Role
  name: ledger
  apiGroup: rbac.authorization.k8s.io
subjects:
- kind: ServiceAccount
  name: ledger
  namespace: ledger
---
apiVersion: v1
kind: Service
metadata:
  name: ledger
  namespace: ledger
  labels:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: ledger
    berth.dev/app: ledger
    berth.dev/namespace: ledger
spec:
  ports:
  - name: http
    port: 8080
    targetPort: http
  - name: http-80
    port: 80
    targetPort: http
  selector:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/name: ledger
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  namespace: ledger
  labels:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: ledger
    app.kubernetes.io/version: "0.9.3"
    berth.dev/app: ledger
    berth.dev/namespace: ledger
spec:
  replicas: 2
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: ledger
      app.kubernetes.io/name: ledger
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: ledger
      labels:
        app.kubernetes.io/instance: ledger
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: ledger
        app.kubernetes.io/version: "0.9.3"
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: ledger
                  app.kubernetes.io/name: ledger
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: ledger
                  app.kubernetes.io/name: ledger
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: true
      containers:
      - name: ledger
        image: ghcr.io/acme/ledger:0.9.3
        env:
        - name: DB_URL
          value: postgres://ledger@cockroachdb-public:26257/defaultdb?sslmode=verify-full&sslrootcert=/certs/ca.crt&sslcert=/certs/client.ledger.crt&sslkey=/certs/client.ledger.key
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
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 10
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 5
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 30
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
        volumeMounts:
        - name: certs
          mountPath: /certs
          readOnly: true
        - name: tmp
          mountPath: /tmp
      initContainers:
      - name: request-cert
        image: ghcr.io/acme/request-cert:1.0.0
        args:
        - "-namespace=$(POD_NAMESPACE)"
        - "-certs-dir=/certs"
        - "-type=client"
        - "-user=ledger"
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
        resources:
          limits:
            memory: 64Mi
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - name: certs
          mountPath: /certs
        - name: tmp
          mountPath: /tmp
      securityContext:
        fsGroup: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: ledger
      terminationGracePeriodSeconds: 50
      volumes:
      - name: certs
        emptyDir:
          medium: Memory
      - name: tmp
        emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ledger
  namespace: ledger
  labels:
    app.kubernetes.io/instance: ledger
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: ledger
    berth.dev/app: ledger
    berth.dev/namespace: ledger
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: ledger
      app.kubernetes.io/name: ledger
  unhealthyPodEvictionPolicy: AlwaysAllow
