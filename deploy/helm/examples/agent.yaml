# The agent of one location. Give it and its hub the same --set-file config=probe.yaml.
image: {repository: YOUR-REGISTRY/probe, tag: 1.2.0}
location: eu-west
secrets: [fleet]
fleet:
  role: agent
  url: nats://hub.example.com:4222
  token: ${file:/secrets/fleet/token}
  # Leave this out if a public authority has signed the hub's certificate.
  tls: {ca: "${file:/secrets/fleet/ca.crt}"}
