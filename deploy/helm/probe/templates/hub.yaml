{{- $fleet := include "probe.fleet" . | fromJson -}}
{{- if $fleet.isHub }}
# Whichever hub is ready. A client keeps to one, so that it sees its own changes at once.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "probe.name" . }}-hub
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "probe.labels" . | nindent 4 }}
    app.kubernetes.io/component: hub
spec:
  sessionAffinity: ClientIP
  selector: {{- include "probe.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: 9470, targetPort: admin}
{{- end }}
{{- if $fleet.port }}
{{- $service := .Values.fleetService | default dict }}
---
# For agents alone, so that opening it to other clusters opens nothing else.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "probe.name" . }}-fleet
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "probe.labels" . | nindent 4 }}
    app.kubernetes.io/component: fleet
  {{- with $service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type | default "ClusterIP" }}
  {{- with $service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector: {{- include "probe.selector" . | nindent 4 }}
  ports:
    {{- /* A NATS server speaks first, so a mesh must not wait to guess the protocol. */}}
    - {name: fleet, port: {{ int $fleet.port }}, targetPort: fleet, appProtocol: tcp}
{{- end }}
