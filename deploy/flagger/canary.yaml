# A Canary of Flagger whose webhooks have probe judge each release. Copy them to your own; docs/gate.md says how.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: checkout
  namespace: shop
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  service: {port: 80}
  analysis:
    interval: 1m
    threshold: 2
    maxWeight: 50
    stepWeight: 10
    # Whoever may read this Canary can read the token, so give it only the role automation.
    # Never use the gate as a hook of the type rollback: there, a pass rolls the release back.
    webhooks:
      - name: probe-before-traffic
        type: pre-rollout
        url: http://probe-0.probe.monitoring:9470/api/v1/gate/flagger
        # A little longer than the gate's own timeout, so that its reason arrives.
        timeout: 45s
        metadata: {token: YOUR_TOKEN, timeout: 40s}
      - name: probe-at-each-step
        type: rollout
        url: http://probe-0.probe.monitoring:9470/api/v1/gate/flagger
        timeout: 45s
        metadata: {token: YOUR_TOKEN, timeout: 40s}
      - name: probe-deploy-marker
        type: event
        url: http://probe-0.probe.monitoring:9470/api/v1/gate/flagger
        metadata: {token: YOUR_TOKEN}
