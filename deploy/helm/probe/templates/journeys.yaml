{{- /* Not in crds/, which Helm would install for everyone, and never upgrade. */ -}}
{{- $cluster := include "probe.cluster" . | fromJson -}}
{{- if and $cluster.journeys $cluster.isHere }}
{{- if dig "install" true (.Values.crd | default dict) }}
{{- /* A definition that somebody else has installed is left to them. */}}
{{- $present := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "journeys.probe.monitoring" }}
{{- $notes := dig "metadata" "annotations" dict $present }}
{{- $owner := printf "%s/%s" (get $notes "meta.helm.sh/release-namespace") (get $notes "meta.helm.sh/release-name") }}
{{- if or (not $present) (eq $owner (printf "%s/%s" .Release.Namespace .Release.Name)) }}
{{ .Files.Get "files/journeys.yaml" }}
{{- end }}
{{- end }}
{{- if and .Values.rbac.create (dig "aggregate" true .Values.rbac) }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "get, list, watch, create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:%s:%s" $.Release.Namespace (include "probe.name" $) $role | quote }}
  labels:
    {{- include "probe.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - {apiGroups: [probe.monitoring], resources: [journeys], verbs: [{{ $verbs }}]}
{{- end }}
{{- end }}
{{- end }}
