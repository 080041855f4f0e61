{{- define "probe.pod" -}}
{{- $v := .Values -}}
{{- $scheme := ternary "HTTPS" "HTTP" (not (empty $v.tls.adminSecretName)) -}}
{{- $cluster := include "probe.cluster" . | fromJson -}}
{{- $fleet := include "probe.fleet" . | fromJson -}}
{{- $certificates := dict -}}
{{- with $v.tls.adminSecretName }}{{ $_ := set $certificates "admin-tls" . }}{{ end -}}
{{- with $v.tls.publicSecretName }}{{ $_ := set $certificates "public-tls" . }}{{ end -}}
{{- with $v.tls.fleetSecretName }}{{ $_ := set $certificates "fleet-tls" . }}{{ end -}}
{{- $readsCluster := or (not $v.rbac.create) $cluster.isHere (not (empty (include "probe.namespaces" . | fromJsonArray))) -}}
serviceAccountName: {{ include "probe.serviceAccount" . | quote }}
automountServiceAccountToken: {{ and $readsCluster (not $fleet.onlyJudges) }}
# A Service named probe would otherwise fill the environment with PROBE_ variables.
enableServiceLinks: false
terminationGracePeriodSeconds: {{ include "probe.grace" . }}
securityContext:
  {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") "fsGroupChangePolicy" "OnRootMismatch" }}
  {{- mergeOverwrite $restricted ($v.podSecurityContext | default dict) | toYaml | nindent 2 }}
{{- with $v.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
containers:
  - name: probe
    image: {{ include "probe.image" . | quote }}
    imagePullPolicy: {{ $v.image.pullPolicy }}
    args:
      - run
      - --log-format={{ $v.log.format }}
      - --log-level={{ $v.log.level }}
      {{- if gt (int $v.shards) 1 }}
      - --shard=$(POD_NAME)/{{ int $v.shards }}
      {{- end }}
    env:
      - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: PROBE_CONFIG, value: /etc/probe}
      - {name: PROBE_STORAGE_PATH, value: /data/probe.db}
      {{- with $v.env }}{{ toYaml . | nindent 6 }}{{ end }}
    {{- with $v.envFrom }}
    envFrom: {{- toYaml . | nindent 6 }}
    {{- end }}
    ports:
      - {name: admin, containerPort: 9470}
      {{- if include "probe.servesStatus" . }}
      - {name: public, containerPort: 9471}
      {{- end }}
      {{- with $fleet.port }}
      - {name: fleet, containerPort: {{ int . }}}
      {{- end }}
    # The listeners open only after the database, whose migration may first copy gigabytes.
    startupProbe:
      httpGet: {path: /healthz, port: admin, scheme: {{ $scheme }}}
      periodSeconds: 2
      timeoutSeconds: 2
      failureThreshold: 300
    livenessProbe:
      httpGet: {path: /healthz, port: admin, scheme: {{ $scheme }}}
      periodSeconds: 10
      timeoutSeconds: 5
      failureThreshold: 3
    readinessProbe:
      httpGet: {path: /readyz, port: admin, scheme: {{ $scheme }}}
      periodSeconds: 5
      timeoutSeconds: 4
      failureThreshold: 2
    # A config that is refused at the start then shows in kubectl describe.
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    {{- with include "probe.resources" . | fromJson }}
    resources: {{- toYaml . | nindent 6 }}
    {{- end }}
    volumeMounts:
      - {name: data, mountPath: /data}
      - {name: tmp, mountPath: /tmp}
      - {name: config, mountPath: /etc/probe, readOnly: true}
      {{- if $cluster.secretCache }}
      - {name: secret-cache, mountPath: /run/probe/secret-cache}
      {{- end }}
      {{- if include "probe.tokenSecret" . }}
      - {name: admin-token, mountPath: /run/probe/admin-token, readOnly: true}
      {{- end }}
      {{- range $name, $_ := $certificates }}
      - {name: {{ $name }}, mountPath: /run/probe/{{ $name }}, readOnly: true}
      {{- end }}
      {{- range $i, $name := $v.secrets }}
      - {name: secret-{{ $i }}, mountPath: /secrets/{{ $name }}, readOnly: true}
      {{- end }}
volumes:
  {{- /* A browser keeps its profile and its shared memory here too, so the size of /dev/shm does not matter. */}}
  - {name: tmp, emptyDir: {}}
  - name: config
    projected:
      sources:
        - configMap:
            name: {{ include "probe.name" . }}
        {{- with $v.existingConfigMap }}
        - configMap:
            name: {{ quote . }}
        {{- end }}
  {{- if $cluster.secretCache }}
  {{- /* It outlasts a restart of the container, and is on no disk. */}}
  - {name: secret-cache, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
  {{- end }}
  {{- with include "probe.tokenSecret" . }}
  - name: admin-token
    secret:
      secretName: {{ quote . }}
      items: [{key: {{ quote $v.adminToken.key }}, path: token}]
  {{- end }}
  {{- range $name, $secret := $certificates }}
  - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}}}
  {{- end }}
  {{- range $i, $name := $v.secrets }}
  - {name: secret-{{ $i }}, secret: {secretName: {{ quote $name }}}}
  {{- end }}
affinity:
  {{- if $v.affinity }}
  {{- toYaml $v.affinity | nindent 2 }}
  {{- else }}
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {{- include "probe.selector" . | nindent 14 }}
  {{- end }}
{{- range $key := list "priorityClassName" "nodeSelector" "tolerations" "topologySpreadConstraints" }}
{{- with get $v $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end -}}
