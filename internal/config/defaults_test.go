package config

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// loadFiles names the files a.yaml, b.yaml and so on.
func loadFiles(t *testing.T, texts ...string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i, text := range texts {
		if err := os.WriteFile(filepath.Join(".", fmt.Sprintf("%c.yaml", 'a'+i)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(".")
}

func TestFileDefaultsCoverAllOfTheirOwnFileAndNoOther(t *testing.T) {
	c, err := loadFiles(t, `
journeys: {name: before, steps: {use: look}}
---
file_defaults: {base_url: "http://a.test", every: 5s, headers: {x-team: red}, alert: {flapping: off}}
---
journeys: {name: after, every: 7s, headers: {X-Team: own}, steps: {use: look}}
`, `
defaults: {base_url: "http://all.test", every: 20s, headers: {X-Team: all, X-Region: eu}}
journeys: {name: plain, steps: {use: look}}
`, `
file_defaults: {headers: {X-Team: blue}}
shared_steps: {name: look, steps: {url: /}}
journeys: {name: other, steps: {use: look}}
`)
	if err != nil || len(c.Warnings) > 0 {
		t.Fatal(err, c)
	}
	for i, want := range []struct{ settings, team string }{
		{"before 5s http://a.test/ false", "red"},
		{"after 7s http://a.test/ false", "own"},
		{"plain 20s http://all.test/ true", "all"},
		{"other 20s http://all.test/ true", "blue"},
	} {
		j := c.Journeys[i]
		step := j.Preview()[0]
		got := fmt.Sprint(j.Name(), " ", j.Schedule.Interval(), " ", step.URL, " ", j.Rule.MergeRecurrences)
		if got != want.settings {
			t.Errorf("got %s, want %s", got, want.settings)
		}
		if !strings.Contains(step.Transcript, "> X-Region: eu\n> X-Synthetic: probe\n> X-Team: "+want.team+"\n") {
			t.Errorf("%s sends\n%s", j.Name(), step.Transcript)
		}
	}
}

func TestMistakesInDefaultsAreLocatedWhereTheyWereWritten(t *testing.T) {
	const journey = "journeys: {name: j, headers: {A: b}, allow_origins: 'http://j.test', steps: {url: 'http://shop.test/'}}\n"
	for _, c := range []struct{ a, b, want string }{
		{"defaults: {headers: {B: c}}", "file_defaults: {headers: {Connection: x}}", "b.yaml:2:39: probe sets"},
		{"defaults: {headers: {Connection: x}}", "file_defaults: {headers: {B: c}}", "a.yaml:1:34: probe sets"},
		{"defaults: {allow_origins: 'http://'}", "file_defaults: {allow_origins: 'http://b.test'}", "a.yaml:1:27: "},
		{"file_defaults: {evry: 1s}", "", `a.yaml:1:17: unknown key "evry" in file_defaults; did you mean "every"?`},
		{"", "file_defaults: {}\n---\nfile_defaults: {}", "b.yaml:4:16: file_defaults is already set at b.yaml:2:16"},
		{"defaults: {}", "defaults: {}", "b.yaml:2:11: defaults is already set at a.yaml:1:11; keep it in one place, or"},
	} {
		_, err := loadFiles(t, c.a, journey+c.b)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s and %s give %v, want only %s", c.a, c.b, err, c.want)
		}
	}
}

func TestFileDefaultsWithoutJourneysAreWarnedOf(t *testing.T) {
	c, err := loadFiles(t, "file_defaults: {every: 5s}", oneJourney)
	if err != nil || !strings.HasPrefix(c.Warnings.Error(), "a.yaml:1:16: this file has no journeys") {
		t.Errorf("got %v, %+v", err, c)
	}
}

func clientCertificate(t *testing.T) string {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("tls: {cert: %q, key: %q}",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestCredentialsThatDefaultsSendToOtherFilesHostsAreWarnedOf(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "hunter22")
	t.Setenv("WAF", "8f3a91c07be24d65a1")
	t.Setenv("STAGE", "production")
	const (
		own     = "\njourneys: {name: own, steps: {url: 'https://own.test/'}}"
		foreign = "journeys: {name: theirs, steps: [{url: 'https://own.test/'}, {url: 'https://theirs.test/'}]}"
		key     = "headers: {X-Api-Key: hunter22}"
		bearer  = "auth: {bearer: hunter22}"
	)
	certificate := clientCertificate(t)
	theirs := func(keys, step string) string {
		return "journeys: {name: theirs, " + keys + " steps: {" + step + " url: 'https://theirs.test/'}}"
	}
	for _, c := range []struct {
		defaults, other string
		warns           bool
	}{
		{key, foreign, true},
		{bearer, foreign, true},
		{"headers: {Cookie: a=hunter22}", foreign, true},
		{"headers: {X-Shop: '${SHOP_TOKEN}'}", foreign, true},
		{"headers: {X-Bypass: '${WAF}'}", foreign, true},
		{"headers: {X-Forward: Bearer hunter22}", foreign, true},
		{"auth: {basic: {user: probe, password: hunter22}}", foreign, true},
		{"auth: {oauth2: {token_url: 'https://id.test/', client_id: a, client_secret: hunter22}}", foreign, true},
		{"vars: {t: hunter22}, auth: {bearer: '{{ vars.t }}'}", foreign, true},
		{certificate, foreign, true},
		{key, theirs("headers: {X-Other: a},", "name: look, auth: off,"), true},
		{key, "journeys: {name: theirs, steps: {websocket: {url: 'wss://theirs.test/'}}}", true},
		{bearer, "journeys: {name: theirs, steps: {grpc: {address: 'theirs.test:443', health: true}}}", true},

		{"headers: {Accept: text/html, User-Agent: probe/1.0, X-Author: me, X-Stage: '${STAGE}'}", foreign, false},
		{"headers: {Idempotency-Key: 'probe-{{ uuid() }}'}", foreign, false},
		{"auth: off", foreign, false},
		{certificate, "journeys: {name: theirs, steps: {url: 'http://theirs.test/'}}", false},
		{"auth: {bearer: '{{ vars.t }}'}, vars: {t: ''}", theirs("vars: {t: theirs},", ""), false},
		{key, "journeys: {name: theirs, steps: {url: 'https://OWN.test:443/a'}}", false},
		{key + ", base_url: 'https://shop.test/api'", "journeys: {name: theirs, steps: {url: /a}}", false},
		{key, "journeys: {name: theirs, steps: {tcp: {address: 'theirs.test:25'}}}", false},
		{key, theirs("headers: {x-api-key: theirs},", ""), false},
		{key, theirs("", "headers: {x-api-key: theirs},"), false},
		{bearer, theirs("auth: off,", ""), false},
		{bearer, theirs("", "auth: off,"), false},
		{bearer, "file_defaults: {auth: off}\n" + foreign, false},
	} {
		first := "defaults: {" + c.defaults + "}" + own
		config, err := loadFiles(t, first, c.other)
		if err != nil {
			t.Fatal(err)
		}
		said := config.Warnings.Error()
		isWarned := len(config.Warnings) == 1 && strings.HasPrefix(said, "a.yaml:1:") &&
			strings.Contains(said, `(journey "theirs" in b.yaml); use file_defaults`)
		if isWarned != c.warns || !c.warns && said != "" || strings.Contains(said, "hunter22") {
			t.Errorf("{%s} with %s: the warnings are %q", c.defaults, c.other, said)
		}
		if single, err := loadFiles(t, first+"\n---\n"+c.other); err != nil || len(single.Warnings) > 0 {
			t.Errorf("{%s} in a single file: %v, %+v", c.defaults, err, single)
		}
	}
}
