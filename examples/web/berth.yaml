# A web service with a migration, a nightly report and three stages.
name: web
images: {registry: ghcr.io/acme, tag: 2.1.0}
routing: {class: nginx, issuer: letsencrypt}

services:
  app:
    image: web
    port: 8080
    health: /healthz
    resources: {cpu: 100m, memory: 256Mi}
    env:
      DB_PASSWORD: {secret: db, key: password}
      DB_URL: postgres://web:$(DB_PASSWORD)@db.${{ stage }}.example.com/web

jobs:
  migrate: {from: app, args: [migrate, up], when: before}
  report: {from: app, args: [report], schedule: "0 6 * * *", timezone: Europe/Berlin}

secrets:
  db:
    fromEnv: {password: WEB_DB_PASSWORD}

stages:
  dev:
    images: {pullPolicy: Always}
    defaults: {replicas: 1}
  staging:
    services:
      app: {host: staging.example.com}
  prod:
    services:
      app:
        host: www.example.com
        resources: {cpu: 500m, memory: 512Mi}
        replicas: {min: 3, max: 20, cpu: 70}
