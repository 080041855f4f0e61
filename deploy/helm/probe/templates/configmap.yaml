apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "probe.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "probe.labels" . | nindent 4 }}
data:
  probe-chart.yaml: |
    {{- with .Values.location }}
    location: {{ quote . }}
    {{- end }}
    {{- with include "probe.clusterValues" . | fromJson }}
    kubernetes: {{ toJson . }}
    {{- end }}
    {{- with include "probe.fleetValues" . | fromJson }}
    fleet: {{ toJson . }}
    {{- end }}
    listen:
      admin: ":9470"
      public: {{ ternary "off" ":9471" (empty (include "probe.servesStatus" .)) | quote }}
      {{- if include "probe.tokenSecret" . }}
      admin_token: "${file:/run/probe/admin-token/token}"
      {{- end }}
      {{- range $key, $value := dict "tokens" .Values.tokens "oidc" .Values.oidc "sign_in_lifetime" .Values.signInLifetime }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- with .Values.adminURL }}
      admin_url: {{ quote . }}
      {{- end }}
      {{- range $listener := list "admin" "public" }}
      {{- if get $.Values.tls (printf "%sSecretName" $listener) }}
      {{ $listener }}_tls:
        cert: "${file:/run/probe/{{ $listener }}-tls/tls.crt}"
        key: "${file:/run/probe/{{ $listener }}-tls/tls.key}"
      {{- end }}
      {{- end }}
  {{- with .Values.config }}
  {{- /* As JSON, text keeps every byte, and so the line and column of every error. */}}
  probe-values.yaml: {{ ternary . (toYaml .) (kindIs "string" .) | toJson }}
  {{- end }}
