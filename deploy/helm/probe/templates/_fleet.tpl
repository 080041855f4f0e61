{{/* The release's part in a fleet. After helm upgrade --reuse-values, the values that this reads may be absent. */}}

{{/* The config's fleet key as the chart writes it, as JSON. It is empty if the values leave it alone. */}}
{{- define "probe.fleetValues" -}}
{{- $key := deepCopy (.Values.fleet | default dict) -}}
{{- if and $key .Values.tls.fleetSecretName -}}
  {{- $identity := dict "cert" "${file:/run/probe/fleet-tls/tls.crt}" "key" "${file:/run/probe/fleet-tls/tls.key}" -}}
  {{- $_ := set $key "tls" (merge $identity ($key.tls | default dict)) -}}
{{- end -}}
{{- toJson $key -}}
{{- end -}}

{{/*
What the fleet key asks for, from the values or from config, as JSON. key is that key, and is empty without a fleet.
onlyJudges marks a hub without a location, which runs no journey. port is that of listen, or 0 if the chart cannot read one.
*/}}
{{- define "probe.fleet" -}}
{{- $config := include "probe.config" . | fromJson -}}
{{- $key := include "probe.fleetValues" . | fromJson -}}
{{- range include "probe.mappings" $config.fleet | fromJsonArray -}}{{- $key = . -}}{{- end -}}
{{- $role := $key.role | default "" | toString -}}
{{- $f := dict "key" $key "isHub" (eq $role "hub") "isAgent" (eq $role "agent") -}}
{{- $_ := set $f "location" (.Values.location | default $config.location | default "" | toString) -}}
{{- $_ := set $f "onlyJudges" (and $f.isHub (not $f.location)) -}}
{{- $_ := set $f "port" (toString $key.listen | regexFind ":[0-9]+$" | trimPrefix ":" | atoi) -}}
{{- toJson $f -}}
{{- end -}}

{{/* Not empty if the pods serve a status page. In a fleet, that is for the hub to do. */}}
{{- define "probe.servesStatus" -}}
{{- if and .Values.statusPage.enabled (not (include "probe.fleet" . | fromJson).isAgent) -}}yes{{- end -}}
{{- end -}}

{{/* Not empty if one pod alone serves the status page. Hubs share theirs. */}}
{{- define "probe.pinsStatus" -}}
{{- if or .Values.statusPage.pod (not (include "probe.fleet" . | fromJson).isHub) -}}yes{{- end -}}
{{- end -}}

{{/* The settings that probe refuses to reload, as JSON. */}}
{{- define "probe.fixedSettings" -}}
{{- $fixed := list (include "probe.config" . | fromJson).storage .Values.statusPage.enabled -}}
{{- $fleet := include "probe.fleet" . | fromJson -}}
{{- with $fleet.key -}}
  {{- $fixed = concat $fixed (list $fleet.location (omit . "quorum" "locations" "tls") (hasKey . "tls")) -}}
{{- end -}}
{{- toJson $fixed -}}
{{- end -}}
