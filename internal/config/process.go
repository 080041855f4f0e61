package config

import (
	"cmp"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/host/loopback"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/store"
)

// The default addresses of the listeners.
const (
	DefaultAdmin  = "127.0.0.1:9470"
	DefaultPublic = "127.0.0.1:9471"
)

// StorageEnv names the variable that replaces the default of storage.path, for images whose config is read-only.
const StorageEnv = "PROBE_STORAGE_PATH"

func (s *sections) process() Process {
	fromEnv, _ := s.lookUpEnv(StorageEnv)
	p := Process{
		Listen:  Listen{Admin: DefaultAdmin, Public: DefaultPublic},
		Storage: Storage{Path: cmp.Or(fromEnv, filepath.Join(s.folder, "probe.db")), Retention: store.Retention{}.WithDefaults()},
	}
	s.single("listen").object("listen", func(o *object) { p.Listen = readListen(o) })
	s.single("storage").object("storage", p.Storage.read)
	return p
}

func (s *Storage) read(o *object) {
	s.Path = cmp.Or(o.get("path", scalar, "On a local disk.", "probe.db").path(), s.Path)
	failures := o.get("keep_failures", scalar, "How long slow and failed runs are kept.", "90d")
	s.Retention = store.Retention{
		Runs:     o.get("keep_runs", scalar, "How long passing runs are kept.", "7d").duration(0, time.Hour),
		Failures: failures.duration(0, time.Hour),
		Answers:  o.get("keep_answers", scalar, "How long the answers of failed steps are kept.", "7d", "off").answersKept(),
		MaxSize:  o.get("max_size", scalar, "Beyond it, the oldest runs go early.", "2GiB").size(0, 1<<20, 1<<50),
	}.WithDefaults()
	if s.Retention.Failures < s.Retention.Runs {
		failures.problemf("keep_failures cannot be shorter than keep_runs (%s)", humanize.Duration(s.Retention.Runs))
	}
}

// answersKept is as [store.Retention] has it.
func (v value) answersKept() time.Duration {
	if v.isOff() {
		return -1
	}
	return v.duration(0, time.Minute)
}

func readListen(o *object) Listen {
	admin := o.get("admin", scalar, "Dashboard, API and metrics.", DefaultAdmin, "off")
	token := o.get("admin_token", scalar, "A shared token that may do everything.", "${PROBE_ADMIN_TOKEN}")
	l := Listen{
		Admin:      admin.address(DefaultAdmin),
		Public:     o.get("public", scalar, "The status page.", DefaultPublic, "off").address(DefaultPublic),
		AdminToken: token.secret(),
		AdminURL:   o.get("admin_url", scalar, "How people reach the dashboard, for links in alerts.").url(),
		AdminTLS:   o.get("admin_tls", mapping, "Serves the admin listener over TLS.").listenerTLS(),
		PublicTLS:  o.get("public_tls", mapping, "Serves the status page over TLS.").listenerTLS(),
	}
	l.hasCredential = l.readPeople(o) || token.present()
	host, _, _ := net.SplitHostPort(l.Admin)
	if l.Admin != "" && !loopback.Is(host) && !l.hasCredential {
		admin.problemf(`an admin listener beyond loopback needs a token; add admin_token: "${PROBE_ADMIN_TOKEN}", or tokens, or oidc`)
	}
	if l.Admin != "" && (!loopback.Is(host) || l.AdminURL != "") {
		l.warnOfShortToken(token)
	}
	if l.Admin == l.Public && l.Admin != "" && !strings.HasSuffix(l.Admin, ":0") {
		o.problemf("admin and public are both %s; the status page needs a port of its own", l.Admin)
	}
	return l
}

// address is "" for a listener that is turned off.
func (v value) address(fallback string) string {
	if !v.present() {
		return fallback
	}
	if v.isOff() {
		return ""
	}
	if _, ok := hostBeforePort(v.word()); !ok {
		v.spoilf("%s must be a host and port such as %s, or off, not %s", v.key, fallback, v.typed())
		return fallback
	}
	return v.word()
}

// hostBeforePort reports false unless the address ends in a port number. The host may be empty.
func hostBeforePort(address string) (host string, ok bool) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return host, err == nil
}

func (s *sections) readSelfChecks(c *Config) {
	for _, v := range s.lists["controls"] {
		c.Controls = append(c.Controls, v.url())
	}
	c.Heartbeat.Every = time.Minute
	heartbeat := s.single("heartbeat")
	if heartbeat.isText() {
		c.Heartbeat.URL = heartbeat.url()
		return
	}
	heartbeat.object("heartbeat", func(o *object) {
		c.Heartbeat.URL = o.need("url", scalar, "The URL.", "https://heartbeat.example.com/ping").url()
		c.Heartbeat.Every = o.get("every", scalar, "The default is 1m.", "1m").duration(time.Minute, shortestInterval)
	})
}
