package importer

import "testing"

var gatusExamples = []example{
	makes(`
alerting: {slack: {webhook-url: "https://hooks.test/hunter2", default-alert: {failure-threshold: 5}}}
storage: {type: postgres, path: "postgres://me:hunter2@db/x"}
x: &usual {interval: 30s, conditions: ["[STATUS] == 200", "[RESPONSE_TIME] < 300", "[CERTIFICATE_EXPIRATION] > 36h",
    "[DOMAIN_EXPIRATION] > 720h", "[IP] == 10.0.0.1"]}
endpoints:
  - {<<: *usual, name: api, group: core, url: "https://shop.test/$$1", alerts: [{type: slack}], ui: {hide-url: true},
      client: {timeout: 3s, insecure: true, dns-resolver: "tcp://ns.test:53"}}
  - {name: old, enabled: false, url: "https://old.test/"}
  - {name: ping, url: "icmp://shop.test", alerts: [{type: slack}]}
  - {name: shell, url: "ssh://shop.test", ssh: {password: hunter2}}
  - {name: closed, url: "tcp://shop.test:23", conditions: ["[CONNECTED] == false"]}
`, "name: core/api\nservice: core\nevery: 30s\ntimeout: 3s\nalert:\nconsecutive: 5", "url: https://shop.test/$1", "status: 200",
		`duration < duration("300ms")`, "tls.days_left > 1.5",
		"LOST: this condition is not carried over: [DOMAIN_EXPIRATION] > 720h", "carried over: [IP]", "LOST: client.dns-resolver is not",
		"Note: ui is not", "storage is not", "slack:\nwebhook_url: ${SLACK_WEBHOOK_URL", "!routes",
		"old is left out", "host: shop.test", "no SSH step", "expects no connection", "!hunter2"),
	makes(`
endpoints:
  - {name: dns, url: 10.0.0.2, dns: {query-name: shop.test, query-type: MX},
      conditions: ["[BODY] == mail.shop.test.", "[DNS_RCODE] == NOERROR"]}
  - {name: gone, url: "10.0.0.2:5353", dns: {query-name: gone.test, query-type: A}, conditions: ["[DNS_RCODE] == NXDOMAIN"]}
  - {name: redis, url: "tcp://cache.test:6379", body: "AUTH hunter2\r\nPING\r\n", conditions: ["[BODY] == pat(*PONG*)"]}
  - {name: mail, url: "tls://mail.test:993", conditions: ["[CONNECTED] == true", "[CERTIFICATE_EXPIRATION] > 48h"]}
  - {name: rpc, url: "grpc://rpc.test:50051", conditions: ["[BODY].status == SERVING"]}
  - {name: feed, url: "wss://shop.test/feed?token=abc123", body: '{"a":{{1}}}', conditions: ["[BODY].ok == true"]}
  - {name: query, url: "https://shop.test/q", method: POST, graphql: true, body: "{ a }", conditions: ["[STATUS] == 200"],
      client: {oauth2: {token-url: "https://id.test/t", client-id: me, client-secret: hunter3, scopes: [a]}}}
`, "server: 10.0.0.2:53", `.last().orValue("") == "mail.shop.test."`, "rcode: NXDOMAIN",
		"UNDECLARED: what this step sends", "tls:\naddress: mail.test:993",
		"health: \"\"\nplaintext: true", "websocket:\nurl: wss://shop.test/feed?token=${SHOP_TOKEN}",
		"graphql:\nurl: https://shop.test/q", "client_secret: ${ID_CLIENT_SECRET}", "!hunter", "!LOST"),
	makes(`endpoints: [{name: a, url: ${BASE}/a, headers: {Authorization: Bearer $TOKEN}, conditions: ["[BODY].v == ${V}", `+
		`"[RESPONSE_TIME] < ${MS}"]}]`,
		"url: ${BASE}/a", "Bearer ${TOKEN}", `string(json.v) == "${V}"`, `duration("${MS}ms")`),
	makes(`
suites:
  - name: order
    context: {user: {password: hunter2}, sku: A1}
    endpoints:
      - {name: add, url: "https://shop.test/cart", method: POST, body: "[CONTEXT].sku [CONTEXT].user.password [RANDOM_STRING_8]",
          store: {cartId: "[BODY].id"}, conditions: ["[STATUS] == 201"]}
      - {name: see, url: "https://shop.test/cart/[CONTEXT].cartId", always-run: true,
          conditions: ["[BODY].id == [CONTEXT].cartId", "[BODY].sku == [CONTEXT].sku"]}
      - {name: lost, url: "https://shop.test/[CONTEXT].nothing"}
`, "every: 10m", "cartId: json.id", "url: /cart/{{ vars.cartId }}", "string(json.id) == string(vars.cartId)", `json.sku == "A1"`,
		"A1 ${ORDER_USER_PASSWORD} {{ uuid()", "always-run is not", "LOST: in order, the endpoint lost is left out", "!hunter2"),
	makes(`
endpoints:
  - {name: a, url: "https://${SUB:-${APP}}.test/", interval: "${EVERY:-5m}", headers: {X-A: "${TOKEN:-hunter2}"},
      alerts: [{type: pagerduty, provider-override: {integration-key: hunter3}}, {type: discord}, {type: mattermost, enabled: false}]}
  - {name: b, url: "https://b.test/", alerts: [{type: discord}]}
  - {name: c, url: "https://c.test/", conditions: ["[CERTIFICATE_EXPIRATION] > ${SOON:-48h}"]}
---
alerting:
  discord: {webhook-url: "https://discord.test/hunter4"}
  mattermost: {webhook-url: "${HOOK}", channel: oncall}
`, "url: https://${SUB}.test/", "the default of SUB is left out", "every: 5m", "routing_key: ${PAGERDUTY_ROUTING_KEY}",
		"name: mattermost\nslack:\nwebhook_url: ${HOOK}", "alerting.mattermost.channel is not", "alerting.discord is not",
		"its discord alert has no notifier", "- services:\n- a\nnotifiers: pagerduty", "- services:\n- c\nnotifiers: []",
		`duration("${SOON:-48h}")`, "!hunter", "!LOST"),
	makes("kind: ConfigMap\ndata:\n  config.yaml: |\n    endpoints: [{name: a, url: 'https://shop.test'}]\n---\nkind: Service\n",
		"url: https://shop.test\nstatus: any"),
}

func TestGatus(t *testing.T) { wantExamples(t, Options{}, gatusExamples) }

const scrapeConfig = `
global: {scrape_interval: 15s}
scrape_configs:
  - job_name: node
    static_configs: [{targets: ["node.test:9100"]}]
  - job_name: sites
    metrics_path: /probe
    scrape_timeout: 4s
    params: {module: [web]}
    file_sd_configs: [{files: [/no/such/file]}]
    static_configs:
      - targets: [shop.test, staging.test]
      - {targets: ["db.test:5432"], labels: {module: port}}
      - {targets: ["10.0.0.2"], labels: {module: names}}
    relabel_configs:
      - {source_labels: [__address__], regex: "staging.*", action: drop}
      - {source_labels: [__address__], target_label: __param_target}
      - {source_labels: [module, __address__], regex: ";(.*)", replacement: "https://$1/up", target_label: __param_target}
      - {source_labels: [module], regex: "(.+)", target_label: __param_module}
      - {target_label: __address__, replacement: "exporter.test:9115"}
`

var blackboxExamples = []example{
	makes(`
modules:
  web:
    prober: http
    timeout: 9s
    http:
      valid_status_codes: [200, 301, 401]
      valid_http_versions: [HTTP/2.0]
      fail_if_not_ssl: true
      headers: {Host: www.shop.test}
      basic_auth: {username: me, password: hunter2}
      fail_if_body_matches_regexp: ['\${oops}']
      fail_if_body_json_not_matches_cel: body.body == 'body'
      fail_if_header_matches: [{header: Set-Cookie, regexp: ".*", allow_missing: true}]
      something_new: 1
  port: {prober: tcp, tcp: {query_response: [{expect: "^220"}, {send: STARTTLS}, {starttls: true}]}}
  names: {prober: dns, dns: {query_name: shop.test, validate_answer_rrs: {fail_if_none_matches_regexp: ["\tA\t10"]},
      validate_authority_rrs: {fail_if_matches_regexp: [x]}}}
  ping: {prober: icmp}
`, "name: web shop.test/up\nevery: 15s\ntimeout: 4s", "url: https://shop.test/up", "server_name: www.shop.test", "status: [200, 401]",
		`tls.version != ""`, `'!body.matches("\\$${oops}")`, `json.body == "body"`,
		`'!("set-cookie" in headers) || !headers["set-cookie"].matches(".*")`, "valid_http_versions is not",
		"http.something_new is not", "address: db.test:5432", "LOST: query_response ends at the send or starttls of its item 2 of 3",
		"in place of ANY", "validate_authority_rrs is not", "give each such file with --file-sd", "without a target are left out: ping",
		"!hunter2", "!staging", "!node.test", "!STARTTLS"),
	makes(`modules: {web: {prober: http, http: {basic_auth: {username: "me:", password: hunter2}}}}`, "user: me\n", "!hunter2"),
	makes(`
modules:
  web:
    prober: http
    http:
      method: POST
      body_file: /no/such/body
      authorization: {credentials: hunter2}
      http_headers: {X-One: {secrets: [hunter3]}, X-Two: {files: [/no/such/header]}}
      proxy_url: http://me:hunter4@proxy.test:3128
      tls_config: {ca_file: /no/such/ca, min_version: TLS13}
      fail_if_body_json_matches_cel: "body.("
  port: {prober: grpc, grpc: {tls: true, service: shop, metadata: {token: [hunter5]}}}
  names: {prober: unix}
`, "body: ${file:/no/such/body}", "Bearer ${WEB_TOKEN}", "X-One: ${WEB_ONE}", "ca: ${file:/no/such/ca}", `tls.version == "1.3"`,
		"LOST: a condition of fail_if_body_json_matches_cel",
		"health: shop", "no unix step", "UNDECLARED", "!hunter"),
}

func TestBlackbox(t *testing.T) {
	wantExamples(t, Options{Prometheus: &Input{"prometheus.yml", []byte(scrapeConfig)}}, blackboxExamples)
	wantExamples(t, Options{Targets: []string{"shop.test/?a=b", "feed=ws://me:hunter2@shop.test/feed"}}, []example{
		makes(`modules: {http_2xx: {prober: http}, feed: {prober: websocket, websocket: {query_response: [{send: hi}, {expect: ho}]}}}`,
			"url: http://shop.test/?a=b", "send:\n- hi", `body.matches("ho")`, "!hunter2"),
	})
}
