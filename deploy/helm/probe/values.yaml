# docs/deploying.md is the guide. With kubernetes.discover or kubernetes.journeys, only image is required.
# Otherwise it also needs adminToken.secretName, tokens or oidc; and config or existingConfigMap.
# deploy/helm/examples has values for the roles of a fleet.

image:
  # Where you pushed the image that the Dockerfile builds, and its tag or digest.
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# For browser steps. Chromium's sandbox needs a decision of yours: see "With a browser" in docs/deploying.md.
browser:
  enabled: false
  # The image that the Dockerfile's target browser builds, in image.repository. The default tag is image.tag and -browser.
  tag: ""
  digest: ""
  # These replace resources.requests. They are for two browsers, which is the config's default.
  requests: {cpu: 500m, memory: 1Gi}

# probe's config, as a mapping or as text (--set-file config=probe.yaml). The chart owns listen and storage.path.
# It goes into a ConfigMap, so write secrets as ${VAR} or ${file:/secrets/NAME/KEY}.
config:
# A ConfigMap of your own, whose .yaml keys are read too. The chart cannot look into it, so set rbac.namespaces and
# terminationGracePeriodSeconds yourself.
existingConfigMap: ""

# Journeys from the cluster. This is the config's key of that name, so it also takes limits, allow_origins, tenants and the
# rest of docs/tenants.md. Give it here or in config, and not in both.
kubernetes:
  # Run Journey resources.
  journeys: false
  # Give a journey to each Ingress and HTTPRoute that has the annotation probe.monitoring/path.
  discover: false
  # With a list, probe gets a Role in each. Without one, it gets a ClusterRole.
  namespaces: []
# The definition of the Journey resource. It is installed only with kubernetes.journeys, and stays after helm uninstall.
crd:
  install: true

# Makes the release an agent or a hub. This is the config's key of that name, as in docs/fleet.md. Give it here or in config,
# and not in an existingConfigMap. Write a hub's listen as ":4222", and each token as ${VAR} or ${file:/secrets/NAME/KEY}.
fleet: {}
# The Service RELEASE-fleet, which leads to a hub's fleet.listen. Agents in other clusters need a LoadBalancer or a NodePort.
# A load balancer must pass TCP through, and leave TLS to the hub.
fleetService:
  type: ClusterIP
  annotations: {}
  loadBalancerSourceRanges: []

# Labels runs, metrics and alerts, for a probe in each of several places. An agent needs one.
# A hub without one runs no journey, and gets no rights in the cluster.
location: ""
# Copies that each run every journey. Alert through Alertmanager, or each of them pages.
# In a fleet, only hubs with fleet.url and no location can be several, and one of them notifies.
replicas: 1
# Parts into which the services are split. There are replicas × shards pods. A hub has none.
shards: 1

# The Secret that holds the shared token for the dashboard and the API. Keep it beside oidc, for when the provider is down.
# With a fleet or journeys from the cluster, and no way to sign in, the chart makes up a token, in the Secret RELEASE-admin-token.
adminToken:
  secretName: ""
  key: token
# As listen.tokens, listen.oidc and listen.sign_in_lifetime in docs/people.md.
# They go into a ConfigMap, so write each token and the client_secret as ${VAR} or ${file:/secrets/NAME/KEY}.
tokens: []
oidc: {}
signInLifetime: ""
# How people reach the dashboard, for links in alerts. ${POD_NAME} is the pod's name.
adminURL: ""
# Secrets to mount, each at /secrets/NAME. probe reloads when one changes.
secrets: []
# As in a container. A change to a Secret behind these needs a restart.
env: []
envFrom: []

# Secrets of type kubernetes.io/tls, which turn TLS on for a listener.
tls:
  adminSecretName: ""
  publicSecretName: ""
  # Becomes fleet.tls.cert and key: the server's with fleet.listen, and otherwise the client's. It needs fleet beside config.
  fleetSecretName: ""

log:
  format: json
  level: info

serviceAccount:
  create: true
  name: ""
  annotations: {}
rbac:
  create: true
  # Namespaces to watch, beyond those that config names for this cluster.
  namespaces: []
  # Listing pods puts versions, restarts and rollouts in the evidence. It also shows their specs, literal env included.
  pods: true
  # For ${secret:NAME/KEY} in Journey resources. probe asks only for labelled Secrets, but RBAC cannot limit by label:
  # its account may then read every Secret in kubernetes.namespaces, or in the whole cluster if there is no list.
  secrets: false
  # Where the Gateways of HTTPRoutes are, if not in kubernetes.namespaces.
  gatewayNamespaces: []
  # Lets those with the roles edit or admin manage Journey resources, and those with view read them.
  aggregate: true

# The database. Use block storage: SQLite does not work over NFS. Kubernetes lets neither key change after the install.
# A hub with fleet.listen keeps up to 1Gi of streams there too, and needs at least 2Gi.
persistence:
  size: 5Gi
  storageClass: ""

# An agent has none.
statusPage:
  enabled: true
  # The one pod that serves it. The default is the first, or all of a fleet's hubs.
  pod: ""
  serviceType: ClusterIP
  serviceAnnotations: {}

# For the status page only.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecretName: ""
  annotations: {}

# Needs the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
  # Required with tls.adminSecretName, such as {serverName: probe.example.com}.
  tlsConfig: {}

# The default is 15 s more than the longest timeout of a journey with a dry run, and at least 25 s.
# An agent gets 5 s more, and a hub with a location 20 s more.
terminationGracePeriodSeconds:

# No limits: a throttled probe measures its own slowness, and a killed one measures nothing.
# If you must set a memory limit, allow 512Mi for journeys that read large pages; answers take at most half of it.
resources:
  requests: {cpu: 50m, memory: 96Mi}

# Set a key to null where the platform assigns it.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # For ping steps, unless the container runtime allows them already:
  # sysctls: [{name: net.ipv4.ping_group_range, value: "65532 65532"}]

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
# The default prefers a node for each pod.
affinity: {}
