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
	s.single("storage").object("storage", func(o *object) {
		if path := o.get("path"); path.present() {
			p.Storage.Path = cmp.Or(path.path(), p.Storage.Path)
		}
		failures := o.get("keep_failures")
		r := store.Retention{
			Runs: o.get("keep_runs").duration(0, time.Hour), Failures: failures.duration(0, time.Hour), MaxSize: o.get("max_size").size(0, 1<<20, 1<<50),
		}.WithDefaults()
		if p.Storage.Retention = r; r.Failures < r.Runs {
			failures.problemf("keep_failures cannot be shorter than keep_runs (%s)", humanize.Duration(r.Runs))
		}
	})
	return p
}

func readListen(o *object) Listen {
	admin, public, token := o.get("admin"), o.get("public"), o.get("admin_token")
	l := Listen{
		Admin: admin.address(DefaultAdmin), Public: public.address(DefaultPublic),
		AdminToken: token.secret(), AdminURL: o.get("admin_url").url(),
		AdminTLS: o.get("admin_tls").listenerTLS(), PublicTLS: o.get("public_tls").listenerTLS(),
	}
	if host, _, _ := net.SplitHostPort(l.Admin); l.Admin != "" && !loopback.Is(host) && !token.present() {
		admin.problemf(`an admin listener beyond loopback needs a token; add admin_token: "${PROBE_ADMIN_TOKEN}"`)
	}
	if l.Admin == l.Public && l.Admin != "" && !strings.HasSuffix(l.Admin, ":0") {
		o.problemf("admin and public are both %s; the status page needs a port of its own", l.Admin)
	}
	return l
}

// address is "" for a listener that is turned off.
func (v value) address(fallback string) string {
	word := v.word()
	if !v.present() {
		return fallback
	}
	if v.isOff() {
		return ""
	}
	_, port, err := net.SplitHostPort(word)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		v.spoilf("%s must be a host and port such as %s, or off, not %s", v.key, fallback, v.typed())
		return fallback
	}
	return word
}

func (s *sections) readSelfChecks(c *Config) {
	for _, v := range s.lists["controls"] {
		c.Controls = append(c.Controls, v.url())
	}
	c.Heartbeat.Every = time.Minute
	if v := s.single("heartbeat"); v.present() && v.describe() == "text" {
		c.Heartbeat.URL = v.url()
	} else {
		v.object("heartbeat", func(o *object) {
			c.Heartbeat = Heartbeat{o.need("url", "https://heartbeat.example.com/ping").url(), o.get("every").duration(time.Minute, shortestInterval)}
		})
	}
}
