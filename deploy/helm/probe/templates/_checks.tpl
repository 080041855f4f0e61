{{/* The mistakes that values.schema.json cannot see or cannot word, all at once. */}}
{{- define "probe.check" -}}
{{- $v := .Values -}}
{{- $config := include "probe.config" . | fromJson -}}
{{- $pods := splitList " " (include "probe.pods" .) -}}
{{- $cluster := include "probe.cluster" . | fromJson -}}
{{- $fleet := include "probe.fleet" . | fromJson -}}
{{- $problems := include "probe.fleetProblems" . | fromJsonArray -}}
{{- if not $v.image.repository -}}
  {{- $problems = append $problems "image.repository is not set; build the Dockerfile, push it, and name it here" -}}
{{- else if regexMatch ":[^/]*$" $v.image.repository -}}
  {{- $problems = append $problems "image.repository has a tag; move that to image.tag" -}}
{{- else if and ($v.browser).enabled (or $v.browser.tag $v.browser.digest) -}}
{{- else if and ($v.browser).enabled $v.image.digest -}}
  {{- $problems = append $problems "browser.enabled needs another image than image.digest names; set browser.digest or browser.tag" -}}
{{- else if not (or $v.image.tag $v.image.digest) -}}
  {{- $problems = append $problems "image has no version; set image.tag or image.digest" -}}
{{- end -}}
{{- if and (include "probe.browses" .) (not ($v.browser).enabled) (not $fleet.onlyJudges) -}}
  {{- $problems = append $problems "config has a browser step, but the image has no browser; build the Dockerfile's target browser, and set browser.enabled" -}}
{{- end -}}
{{- if not (or (include "probe.tokenSecret" .) $v.tokens $v.oidc) -}}
  {{- $problems = append $problems (printf "adminToken.secretName is not set; name a Secret whose key %s holds the token for the dashboard and the API, or set tokens or oidc" $v.adminToken.key) -}}
{{- end -}}
{{- range $v.tokens -}}
  {{- if not (hasPrefix "${" .token) -}}
    {{- $problems = append $problems (printf "the token of %s would be readable in a ConfigMap; write it as ${file:/secrets/NAME/KEY}" .name) -}}
  {{- end -}}
{{- end -}}
{{- with $v.oidc -}}
  {{- if not (and .issuer .client_id .roles) -}}
    {{- $problems = append $problems "oidc needs issuer, client_id and roles; see docs/people.md" -}}
  {{- end -}}
  {{- if and .client_secret (not (hasPrefix "${" .client_secret)) -}}
    {{- $problems = append $problems "oidc.client_secret would be readable in a ConfigMap; write it as ${file:/secrets/NAME/KEY}" -}}
  {{- end -}}
{{- end -}}
{{- if not (or $config.journeys $v.existingConfigMap $cluster.isOn $fleet.isHub) -}}
  {{- $problems = append $problems "there are no journeys; give --set-file config=probe.yaml, config.journeys or existingConfigMap, or set kubernetes.discover or kubernetes.journeys" -}}
{{- end -}}
{{- if and $config.kubernetes (include "probe.clusterValues" . | fromJson) -}}
  {{- $problems = append $problems "kubernetes is set both in config and beside it; keep one" -}}
{{- else if and (not $cluster.isOn) (include "probe.clusterValues" . | fromJson) -}}
  {{- $problems = append $problems "kubernetes has no effect; set kubernetes.journeys or kubernetes.discover" -}}
{{- end -}}
{{- if and $v.rbac.secrets (not $cluster.journeys) -}}
  {{- $problems = append $problems "rbac.secrets is only for Journey resources; set kubernetes.journeys, or remove it" -}}
{{- end -}}
{{- if and $cluster.secretCache (not (regexMatch "^/run/probe/secret-cache(/|$)" $cluster.secretCache)) -}}
  {{- $problems = append $problems "config has a kubernetes.secret_cache that is not in memory; make it /run/probe/secret-cache" -}}
{{- end -}}
{{- if and $cluster.browsers (not ($v.browser).enabled) (not $fleet.onlyJudges) -}}
  {{- $problems = append $problems "kubernetes allows browsers, but the image has none; build the Dockerfile's target browser, and set browser.enabled" -}}
{{- end -}}
{{- if eq $v.existingConfigMap (include "probe.name" .) -}}
  {{- $problems = append $problems (printf "existingConfigMap is %s, which is the name of the chart's own; rename it" $v.existingConfigMap) -}}
{{- end -}}
{{- if $config.listen -}}
  {{- $problems = append $problems "config has listen, which the chart writes; remove it, and use adminToken, tokens, oidc, adminURL, tls and statusPage" -}}
{{- end -}}
{{- range include "probe.mappings" $config.storage | fromJsonArray -}}
  {{- if .path -}}
    {{- $problems = append $problems "config has storage.path, but the database belongs on the volume; remove it" -}}
  {{- end -}}
{{- end -}}
{{- if and $config.location $v.location -}}
  {{- $problems = append $problems "location is set both in config and beside it; keep one" -}}
{{- end -}}
{{- range $v.env -}}
  {{- if has .name (list "POD_NAME" "PROBE_CONFIG" "PROBE_STORAGE_PATH" "PROBE_SHARD") -}}
    {{- $problems = append $problems (printf "env has %s, which the chart decides; remove it" .name) -}}
  {{- end -}}
{{- end -}}
{{- range keys $v.podLabels | sortAlpha -}}
  {{- if has . (list "app.kubernetes.io/name" "app.kubernetes.io/instance" "probe/set") -}}
    {{- $problems = append $problems (printf "podLabels has %s, by which the chart finds its pods; remove it" .) -}}
  {{- end -}}
{{- end -}}
{{- if not (or $v.serviceAccount.create $v.serviceAccount.name) -}}
  {{- $problems = append $problems "serviceAccount.create is false; name the account to use in serviceAccount.name" -}}
{{- end -}}
{{- if not (has (include "probe.statusPod" .) $pods) -}}
  {{- $problems = append $problems (printf "statusPage.pod is %s; choose one of %s" $v.statusPage.pod (join ", " $pods)) -}}
{{- end -}}
{{- if and $v.ingress.enabled (not $fleet.isAgent) -}}
  {{- if not $v.ingress.host -}}
    {{- $problems = append $problems "ingress.host is not set; give the status page's host name" -}}
  {{- end -}}
  {{- if not $v.statusPage.enabled -}}
    {{- $problems = append $problems "the Ingress serves only the status page, and statusPage.enabled is false; change one of them" -}}
  {{- else if and (gt (int $v.shards) 1) (not $v.statusPage.pod) -}}
    {{- $problems = append $problems "a shard's status page shows only its own services; choose one in statusPage.pod, or publish the page from a release without shards" -}}
  {{- end -}}
{{- end -}}
{{- if and $v.serviceMonitor.enabled $v.tls.adminSecretName (not $v.serviceMonitor.tlsConfig) -}}
  {{- $problems = append $problems "Prometheus scrapes pods by address, which no certificate names; set serviceMonitor.tlsConfig.serverName" -}}
{{- end -}}
{{- if $problems -}}
  {{- fail (printf "\n- %s" (join "\n- " $problems)) -}}
{{- end -}}
{{- end -}}
