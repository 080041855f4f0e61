{{- $name := include "probe.tokenSecret" . -}}
{{- if and $name (not .Values.adminToken.secretName) }}
{{- /* An upgrade keeps the token. helm template cannot look it up, and makes another each time. */}}
{{- $present := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "probe.labels" . | nindent 4 }}
data:
  {{ quote .Values.adminToken.key }}: {{ dig "data" .Values.adminToken.key (randAlphaNum 40 | b64enc) $present | quote }}
{{- end }}
