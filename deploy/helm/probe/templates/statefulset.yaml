{{- include "probe.check" . }}
{{- range $number, $set := splitList " " (include "probe.sets" .) }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $set }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "probe.labels" $ | nindent 4 }}
spec:
  serviceName: {{ include "probe.name" $ }}
  replicas: {{ include "probe.setSize" $ }}
  # A pod that cannot start must not keep the others from starting.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      {{- include "probe.selector" $ | nindent 6 }}
      probe/set: {{ quote $number }}
  template:
    metadata:
      labels:
        {{- include "probe.selector" $ | nindent 8 }}
        probe/set: {{ quote $number }}
        {{- with $.Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # probe reloads the rest of its config, but refuses a change to these.
        checksum/restart: {{ include "probe.fixedSettings" $ | sha256sum | quote }}
        {{- with $.Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec: {{- include "probe.pod" $ | nindent 6 }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $.Values.persistence.size }}}
{{- end }}
