status_page: {title: Demo Shop}
# All of the demo is on one machine, so a header tells the shop which region a request is from.
defaults: {base_url: "${SHOP}", every: 1s, timeout: 3s, tls: {ca: "${CA}"}, headers: {X-Region: "${REGION}"}}

services:
  - name: checkout
    public: {name: Checkout, description: Paying for an order}
    slo: {target: 99.9%}
    readiness:
      http: {urls: ["${READINESS_0}", "${READINESS_1}", "${READINESS_2}"], every: 500ms}
    signals:
      - {preset: spring-boot, urls: ["${METRICS_0}", "${METRICS_1}", "${METRICS_2}"], every: 500ms}
    pods:
      scheme: http
      list:
        - {name: "${NAME_0}", address: "${ADDRESS_0}", readiness_url: "${READINESS_0}", version: "${VERSION_0}", node: "${NODE_0}"}
        - {name: "${NAME_1}", address: "${ADDRESS_1}", readiness_url: "${READINESS_1}", version: "${VERSION_1}", node: "${NODE_1}"}
        - {name: "${NAME_2}", address: "${ADDRESS_2}", readiness_url: "${READINESS_2}", version: "${VERSION_2}", node: "${NODE_2}"}
  - name: pricing
    public: {name: Prices, description: Looking up what things cost}
    readiness:
      http: {urls: ["${PRICING_READINESS}"], every: 500ms}

journeys:
  - name: price-lookup
    service: pricing
    steps:
      - name: price
        url: /price?sku=A1
        expect: ["json.price > 0"]

  - name: dry-run-checkout
    service: checkout
    steps:
      - name: checkout
        method: POST
        url: /checkout
        json: {sku: A1, quantity: 1}
        dry_run:
          header: {X-Dry-Run: "true"}
          proof: json.dry_run == true
        expect: ["json.total > 0"]
