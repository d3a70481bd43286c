# Before the service starts, an init container files a CertificateSigningRequest, waits until it is
# approved, keeps the result in a Secret, and leaves the files in a volume that the service mounts.
# The image stands for your own program that does so, since the signer differs from cluster to cluster.
vars: {dbUser: app, dbHost: cockroachdb-public}

profiles:
  cockroach-client:
    env:
      DB_URL: postgres://${{ dbUser }}@${{ dbHost }}:26257/defaultdb?sslmode=verify-full&sslrootcert=/certs/ca.crt&sslcert=/certs/client.${{ dbUser }}.crt&sslkey=/certs/client.${{ dbUser }}.key
    volumes:
      /certs: {empty: {memory: true}, name: certs, readOnly: true}
    init:
      - name: request-cert
        image: ghcr.io/acme/request-cert:1.0.0
        args: [-namespace=$(POD_NAMESPACE), -certs-dir=/certs, -type=client, "-user=${{ dbUser }}"]
        resources: {memory: 64Mi}
        volumes:
          /certs: {name: certs}
    access:
      rules:
        - {resources: [secrets], verbs: [create]}
        - {resources: [secrets], resourceNames: ["client.${{ dbUser }}"], verbs: [get]}
      clusterRules:
        - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [create, get, watch]}
