{{/* What the chart reads from probe's config. probe itself judges the rest. */}}

{{/* The config as JSON, with its documents merged and its lists always lists. */}}
{{- define "probe.config" -}}
{{- $documents := list (.Values.config | default dict) -}}
{{- if kindIs "string" .Values.config -}}
  {{- $documents = list -}}
  {{- range regexSplit "(?m)^---" .Values.config -1 -}}
    {{- $document := fromYaml . | default dict -}}
    {{- with $document.Error -}}{{- fail (printf "config is not a YAML mapping (%s); see probe validate" .) -}}{{- end -}}
    {{- $documents = append $documents $document -}}
  {{- end -}}
{{- end -}}
{{- $config := dict "services" list "journeys" list "shared_steps" list -}}
{{- range $documents -}}
  {{- range $key, $value := . -}}
    {{- if has $key (list "services" "journeys" "shared_steps") -}}
      {{- $value = concat (get $config $key) (include "probe.mappings" $value | fromJsonArray) -}}
    {{- end -}}
    {{- $_ := set $config $key $value -}}
  {{- end -}}
{{- end -}}
{{- toJson $config -}}
{{- end -}}

{{/* The mappings of a list as JSON. In probe's config, one alone may stand for a list. */}}
{{- define "probe.mappings" -}}
{{- $mappings := list -}}
{{- range ternary . (list .) (kindIs "slice" .) -}}
  {{- if kindIs "map" . -}}{{- $mappings = append $mappings . -}}{{- end -}}
{{- end -}}
{{- toJson $mappings -}}
{{- end -}}

{{/* The namespaces of this cluster that probe watches, as JSON. */}}
{{- define "probe.namespaces" -}}
{{- if (include "probe.fleet" . | fromJson).onlyJudges -}}[]{{- else -}}{{- include "probe.namedNamespaces" . -}}{{- end -}}
{{- end -}}

{{- define "probe.namedNamespaces" -}}
{{- $namespaces := .Values.rbac.namespaces | default list -}}
{{- range $service := (include "probe.config" . | fromJson).services -}}
  {{- range include "probe.mappings" $service.readiness | fromJsonArray -}}
    {{- range include "probe.mappings" .kubernetes | fromJsonArray -}}
      {{- $namespace := .namespace | default $.Release.Namespace | toString -}}
      {{- if or .kubeconfig .context -}}
      {{- else if not (contains "${" $namespace) -}}
        {{- $namespaces = append $namespaces $namespace -}}
      {{- else if and $.Values.rbac.create (not $.Values.rbac.namespaces) -}}
        {{- fail (printf "service %v takes its namespace from %s, which the chart cannot read; list it in rbac.namespaces" $service.name $namespace) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $namespaces | uniq | sortAlpha | toJson -}}
{{- end -}}

{{/* Not empty if .steps may have a dry run. .shared names the shared steps that may. A variable could stand for anything. */}}
{{- define "probe.dryRuns" -}}
{{- $shared := .shared -}}
{{- if kindIs "string" .steps -}}yes{{- end -}}
{{- range include "probe.mappings" .steps | fromJsonArray -}}
  {{- $use := .use | default "" | toString -}}
  {{- if or .dry_run (has $use $shared) (and $shared (contains "${" $use)) -}}yes{{- end -}}
  {{- range include "probe.mappings" .browser | fromJsonArray -}}
    {{- include "probe.dryRuns" (dict "steps" .requests "shared" list) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/*
Runs in flight get 10 s, or their own timeout if a dry run was sent: to kill that one would lose its proof. A
cleanup gets its timeout on top. Then notifications get 5 s and the database 5 s, and 5 s are spare.
An agent gets 5 s more for its last report. A hub with a location first stops its own agent, and then itself in 15 s.
*/}}
{{- define "probe.grace" -}}
{{- $config := include "probe.config" . | fromJson -}}
{{- $given := .Values.terminationGracePeriodSeconds -}}
{{- $usual := "10s" -}}
{{- range include "probe.mappings" $config.defaults | fromJsonArray -}}{{- $usual = .timeout | default $usual -}}{{- end -}}
{{- range include "probe.mappings" $config.file_defaults | fromJsonArray -}}{{- $usual = .timeout | default $usual -}}{{- end -}}
{{- $longest := 10 -}}
{{- $shared := list -}}
{{- /* Shared steps can use others, ten levels deep. */ -}}
{{- range until 10 -}}
  {{- range $config.shared_steps -}}
    {{- if include "probe.dryRuns" (dict "steps" .steps "shared" $shared) -}}{{- $shared = append $shared (toString .name) | uniq -}}{{- end -}}
  {{- end -}}
{{- end -}}
{{- $fleet := include "probe.fleet" . | fromJson -}}
{{- $journeys := concat $config.journeys (include "probe.cluster" . | fromJson).slowest -}}
{{- range $journey := ternary list $journeys $fleet.onlyJudges -}}
  {{- if or $journey.cleanup (include "probe.dryRuns" (dict "steps" $journey.steps "shared" $shared)) -}}
    {{- $timeout := $journey.timeout | default $usual | toString -}}
    {{- if regexMatch "^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$" $timeout -}}
      {{- $seconds := toDate "2006-01-02Z07" "1970-01-01Z" | mustDateModify $timeout | mustDateModify "999ms" | unixEpoch | int -}}
      {{- if $journey.cleanup -}}{{- $seconds = add (max 10 $seconds) $seconds -}}{{- end -}}
      {{- $longest = max $seconds $longest -}}
    {{- else if not $given -}}
      {{- fail (printf "journey %v has a dry run or a cleanup, and the timeout %s, which the chart cannot read; set terminationGracePeriodSeconds to 15 s more, or to twice that with a cleanup" $journey.name $timeout) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $needed := add $longest 15 -}}
{{- if and $fleet.key $fleet.location -}}{{- $needed = add $needed (ternary 20 5 $fleet.isHub) -}}{{- end -}}
{{- if and (not (kindIs "invalid" $given)) (lt (int64 $given) $needed) -}}
  {{- fail (printf "terminationGracePeriodSeconds is %d, but probe may need %d to finish its runs and store them; raise it, or remove it" (int64 $given) $needed) -}}
{{- end -}}
{{- $given | default $needed | int64 -}}
{{- end -}}
