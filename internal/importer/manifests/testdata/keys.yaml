# Much that only existing manifests ask for, all of which has a key.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  labels: {tier: data}
  annotations: {example.com/reload: "true"}
spec:
  serviceName: db
  replicas: 2
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db, version: v1}}
    spec:
      serviceAccountName: db-account
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext: {runAsUser: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch, supplementalGroups: [7], seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: db}}}
      initContainers:
        - name: prepare
          image: example.com/db:16
          command: [sh, -c, "mkdir -p /data/$(hostname)"]
          volumeMounts: [{name: data, mountPath: /data}]
        - name: agent
          image: example.com/agent:2
          imagePullPolicy: Always
          restartPolicy: Always
      containers:
        - name: postgres
          image: example.com/db:16
          ports: [{containerPort: 5432}]
          env:
            - {name: URL, value: "postgres://$(USER)@db"}
            - {name: USER, value: "no"}
            - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
          readinessProbe: {tcpSocket: {port: 5432}}
          livenessProbe: {httpGet: {path: /live, port: 9187}, failureThreshold: 6}
          lifecycle:
            postStart: {exec: {command: [/ready]}}
            preStop: {sleep: {seconds: 10}}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [all]}
            seLinuxOptions: {}
          volumeMounts:
            - {name: data, mountPath: /var/lib/db, subPath: main}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: tls
          secret: {secretName: db-tls, defaultMode: 0440, items: [{key: tls.key, path: server.key, mode: 0400}, {key: tls.crt, path: tls.crt}]}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: db, labels: {scrape: "yes"}}
    spec:
      selector: {app: db, version: v1}
      sessionAffinity: ClientIP
      publishNotReadyAddresses: true
      ipFamilies: [IPv4]
      ports: [{name: sql, port: 5432}, {name: metrics, port: 80, targetPort: 9187}]
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: db-account, labels: {account: db}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: db}
    rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: db}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: db}
    subjects: [{kind: ServiceAccount, name: db-account, namespace: NAMESPACE}]
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: backups, labels: {keep: forever}}
    spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 2Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: probe}
spec:
  selector: {matchLabels: {app: probe}}
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  template:
    metadata: {labels: {app: probe}}
    spec:
      hostNetwork: true
      hostPID: true
      hostIPC: true
      dnsPolicy: ClusterFirstWithHostNet
      dnsConfig: {options: [{name: ndots, value: "2"}]}
      hostAliases: [{ip: 127.0.0.1, hostnames: [self]}]
      containers:
        - name: probe
          image: example.com/probe
          volumeMounts: [{name: logs, mountPath: /host/logs, mountPropagation: HostToContainer}]
      volumes: [{name: logs, hostPath: {path: /var/log, type: Directory}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "0 3 * * *"
  suspend: true
  startingDeadlineSeconds: 600
  successfulJobsHistoryLimit: 2
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          hostname: backup
          containers:
            - {name: backup, image: "example.com/db:16", volumeMounts: [{name: backups, mountPath: /backups}]}
          volumes: [{name: backups, persistentVolumeClaim: {claimName: backups}}]
