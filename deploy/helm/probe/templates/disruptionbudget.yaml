{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "probe.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "probe.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "probe.selector" . | nindent 6 }}
{{- end }}
