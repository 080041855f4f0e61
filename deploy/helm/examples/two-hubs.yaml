# Two hubs on a NATS cluster of your own, such as deploy/nats/cluster.conf sets up. The agents get the same url.
image: {repository: YOUR-REGISTRY/probe, tag: 1.2.0}
replicas: 2
secrets: [fleet]
fleet:
  role: hub
  url: [nats-0.example.com, nats-1.example.com, nats-2.example.com]
  token: ${file:/secrets/fleet/token}
  tls: {ca: "${file:/secrets/fleet/ca.crt}"}
  locations: [eu-west, us-east, ap-south]
