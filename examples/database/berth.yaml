# PostgreSQL with a claim of its own, and a nightly dump that nothing else may make.
name: database

services:
  db:
    kind: stateful
    image: postgres:18.1
    port: 5432
    health: {exec: [pg_isready, -U, postgres], timeout: 3s}
    resources: {cpu: 250m, memory: 1Gi}
    security: {user: 999, group: 999, fsGroup: 999}
    env:
      POSTGRES_PASSWORD: {secret: db, key: password}
    volumes:
      /var/lib/postgresql: {size: 10Gi}
      /var/run/postgresql: empty
    allow: [dump]

jobs:
  dump:
    from: db
    schedule: "30 2 * * *"
    command: [pg_dumpall, --host=db, --username=postgres, --file=/dumps/latest.sql]
    env:
      PGPASSWORD: {secret: db, key: password}
    volumes:
      /dumps: {claim: dumps}

secrets:
  db:
    fromEnv: {password: POSTGRES_PASSWORD}

claims:
  dumps: {size: 20Gi}
