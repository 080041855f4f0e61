{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "probe.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "probe.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
{{- if .Values.rbac.create }}
{{- /* Releases of one name, in different namespaces, may watch the same one. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "probe.name" .) | quote }}
{{- range $namespace, $rules := include "probe.rules" . | fromJson }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "*") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ quote $namespace }}
  {{- end }}
  labels: {{- include "probe.labels" $ | nindent 4 }}
rules:
  {{- range $rules }}
  - {{ . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ quote $namespace }}
  {{- end }}
  labels: {{- include "probe.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "probe.serviceAccount" $ | quote }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
