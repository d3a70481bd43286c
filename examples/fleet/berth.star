# Many services from one function.
load("backend.star", "backend")

app(
    "fleet",
    images = {"registry": "ghcr.io/acme", "tag": "5.2.0"},
    stages = {"dev": {}, "prod": {}},
    defaultStage = "dev",
)

BACKENDS = ["accounts", "billing", "catalog", "orders", "search", "shipping"]

for name in BACKENDS:
    backend(name, memory = "512Mi" if name == "search" else "128Mi")

service(
    "gateway",
    image = "gateway",
    port = 8080,
    health = "/healthz",
    host = "api.example.com" if stage == "prod" else "api.%s.example.com" % stage,
    resources = {"cpu": "100m", "memory": "128Mi"},
    env = {name.upper() + "_ADDR": name + ":9090" for name in BACKENDS},
    needs = BACKENDS,
)
