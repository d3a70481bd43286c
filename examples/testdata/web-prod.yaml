apiVersion: v1
kind: ServiceAccount
metadata:
  name: app
  namespace: web-prod
  labels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: app
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: db-dd7ca7691b
  namespace: web-prod
  labels:
    app.kubernetes.io/managed-by: berth
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
data:
  password: ZXhhbXBsZQ==
immutable: true
type: Opaque
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-cc617291
  namespace: web-prod
  labels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: migrate
    app.kubernetes.io/version: "2.1.0"
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: web
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: migrate
        app.kubernetes.io/version: "2.1.0"
        berth.dev/stage: prod
    spec:
      automountServiceAccountToken: false
      containers:
      - name: migrate
        image: ghcr.io/acme/web:2.1.0
        args:
        - migrate
        - up
        env:
        - name: DB_PASSWORD
          valueFrom:
            secretKeyRef:
              name: db-dd7ca7691b
              key: password
        - name: DB_URL
          value: postgres://web:$(DB_PASSWORD)@db.prod.example.com/web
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
          value: prod
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 500m
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      restartPolicy: Never
      securityContext:
        fsGroup: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: app
      terminationGracePeriodSeconds: 45
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: app
  namespace: web-prod
  labels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: app
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
spec:
  ports:
  - name: http
    port: 8080
    targetPort: http
  - name: http-80
    port: 80
    targetPort: http
  selector:
    app.kubernetes.io/instance: web
    app.kubernetes.io/name: app
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  namespace: web-prod
  labels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: app
    app.kubernetes.io/version: "2.1.0"
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
spec:
  revisionHistoryLimit: 15
  selector:
    matchLabels:
      app.kubernetes.io/instance: web
      app.kubernetes.io/name: app
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: web
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: app
        app.kubernetes.io/version: "2.1.0"
        berth.dev/stage: prod
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: web
                  app.kubernetes.io/name: app
              topologyKey: topology.kubernetes.io/zone
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: web
                  app.kubernetes.io/name: app
              topologyKey: kubernetes.io/hostname
            weight: 99
      automountServiceAccountToken: false
      containers:
      - name: app
        image: ghcr.io/acme/web:2.1.0
        env:
        - name: DB_PASSWORD
          valueFrom:
            secretKeyRef:
              name: db-dd7ca7691b
              key: password
        - name: DB_URL
          value: postgres://web:$(DB_PASSWORD)@db.prod.example.com/web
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
          value: prod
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
            memory: 512Mi
          requests:
            cpu: 500m
            memory: 512Mi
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
      serviceAccountName: app
      terminationGracePeriodSeconds: 50
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: app
  namespace: web-prod
  labels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: app
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
spec:
  maxReplicas: 20
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 70
        type: Utilization
    type: Resource
  minReplicas: 3
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: app
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: app
  namespace: web-prod
  labels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: app
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: web
      app.kubernetes.io/name: app
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app
  namespace: web-prod
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt
  labels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: app
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
spec:
  ingressClassName: nginx
  rules:
  - host: www.example.com
    http:
      paths:
      - backend:
          service:
            name: app
            port:
              name: http
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - www.example.com
    secretName: app-tls
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  namespace: web-prod
  labels:
    app.kubernetes.io/instance: web
    app.kubernetes.io/managed-by: berth
    app.kubernetes.io/name: report
    app.kubernetes.io/version: "2.1.0"
    berth.dev/app: web
    berth.dev/namespace: web-prod
    berth.dev/stage: prod
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        app.kubernetes.io/instance: web
        app.kubernetes.io/managed-by: berth
        app.kubernetes.io/name: report
        app.kubernetes.io/version: "2.1.0"
        berth.dev/stage: prod
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/instance: web
            app.kubernetes.io/managed-by: berth
            app.kubernetes.io/name: report
            app.kubernetes.io/version: "2.1.0"
            berth.dev/stage: prod
        spec:
          automountServiceAccountToken: false
          containers:
          - name: report
            image: ghcr.io/acme/web:2.1.0
            args:
            - report
            env:
            - name: DB_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: db-dd7ca7691b
                  key: password
            - name: DB_URL
              value: postgres://web:$(DB_PASSWORD)@db.prod.example.com/web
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
              value: prod
            resources:
              limits:
                memory: 512Mi
              requests:
                cpu: 500m
                memory: 512Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
            volumeMounts:
            - name: tmp
              mountPath: /tmp
          restartPolicy: Never
          securityContext:
            fsGroup: 1000
            runAsGroup: 1000
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile:
              type: RuntimeDefault
          serviceAccountName: app
          terminationGracePeriodSeconds: 45
          volumes:
          - name: tmp
            emptyDir: {}
  schedule: "0 6 * * *"
  timeZone: Europe/Berlin
