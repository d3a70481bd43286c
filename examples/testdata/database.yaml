apiVersion: v1
kind: ServiceAccount
metadata:
  name: db
  namespace: database
  labels:
    app.kubernetes.io/instance: database
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: db
    berth.dev/app: database
    berth.dev/namespace: database
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: db-550af4d838
  namespace: database
  labels:
    app.kubernetes.io/managed-by: berth
    berth.dev/app: database
    berth.dev/namespace: database
data:
  password: ZXhhbXBsZQ==
immutable: true
type: Opaque
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dumps
  namespace: database
  labels:
    app.kubernetes.io/managed-by: berth
    berth.dev/app: database
    berth.dev/namespace: database
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 20Gi
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: db
  namespace: database
  labels:
    app.kubernetes.io/instance: database
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: db
    berth.dev/app: database
    berth.dev/namespace: database
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/instance: database
          app.kubernetes.io/name: dump
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: database
      app.kubernetes.io/name: db
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: database
  labels:
    app.kubernetes.io/instance: database
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: db
    berth.dev/app: database
    berth.dev/namespace: database
spec:
  clusterIP: None
  ports:
  - name: tcp
    port: 5432
    targetPort: tcp
  selector:
    app.kubernetes.io/instance: database
    app.kubernetes.io/name: db
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: database
  labels:
    app.kubernetes.io/instance: database
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: db
    app.kubernetes.io/version: "18.1"
    berth.dev/app: database
    berth.dev/namespace: database
spec:
  replicas: 1
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: database
      app.kubernetes.io/name: db
  serviceName: db
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: database
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: db
        app.kubernetes.io/version: "18.1"
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: database
                  app.kubernetes.io/name: db
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: database
                  app.kubernetes.io/name: db
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: db
        image: postgres:18.1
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
        - name: POSTGRES_PASSWORD
          valueFrom:
            secretKeyRef:
              name: db-550af4d838
              key: password
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        livenessProbe:
          exec:
            command:
            - pg_isready
            - "-U"
            - postgres
          failureThreshold: 3
          periodSeconds: 10
          timeoutSeconds: 3
        ports:
        - name: tcp
          containerPort: 5432
        readinessProbe:
          exec:
            command:
            - pg_isready
            - "-U"
            - postgres
          failureThreshold: 1
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 250m
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          exec:
            command:
            - pg_isready
            - "-U"
            - postgres
          failureThreshold: 30
          periodSeconds: 2
          timeoutSeconds: 3
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: var-lib-postgresql
          mountPath: /var/lib/postgresql
        - name: var-run-postgresql
          mountPath: /var/run/postgresql
      securityContext:
        fsGroup: 999
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: db
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
      - name: var-run-postgresql
        emptyDir: {}
  volumeClaimTemplates:
  - metadata:
      name: var-lib-postgresql
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: dump
  namespace: database
  labels:
    app.kubernetes.io/instance: database
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: dump
    app.kubernetes.io/version: "18.1"
    berth.dev/app: database
    berth.dev/namespace: database
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        app.kubernetes.io/instance: database
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: dump
        app.kubernetes.io/version: "18.1"
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/instance: database
            app.kubernetes.io/managed-by: berth
            app.kubernetes.io/name: dump
            app.kubernetes.io/version: "18.1"
            claim.berth.dev/dumps: "true"
        spec:
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - labelSelector:
                  matchLabels:
                    claim.berth.dev/dumps: "true"
                topologyKey: kubernetes.io/hostname
          automountServiceAccountToken: false
          containers:
          - name: dump
            image: postgres:18.1
            command:
            - pg_dumpall
            - --host=db
            - --username=postgres
            - --file=/dumps/latest.sql
            env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: db-550af4d838
                  key: password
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
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: db-550af4d838
                  key: password
            resources:
              limits:
                memory: 1Gi
              requests:
                cpu: 250m
                memory: 1Gi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
            volumeMounts:
            - name: dumps
              mountPath: /dumps
            - name: tmp
              mountPath: /tmp
            - name: var-run-postgresql
              mountPath: /var/run/postgresql
          restartPolicy: Never
          securityContext:
            fsGroup: 999
            runAsGroup: 999
            runAsNonRoot: true
            runAsUser: 999
            seccompProfile:
              type: RuntimeDefault
          serviceAccountName: db
          terminationGracePeriodSeconds: 45
          volumes:
          - name: dumps
            persistentVolumeClaim:
              claimName: dumps
          - name: tmp
            emptyDir: {}
          - name: var-run-postgresql
            emptyDir: {}
  schedule: "30 2 * * *"
