name: keys
namespace: {name: keys-here}
preset: none
routing: {via: gateway, gateway: infra/public}

services:
  web:
    image: web:1
    port: 8080
    routes: [example.com, www.example.com, other.example.com/web]
