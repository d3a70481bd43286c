apiVersion: v1
kind: ServiceAccount
metadata:
  name: accounts
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: accounts
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: billing
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: billing
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: catalog
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: catalog
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gateway
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: gateway
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: orders
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: orders
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: search
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: search
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shipping
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: shipping
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
automountServiceAccountToken: false
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: accounts
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: accounts
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: fleet
          app.kubernetes.io/name: gateway
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: accounts
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: Service
metadata:
  name: accounts
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: accounts
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ports:
  - name: grpc
    port: 9090
    targetPort: grpc
  selector:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/name: accounts
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: accounts
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: accounts
    app.kubernetes.io/version: "5.2.0"
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  replicas: 1
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: accounts
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: fleet
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: accounts
        app.kubernetes.io/version: "5.2.0"
        berth.dev/stage: dev
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: accounts
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: accounts
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: accounts
        image: ghcr.io/acme/accounts:5.2.0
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
        - name: STAGE
          value: dev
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
            cpu: 50m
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
      serviceAccountName: accounts
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: billing
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: billing
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: fleet
          app.kubernetes.io/name: gateway
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: billing
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: Service
metadata:
  name: billing
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: billing
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ports:
  - name: grpc
    port: 9090
    targetPort: grpc
  selector:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/name: billing
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: billing
    app.kubernetes.io/version: "5.2.0"
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  replicas: 1
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: billing
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: fleet
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: billing
        app.kubernetes.io/version: "5.2.0"
        berth.dev/stage: dev
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: billing
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: billing
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: billing
        image: ghcr.io/acme/billing:5.2.0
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
        - name: STAGE
          value: dev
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
            cpu: 50m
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
      serviceAccountName: billing
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: catalog
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: catalog
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: fleet
          app.kubernetes.io/name: gateway
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: catalog
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: Service
metadata:
  name: catalog
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: catalog
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ports:
  - name: grpc
    port: 9090
    targetPort: grpc
  selector:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/name: catalog
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: catalog
    app.kubernetes.io/version: "5.2.0"
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  replicas: 1
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: catalog
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: fleet
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: catalog
        app.kubernetes.io/version: "5.2.0"
        berth.dev/stage: dev
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: catalog
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: catalog
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: catalog
        image: ghcr.io/acme/catalog:5.2.0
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
        - name: STAGE
          value: dev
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
            cpu: 50m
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
      serviceAccountName: catalog
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: orders
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: orders
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: fleet
          app.kubernetes.io/name: gateway
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: orders
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: Service
metadata:
  name: orders
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: orders
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ports:
  - name: grpc
    port: 9090
    targetPort: grpc
  selector:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/name: orders
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: orders
    app.kubernetes.io/version: "5.2.0"
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  replicas: 1
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: orders
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: fleet
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: orders
        app.kubernetes.io/version: "5.2.0"
        berth.dev/stage: dev
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: orders
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: orders
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: orders
        image: ghcr.io/acme/orders:5.2.0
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
        - name: STAGE
          value: dev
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
            cpu: 50m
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
      serviceAccountName: orders
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: search
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: search
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: fleet
          app.kubernetes.io/name: gateway
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: search
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: Service
metadata:
  name: search
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: search
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ports:
  - name: grpc
    port: 9090
    targetPort: grpc
  selector:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/name: search
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: search
    app.kubernetes.io/version: "5.2.0"
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  replicas: 1
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: search
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: fleet
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: search
        app.kubernetes.io/version: "5.2.0"
        berth.dev/stage: dev
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: search
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: search
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: search
        image: ghcr.io/acme/search:5.2.0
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
        - name: STAGE
          value: dev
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
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 512Mi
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
      serviceAccountName: search
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shipping
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: shipping
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: fleet
          app.kubernetes.io/name: gateway
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: shipping
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: Service
metadata:
  name: shipping
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: shipping
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ports:
  - name: grpc
    port: 9090
    targetPort: grpc
  selector:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/name: shipping
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shipping
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: shipping
    app.kubernetes.io/version: "5.2.0"
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  replicas: 1
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: shipping
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: fleet
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: shipping
        app.kubernetes.io/version: "5.2.0"
        berth.dev/stage: dev
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: shipping
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: shipping
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: shipping
        image: ghcr.io/acme/shipping:5.2.0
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
        - name: STAGE
          value: dev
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
            cpu: 50m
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
      serviceAccountName: shipping
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: gateway
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  ports:
  - name: http
    port: 8080
    targetPort: http
  - name: http-80
    port: 80
    targetPort: http
  selector:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/name: gateway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: gateway
    app.kubernetes.io/version: "5.2.0"
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  replicas: 2
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: gateway
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: fleet
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: gateway
        app.kubernetes.io/version: "5.2.0"
        berth.dev/stage: dev
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: gateway
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: fleet
                  app.kubernetes.io/name: gateway
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: gateway
        image: ghcr.io/acme/gateway:5.2.0
        env:
        - name: ACCOUNTS_ADDR
          value: accounts:9090
        - name: BILLING_ADDR
          value: billing:9090
        - name: CATALOG_ADDR
          value: catalog:9090
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: ORDERS_ADDR
          value: orders:9090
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
        - name: SEARCH_ADDR
          value: search:9090
        - name: SHIPPING_ADDR
          value: shipping:9090
        - name: STAGE
          value: dev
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
          httpGet:
            path: /healthz
            port: http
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
      serviceAccountName: gateway
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: gateway
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: fleet
      app.kubernetes.io/name: gateway
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gateway
  namespace: fleet-dev
  labels:
    app.kubernetes.io/instance: fleet
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: gateway
    berth.dev/app: fleet
    berth.dev/namespace: fleet-dev
    berth.dev/stage: dev
spec:
  rules:
  - host: api.dev.example.com
    http:
      paths:
      - backend:
          service:
            name: gateway
            port:
              name: http
        path: /
        pathType: Prefix
