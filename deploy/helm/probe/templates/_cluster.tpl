{{/* Journeys from the cluster. After helm upgrade --reuse-values, the values that this reads may be absent. */}}

{{/* The config's kubernetes key as the chart writes it, as JSON. It is empty if the values leave it alone. */}}
{{- define "probe.clusterValues" -}}
{{- $key := dict -}}
{{- range $name, $value := .Values.kubernetes -}}
  {{- /* YAML reads route_hosts: off as false. */ -}}
  {{- if and (eq $name "route_hosts") (kindIs "bool" $value) (not $value) -}}{{- $value = "off" -}}{{- end -}}
  {{- if or $value (eq $name "route_hosts") -}}{{- $_ := set $key $name $value -}}{{- end -}}
{{- end -}}
{{- if and $key.journeys .Values.rbac.secrets -}}{{- $_ := set $key "secret_cache" "/run/probe/secret-cache" -}}{{- end -}}
{{- toJson $key -}}
{{- end -}}

{{/* Not empty for what probe's config reads as true. */}}
{{- define "probe.isTrue" -}}
{{- if contains "${" (toString .) -}}
  {{- fail (printf "kubernetes has %s, which the chart cannot read; write true or false" .) -}}
{{- else if has (toString . | lower) (list "true" "yes" "on") -}}yes{{- end -}}
{{- end -}}

{{/*
What the kubernetes key asks for, from the values or from config, as JSON. namespaces is ["*"] for all, and empty unless they
are in this cluster, and this release reads them. slowest has journeys like the slowest that resources may have, for the grace period.
*/}}
{{- define "probe.cluster" -}}
{{- $key := include "probe.clusterValues" . | fromJson -}}
{{- range include "probe.mappings" (include "probe.config" . | fromJson).kubernetes | fromJsonArray -}}{{- $key = . -}}{{- end -}}
{{- $c := dict "namespaces" list "slowest" list "secretCache" ($key.secret_cache | default "" | toString) -}}
{{- range $name := list "journeys" "discover" -}}
  {{- $_ := set $c $name (not (empty (include "probe.isTrue" (get $key $name)))) -}}
{{- end -}}
{{- $_ := set $c "isOn" (or $c.journeys $c.discover) -}}
{{- $_ := set $c "isHere" (and $c.isOn (not $key.kubeconfig) (not $key.context) (not (include "probe.fleet" . | fromJson).onlyJudges)) -}}
{{- if $c.isHere -}}
  {{- $listed := $key.namespaces | default "*" -}}
  {{- $_ := set $c "namespaces" (ternary $listed (list $listed) (kindIs "slice" $listed) | toStrings | uniq | sortAlpha) -}}
  {{- if and .Values.rbac.create (contains "${" (join " " $c.namespaces)) -}}
    {{- fail "kubernetes.namespaces has a ${…}, which the chart cannot read; write the names" -}}
  {{- end -}}
{{- end -}}
{{- if $c.journeys -}}
  {{- range prepend (include "probe.mappings" $key.tenants | fromJsonArray) $key -}}
    {{- $timeout := (.limits).timeout | default ($key.limits).timeout | default "30s" -}}
    {{- $_ := set $c "slowest" (append $c.slowest (dict "name" "resources" "cleanup" true "timeout" $timeout)) -}}
    {{- if include "probe.isTrue" ((.limits).browsers | default false) -}}{{- $_ := set $c "browsers" true -}}{{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $c -}}
{{- end -}}

{{/* The Secret with the admin token, or nothing. */}}
{{- define "probe.tokenSecret" -}}
{{- $getsOne := or (include "probe.cluster" . | fromJson).isOn (include "probe.fleet" . | fromJson).key -}}
{{- if .Values.adminToken.secretName -}}
{{ .Values.adminToken.secretName }}
{{- else if and $getsOne (not .Values.tokens) (not .Values.oidc) -}}
{{ include "probe.name" . }}-admin-token
{{- end -}}
{{- end -}}
