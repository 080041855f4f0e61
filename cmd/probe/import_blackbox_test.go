package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestImportedBlackboxModulesKeepTheirVerdicts(t *testing.T) {
	t.Parallel()
	base := newRecorder(t).URL
	config := "modules:\n"
	flags := ""
	const ask = `{send: "GET /200 HTTP/1.0\r"}, {send: "\r"}`
	cases := strings.Split(strings.TrimSpace(`
passes 204 http: {}
fails 404 http: {}
fails stall http: {}, timeout: 3s
passes 200 http: {method: HEAD}
passes 404 http: {valid_status_codes: [404]}
fails 302 http: {valid_status_codes: [200, 302]}
passes 302 http: {valid_status_codes: [302], follow_redirects: false}
passes 200 http: {method: POST, body: a, basic_auth: {username: me, password: hunter2}}
fails 200 http: {basic_auth: {username: you, password: hunter2}}
fails 200 http: {fail_if_not_ssl: true}
fails 200 http: {body_size_limit: 10B}
passes 200 http: {fail_if_body_matches_regexp: [DOWN], fail_if_body_not_matches_regexp: ['"n":\d', '{{ a }}']}
fails 200 http: {fail_if_body_matches_regexp: [DOWN, UP]}
passes 200 http: {fail_if_body_json_not_matches_cel: "body.list.all(i, i.id > 0) && body.status == 'UP'"}
fails 200 http: {fail_if_body_json_matches_cel: "body.ok || body.n == 1"}
passes 200 http: {fail_if_header_not_matches: [{header: X-Zone, regexp: ^eu}], `+
		`fail_if_header_matches: [{header: X-No, regexp: ., allow_missing: true}]}
fails 200 http: {fail_if_header_matches: [{header: X-No, regexp: .}]}
passes 200 http: {valid_http_versions: [HTTP/1.1, HTTP/2.0], preferred_ip_protocol: ip4, ip_protocol_fallback: false}
fails 200 http: {valid_http_versions: [HTTP/2.0]}
fails 200 http: {preferred_ip_protocol: ip6, ip_protocol_fallback: false}
fails 200 http: {compression: gzip}
fails 200 http: {fail_if_ssl: false, fail_if_something_new: true}
fails 302 http: {valid_status_codes: [302]}
passes 200 tcp: {query_response: [`+ask+`, {expect: "^X-Zone: eu-1$"}]}
passes 200 tcp: {query_response: [`+ask+`, {expect: "^HTTP/"}, {send: bye}]}
fails 200 tcp: {query_response: [`+ask+`, {expect: "^HTTP/"}, {send: more}, {expect: "^HTTP/"}]}
fails 200 tcp: {query_response: [`+ask+`, {expect: "^eu-1"}]}`), "\n")
	for i, line := range cases {
		c := strings.SplitN(line, " ", 3)
		prober, _, _ := strings.Cut(c[2], ":")
		config += fmt.Sprintf("  %s%d: {prober: %s, %s}\n", c[0], i, prober, c[2])
		target := base + "/" + c[1]
		if prober == "tcp" {
			target = strings.TrimPrefix(base, "http://")
		}
		flags += fmt.Sprintf(" --target %s%d=%s", c[0], i, target)
	}
	p := probetest.New(t, "")
	p.Env = []string{"SITE_PASSWORD=hunter2"}
	importAndDeclare(t, p, config, flags)
	wantVerdicts(t, p, len(cases))
}

func TestImportTakesTargetsFromTheFilesThatAreGiven(t *testing.T) {
	t.Parallel()
	server := newRecorder(t)
	p := probetest.New(t, "")
	for name, text := range map[string]string{
		"prometheus.yml": `
scrape_configs:
  - job_name: sites
    metrics_path: /probe
    file_sd_configs: [{files: ["/etc/prometheus/sites-*.json", secret.yml]}]
    relabel_configs:
      - {source_labels: [__address__], target_label: __param_target}
      - {source_labels: [module], target_label: __param_module}`,
		"sites-eu.json": fmt.Sprintf(`[{"targets": ["%s/200"], "labels": {"module": "passes"}},
			{"targets": ["%[1]s/500"], "labels": {"module": "fails"}}]`, server.URL),
		"secret.yml": "[{targets: [unread.test]}]",
		"other.yml":  "[]",
	} {
		probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, name), []byte(text), 0o600))
	}
	said := importAndDeclare(t, p, "modules: {passes: {prober: http}, fails: {prober: http}}",
		"--prometheus prometheus.yml --file-sd sites-eu.json")
	if strings.Contains(said, "unread") || !strings.Contains(said, "the targets in secret.yml are left out") {
		t.Errorf("a file that was not given is read, or not mentioned:\n%s", said)
	}
	wantVerdicts(t, p, 2)
	p.Expect("import input --prometheus prometheus.yml --file-sd other.yml", 2, "other.yml: no job that probes has a file of this name")
	p.Expect("import input --prometheus prometheus.yml --file-sd input", 2, "input: this is not a file for file_sd_configs")
	p.Expect("import input --file-sd other.yml", 2, "--file-sd needs --prometheus")
}
