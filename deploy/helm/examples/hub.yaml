# One hub, with NATS inside it. Give it and its agents the same --set-file config=probe.yaml.
image: {repository: YOUR-REGISTRY/probe, tag: 1.2.0}
secrets: [fleet]
fleet:
  role: hub
  listen: ":4222"
  token: ${file:/secrets/fleet/token}
  locations: [eu-west, us-east, ap-south]
# Its certificate must name the host in the agents' fleet.url.
tls: {fleetSecretName: fleet-tls}
# For agents in other clusters.
fleetService: {type: LoadBalancer}
