{{/* What browser.enabled changes. After helm upgrade --reuse-values, there may be no value named browser at all. */}}

{{- define "probe.image" -}}
{{- $version := .Values.image -}}
{{- if (.Values.browser).enabled -}}
  {{- $version = .Values.browser -}}
  {{- if not (or $version.tag $version.digest) -}}{{- $version = dict "tag" (printf "%s-browser" .Values.image.tag) -}}{{- end -}}
{{- end -}}
{{ .Values.image.repository }}{{ with $version.tag }}:{{ . }}{{ end }}{{ with $version.digest }}@{{ . }}{{ end }}
{{- end -}}

{{/* The container's resources, as JSON. */}}
{{- define "probe.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) -}}
{{- if and (.Values.browser).enabled .Values.browser.requests -}}
  {{- $resources = mergeOverwrite $resources (dict "requests" .Values.browser.requests) -}}
{{- end -}}
{{- toJson $resources -}}
{{- end -}}

{{/* Not empty if the config is seen to have a browser step. */}}
{{- define "probe.browses" -}}
{{- $config := include "probe.config" . | fromJson -}}
{{- range concat $config.journeys $config.shared_steps -}}
  {{- range include "probe.mappings" .steps | fromJsonArray -}}{{- if .browser -}}yes{{- end -}}{{- end -}}
{{- end -}}
{{- end -}}

{{/* Not empty if the sandbox is on under the runtime's own seccomp profile, which usually forbids it. */}}
{{- define "probe.sandboxInDoubt" -}}
{{- $isOn := true -}}
{{- range include "probe.mappings" (include "probe.config" . | fromJson).browser | fromJsonArray -}}
  {{- $isOn = not (has (toString .sandbox) (list "false" "off" "no")) -}}
{{- end -}}
{{- $profile := ((.Values.podSecurityContext).seccompProfile).type | default "RuntimeDefault" -}}
{{- if and (.Values.browser).enabled $isOn (eq $profile "RuntimeDefault") -}}yes{{- end -}}
{{- end -}}
