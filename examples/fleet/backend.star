def backend(name, memory):
    """A gRPC service that only the gateway may call."""
    service(
        name,
        image = name,
        port = 9090,
        health = "grpc",
        replicas = 3 if stage == "prod" else 1,
        resources = {"cpu": "50m", "memory": memory},
        allow = ["gateway"],
    )
