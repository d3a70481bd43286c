# What has no key, what berth would refuse as one, and what belongs to no one workload.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      shareProcessNamespace: true
      containers:
        - name: web
          image: example.com/web:3
          tty: true
          ports: [{name: http, containerPort: 8080}]
          resources: {requests: {memory: 512m}}
          volumeMounts:
            - {name: token, mountPath: /token}
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
        - {name: cache, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  externalTrafficPolicy: Local
  internalTrafficPolicy: Local
  selector: {app: web}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: web-internal}
spec:
  selector: {app: web}
  ports: [{port: 8080}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec:
  maxUnavailable: 0
  selector: {matchLabels: {app: web}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: fixed}
immutable: true
data: {answer: "042"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec:
  template:
    metadata: {labels: {task: seed}}
    spec:
      restartPolicy: Never
      containers: [{name: seed, image: "example.com/web:3"}]
