{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "probe.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "probe.labels" . | fromYaml) (.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "probe.selector" . | nindent 6 }}
      app.kubernetes.io/component: admin
  endpoints:
    - port: admin
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.tls.adminSecretName }}
      scheme: https
      tlsConfig: {{- toYaml .Values.serviceMonitor.tlsConfig | nindent 8 }}
      {{- end }}
      # The operator's own service label would push probe's aside.
      honorLabels: true
      relabelings:
        - {action: labeldrop, regex: service}
        # A pod keeps its name and its database, but not its address.
        - {action: replace, sourceLabels: [namespace, pod], separator: /, targetLabel: instance}
{{- end }}
