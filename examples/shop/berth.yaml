name: shop
images: {registry: ghcr.io/acme, tag: 1.4.2}

defaults:
  env: {LOG_FORMAT: json}
  resources: {memory: 128Mi}

services:
  web:
    image: shop-web
    port: 3000
    health: /healthz
    host: shop.example.com
    env: {API_URL: "http://api"}
    needs: [api]

  api:
    image: shop-api
    port: 8080
    health: /healthz
    routes: [shop.example.com/api]
    resources: {cpu: 100m, memory: 256Mi}
    env: {CACHE_URL: "redis://cache:6379"}
    volumes:
      /etc/shop: {config: settings}
    needs: [cache]

  worker:
    image: shop-api
    args: [work]
    volumes:
      /etc/shop: {config: settings}
      /var/lib/shop: {claim: invoices}

  cache:
    image: redis:8.2
    port: 6379
    replicas: 1
    volumes:
      /data: empty
    allow: [api, worker]

configs:
  settings:
    files: [settings.toml]

claims:
  invoices: {size: 1Gi}
