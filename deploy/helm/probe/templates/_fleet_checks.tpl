{{/* The mistakes in a fleet's values, as a JSON list. */}}
{{- define "probe.fleetProblems" -}}
{{- $v := .Values -}}
{{- $fleet := include "probe.fleet" . | fromJson -}}
{{- $key := $fleet.key -}}
{{- $problems := list -}}
{{- if and $v.fleet (include "probe.config" . | fromJson).fleet -}}
  {{- $problems = append $problems "fleet is set both in config and beside it; keep one" -}}
{{- end -}}
{{- if and $v.tls.fleetSecretName (not $v.fleet) -}}
  {{- $problems = append $problems "tls.fleetSecretName needs fleet beside config; put it there, or mount the Secret with secrets and write fleet.tls yourself" -}}
{{- else if and $v.tls.fleetSecretName (($v.fleet).tls).cert -}}
  {{- $problems = append $problems "tls.fleetSecretName and fleet.tls.cert both give a certificate; keep one" -}}
{{- end -}}
{{- if and (ne (($v.fleetService).type | default "ClusterIP") "ClusterIP") (not $key.listen) -}}
  {{- $problems = append $problems "fleetService has no effect; only a hub with fleet.listen has that Service" -}}
{{- end -}}

{{- if $fleet.isAgent -}}
  {{- $problems = concat $problems (include "probe.agentProblems" . | fromJsonArray) -}}
{{- else if $fleet.isHub -}}
  {{- $problems = concat $problems (include "probe.hubProblems" . | fromJsonArray) -}}
{{- else if $key -}}
  {{- $problems = append $problems "fleet.role must be agent or hub, written out, since the chart reads it" -}}
{{- end -}}

{{- if and $key (not (or $key.token $key.creds $key.agents)) -}}
  {{- $problems = append $problems "fleet has no credentials; set fleet.token to ${file:/secrets/NAME/KEY}" -}}
{{- end -}}
{{- $secrets := dict "fleet.token" $key.token -}}
{{- range include "probe.mappings" $key.tls | fromJsonArray -}}{{- $_ := set $secrets "fleet.tls.key" .key -}}{{- end -}}
{{- range include "probe.mappings" $key.agents | fromJsonArray -}}
  {{- range $location, $token := . -}}{{- $_ := set $secrets (printf "fleet.agents.%s" $location) $token -}}{{- end -}}
{{- end -}}
{{- range $name, $secret := $secrets -}}
  {{- if and $secret (not (hasPrefix "${" (toString $secret))) -}}
    {{- $problems = append $problems (printf "%s would be readable in a ConfigMap; write it as ${file:/secrets/NAME/KEY}" $name) -}}
  {{- end -}}
{{- end -}}
{{- toJson $problems -}}
{{- end -}}

{{- define "probe.agentProblems" -}}
{{- $fleet := include "probe.fleet" . | fromJson -}}
{{- $problems := list -}}
{{- if not $fleet.location -}}
  {{- $problems = append $problems "an agent needs a location; set one, such as location: eu-west" -}}
{{- end -}}
{{- if or $fleet.key.listen (not $fleet.key.url) -}}
  {{- $problems = append $problems "an agent dials out; give it fleet.url, such as nats://hub.example.com:4222, and no fleet.listen" -}}
{{- end -}}
{{- if gt (int .Values.replicas) 1 -}}
  {{- $problems = append $problems "a location has one vote, so replicas of an agent add only load; install another location, or use shards" -}}
{{- end -}}
{{- if or .Values.ingress.enabled .Values.statusPage.pod -}}
  {{- $problems = append $problems "an agent serves no status page; move ingress and statusPage to the hub's release" -}}
{{- end -}}
{{- toJson $problems -}}
{{- end -}}

{{- define "probe.hubProblems" -}}
{{- $v := .Values -}}
{{- $fleet := include "probe.fleet" . | fromJson -}}
{{- $problems := list -}}
{{- if eq (empty $fleet.key.listen) (empty $fleet.key.url) -}}
  {{- $problems = append $problems `a hub needs either fleet.listen, such as ":4222", or the fleet.url of a NATS cluster` -}}
{{- end -}}
{{- if gt (int $v.shards) 1 -}}
  {{- $problems = append $problems "a hub judges every service, so it cannot have shards; give them to its agents" -}}
{{- end -}}
{{- if and (gt (int $v.replicas) 1) $fleet.key.listen -}}
  {{- $problems = append $problems "hubs with fleet.listen would each have a fleet of their own; keep one replica, or give them the fleet.url of a NATS cluster" -}}
{{- else if and (gt (int $v.replicas) 1) $fleet.location -}}
  {{- $problems = append $problems "each of these hubs would run the agent of one location; remove location, and install that agent as a release of its own" -}}
{{- end -}}
{{- with $fleet.key.listen -}}
  {{- $port := int $fleet.port -}}
  {{- if not (regexMatch `^(0\.0\.0\.0|\[::\])?:[0-9]+$` (toString .)) -}}
    {{- $problems = append $problems (printf `fleet.listen is %v, to which no Service can lead; write a port alone, such as ":4222"` .) -}}
  {{- else if or (lt $port 1024) (gt $port 65535) (has $port (list 9470 9471)) -}}
    {{- $problems = append $problems (printf "fleet.listen cannot have the port %d; use one from 1024 up, other than 9470 and 9471" $port) -}}
  {{- end -}}
  {{- if not $fleet.key.tls -}}
    {{- $problems = append $problems "fleet.listen needs TLS; name a Secret of type kubernetes.io/tls in tls.fleetSecretName" -}}
  {{- end -}}
  {{- $units := dict "M" 1e6 "Mi" 1048576 "G" 1e9 "Gi" 1073741824 "T" 1e12 "Ti" 1099511627776 -}}
  {{- $size := $v.persistence.size -}}
  {{- if lt (mulf (regexFind "^[0-9.]+" $size) (get $units (regexFind "[MGT]i?$" $size))) (mulf 2 $units.Gi) -}}
    {{- $problems = append $problems (printf "persistence.size is %s, but the fleet's streams can take 1Gi beside the database; make it 2Gi or more" $size) -}}
  {{- end -}}
{{- end -}}
{{- toJson $problems -}}
{{- end -}}
