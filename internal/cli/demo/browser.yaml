---
# The browser opens only the demo's own page, so the demo can do without the sandbox, which many hosts forbid.
browser: {sandbox: off}

journeys:
  - name: storefront-files
    service: checkout
    steps:
      - {name: page, url: /, expect: body.contains("Demo Shop")}
      - {name: script, url: /app.js}

  - name: buy-in-browser
    service: checkout
    every: 2s
    timeout: 20s
    steps:
      - name: open
        browser: {url: /}
        expect: page.errors == []
      - name: pay
        browser:
          do:
            - see: Blue mug
            - click: {role: button, name: Pay now}
          requests:
            - {method: POST, url: /checkout, stop: true, expect: json.quantity == 1}
