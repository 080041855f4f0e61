# Has probe judge a canary of Argo Rollouts. docs/gate.md says how to use it.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: probe-gate
spec:
  args:
    # The service's name in probe, and the Rollout's canaryService or previewService.
    - name: service
    - name: canary
    - name: probe-url
      value: http://probe-0.probe.monitoring:9470
    # A token with the role automation.
    - name: token
      valueFrom:
        secretKeyRef: {name: probe-gate, key: token}
  metrics:
    - name: journeys
      # With both conditions, the verdict unknown is Inconclusive, which pauses the rollout for a person.
      successCondition: result.verdict == "pass"
      failureCondition: result.verdict == "fail"
      provider:
        web:
          url: "{{ args.probe-url }}/api/v1/gate"
          method: POST
          # A little longer than the gate's own timeout, so that its reason arrives.
          timeoutSeconds: 70
          headers:
            - {key: Authorization, value: "Bearer {{ args.token }}"}
          jsonBody:
            service: "{{ args.service }}"
            canary: "{{ args.canary }}"
            runs: 3
            timeout: 1m
