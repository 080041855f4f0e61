# Headless, because each pod has its own incidents, silences and quarantines: ask one by its name.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "probe.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "probe.labels" . | nindent 4 }}
    app.kubernetes.io/component: admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "probe.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: 9470, targetPort: admin}
{{- if include "probe.servesStatus" . }}
---
{{- if include "probe.pinsStatus" . }}
# One pod only: each has its own history and posts, and visitors must not see them alternate.
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "probe.name" . }}-status
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "probe.labels" . | nindent 4 }}
    app.kubernetes.io/component: status-page
  {{- with .Values.statusPage.serviceAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.statusPage.serviceType }}
  selector:
    {{- include "probe.selector" . | nindent 4 }}
    {{- if include "probe.pinsStatus" . }}
    statefulset.kubernetes.io/pod-name: {{ include "probe.statusPod" . }}
    {{- end }}
  ports:
    - name: public
      targetPort: public
      {{- if .Values.tls.publicSecretName }}
      port: 443
      appProtocol: https
      {{- else }}
      port: 80
      appProtocol: http
      {{- end }}
{{- end }}
