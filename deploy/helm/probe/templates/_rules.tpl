{{/* What probe's account may do, as JSON: for each namespace, or for "*", a list of rules in YAML. */}}
{{- define "probe.rules" -}}
{{- $cluster := include "probe.cluster" . | fromJson -}}
{{- $readiness := list "{apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}" -}}
{{- if .Values.rbac.pods -}}
  {{- $readiness = append $readiness `{apiGroups: [""], resources: [pods], verbs: [list]}` -}}
{{- end -}}

{{- /* Journey resources need the routes too, since they may reach the hosts of their namespace. */ -}}
{{- $gateways := "{apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: [list, watch]}" -}}
{{- $tenant := concat $readiness (list
  "{apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}"
  "{apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [list, watch]}"
  $gateways
  `{apiGroups: [""], resources: [events], verbs: [create]}`) -}}
{{- if $cluster.journeys -}}
  {{- $tenant = append $tenant "{apiGroups: [probe.monitoring], resources: [journeys], verbs: [list, watch]}" -}}
  {{- $tenant = append $tenant "{apiGroups: [probe.monitoring], resources: [journeys/status], verbs: [patch]}" -}}
{{- end -}}
{{- if .Values.rbac.secrets -}}
  {{- $tenant = append $tenant `{apiGroups: [""], resources: [secrets], verbs: [list, watch]}` -}}
{{- end -}}

{{- $rules := dict -}}
{{- if not (has "*" $cluster.namespaces) -}}
  {{- range include "probe.namespaces" . | fromJsonArray -}}{{- $_ := set $rules . $readiness -}}{{- end -}}
  {{- if $cluster.isHere -}}
    {{- range .Values.rbac.gatewayNamespaces | default list | uniq -}}
      {{- $_ := set $rules . (append (get $rules . | default list) $gateways) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $cluster.namespaces -}}{{- $_ := set $rules . $tenant -}}{{- end -}}
{{- toJson $rules -}}
{{- end -}}
