---
# Source: notes/templates/unused.yaml
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: notes
  labels:
    app.kubernetes.io/name: notes
    app.kubernetes.io/instance: team
    app.kubernetes.io/managed-by: Helm
automountServiceAccountToken: true
---
apiVersion: v1
kind: Secret
metadata:
  name: notes
  labels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team, app.kubernetes.io/managed-by: Helm}
data:
  token: czNjcjN0LXRva2Vu
stringData:
  password: s3cr3t-password
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: notes
  labels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team, app.kubernetes.io/managed-by: Helm}
data:
  notes.toml: |
    greeting = "${{ not.a.variable }}"

    [log]
    level = "info"
---
apiVersion: v1
kind: Service
metadata:
  name: notes
  labels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team, app.kubernetes.io/managed-by: Helm}
spec:
  type: ClusterIP
  ports:
    - {name: http, port: 80, targetPort: http, protocol: TCP}
  selector: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notes
  labels:
    app.kubernetes.io/name: notes
    app.kubernetes.io/instance: team
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/instance: team
  annotations:
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team}
  template:
    metadata:
      labels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team}
      annotations: {checksum/config: 0a1b2c}
    spec:
      serviceAccountName: notes
      securityContext: {}
      affinity: {}
      containers:
        - name: notes
          securityContext: {}
          image: example.com/notes:1.10
          imagePullPolicy: IfNotPresent
          ports:
            - {name: http, containerPort: 8080, protocol: TCP}
            - {name: admin, containerPort: 8081}
          env:
            - {name: VERSION, value: "1.10"}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: notes, key: password}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 64Mi}
          volumeMounts:
            - {name: notes, mountPath: /etc/notes}
      volumes:
        - {name: notes, configMap: {name: notes}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: notes
  labels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team, app.kubernetes.io/managed-by: Helm}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: notes}
  minReplicas: 2
  maxReplicas: 5
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: notes
  labels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team, app.kubernetes.io/managed-by: Helm}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: notes
  labels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team, app.kubernetes.io/managed-by: Helm}
spec:
  ingressClassName: edge
  tls: [{hosts: [notes.example.com], secretName: notes-tls}]
  rules:
    - host: notes.example.com
      http:
        paths:
          - {path: /, pathType: ImplementationSpecific, backend: {service: {name: notes, port: {number: 80}}}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: notes-migrate
  labels: {app.kubernetes.io/name: notes, app.kubernetes.io/instance: team, app.kubernetes.io/managed-by: Helm}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  backoffLimit: 1
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: migrate, image: "example.com/notes:1.10", args: [migrate]}
