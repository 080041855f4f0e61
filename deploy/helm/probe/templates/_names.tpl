{{/* A StatefulSet's name must leave room for the suffixes of a replica and of a revision. */}}
{{- define "probe.name" -}}
{{- $name := ternary .Release.Name (printf "%s-probe" .Release.Name) (contains "probe" .Release.Name) | replace "." "-" -}}
{{- if gt (len $name) 45 -}}
{{- printf "%s-%s" (trunc 38 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end -}}

{{- define "probe.selector" -}}
app.kubernetes.io/name: probe
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "probe.labels" -}}
{{ include "probe.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "probe.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "probe.name" .) }}
{{- end -}}

{{/*
The StatefulSets' names, and the size of each. Without shards, replicas share one, which updates them in turn. With
shards, a pod's ordinal is its shard, so each replica is a StatefulSet.
*/}}
{{- define "probe.sets" -}}
{{- include "probe.name" . -}}
{{- if gt (int .Values.shards) 1 -}}
{{- range untilStep 1 (int .Values.replicas) 1 }} {{ include "probe.name" $ }}-r{{ . }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "probe.setSize" -}}
{{ ternary .Values.shards .Values.replicas (gt (int .Values.shards) 1) | int }}
{{- end -}}

{{- define "probe.pods" -}}
{{- $pods := list -}}
{{- range $set := splitList " " (include "probe.sets" .) -}}
{{- range until (int (include "probe.setSize" $)) -}}
{{- $pods = append $pods (printf "%s-%d" $set .) -}}
{{- end -}}
{{- end -}}
{{- join " " $pods -}}
{{- end -}}

{{- define "probe.statusPod" -}}
{{ .Values.statusPage.pod | default (printf "%s-0" (include "probe.name" .)) }}
{{- end -}}
