# Copy this to probe.yaml, point it at your own services, then run: probe validate && probe check
# Only journeys is required. docs/config.md and docs/steps.md list every key.

listen:
  admin: 127.0.0.1:9470            # dashboard, API and metrics
  public: 127.0.0.1:9471           # the status page, and nothing else
  # Beyond loopback, admin needs one of these. See docs/people.md.
  # admin_token: "${PROBE_ADMIN_TOKEN}"
  # tokens: [{name: ci, token: "${CI_TOKEN}", role: automation}]
  # oidc: {issuer: "https://id.example.com", client_id: probe, client_secret: "${OIDC_SECRET}", roles: {admin: [sre]}}
storage:
  path: probe.db                   # a relative path starts at this file

defaults:                          # for every journey; in a folder, file_defaults is for those of one file
  base_url: https://shop.example.com
  every: 10s
  timeout: 6s                      # a little over the ingress's deadline, so that probe sees its 504

services:
  - name: checkout
    public: {name: Checkout}       # puts it on the status page
    runbook: https://wiki.example.com/runbooks/checkout
    depends_on: [pricing]          # when both fail, there is one page
    slo: {target: 99.9%, window: 30d}
    readiness:
      kubernetes: {namespace: shop, service: checkout}
      min_ready: 50%               # or a count
    signals:                       # quoted in the alert as evidence
      - {preset: spring-boot, port: 9091}
    pods: {scheme: http}           # the ingress ends TLS; probe asks each pod when an incident opens
    deadline: 5s                   # the ingress's, for probe audit
  - name: pricing
    readiness:
      http:
        urls:                      # one for each pod
          - http://pricing-0.example.com:9091/actuator/health/readiness
          - http://pricing-1.example.com:9091/actuator/health/readiness

journeys:
  - name: price-lookup
    service: pricing
    steps:
      - url: /price?sku=A1
        expect: ["json.price > 0"]

  - name: dry-run-checkout
    service: checkout
    slow: 3s                       # passes, but too slowly
    steps:
      - name: login
        method: POST
        url: /login
        json: {user: probe, password: "${SHOP_PASSWORD:-change-me}"}
        read_only: opens a session and writes no business data
        capture: {token: json.token}
      - name: checkout
        method: POST
        url: /checkout
        headers: {Authorization: "Bearer {{ vars.token }}"}
        json: {sku: A1, quantity: 1}
        dry_run:                   # a request that could write needs both of these
          header: {X-Dry-Run: "true"}    # the marker that tells the server not to
          proof: json.dry_run == true    # if a 2xx lacks this, the journey stops and pages
          verify:                        # optional: finds a write that the answer did not admit
            url: /orders?customer=probe
            headers: {Authorization: "Bearer {{ vars.token }}"}
            expect: size(json.orders) == 0
        expect: ["json.total > 0"]

  - name: invoice-search
    service: checkout
    cron: "*/5 9-17 * * MON-FRI"
    timezone: Europe/Berlin
    steps:
      - url: /invoices?customer=probe
        expect: ["size(json.invoices) > 0"]

notifiers:
  - name: oncall
    slack:                         # or just webhook_url: "${SLACK_WEBHOOK_URL}"
      token: "${SLACK_BOT_TOKEN:-xoxb-change-me}"   # without the :-default, an unset variable is an error
      channel: "#oncall"

routes:                            # without routes, every notifier gets every alert
  - severities: [critical]
    notifiers: [oncall]
    mention: ["@here"]
    remind: 30m                    # until someone acknowledges

maintenance:
  - name: Weekly database maintenance
    services: [checkout]
    cron: "0 3 * * SUN"
    timezone: Europe/Berlin
    duration: 30m
