package config

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// sharedCredentials follows the credentials under defaults to the hosts that get them. In a folder that several teams
// fill, one team's token would otherwise go to every team's servers without a word.
type sharedCredentials struct {
	defaults value
	all      []*credential
	// ownHosts are named in the file that has defaults, so the credentials are meant for them.
	ownHosts map[string]bool
}

type credential struct {
	at   value
	what string
	// path leads to the key by which a journey, or file_defaults, replaces it.
	path []string
	// goesWith reports whether a step that inherits it would send it.
	goesWith stepTest
	// sends has the steps of other files that send it.
	sends []send
}

type stepTest func(step checks.Step, origin string) bool

type send struct{ journey, file, host string }

func findSharedCredentials(defaults value) *sharedCredentials {
	s := &sharedCredentials{defaults: defaults, ownHosts: map[string]bool{}}
	if !defaults.present() || len(defaults.problems) > 0 {
		return s
	}
	s.ownHosts[hostOf(defaults.member("base_url").text())] = true
	for _, header := range defaults.member("headers").entries() {
		if s.holdsCredential(header.value, secret.IsName(header.key)) {
			s.add(header.name, "the header "+header.key, goesAsHeader(header.key), "headers", header.key)
		}
	}
	if auth := defaults.member("auth"); s.authHoldsCredential(auth) {
		s.add(auth, "these credentials", goesAsHeader("Authorization"), "auth")
	}
	if certificate, found := defaults.find("tls", "cert"); found {
		s.add(certificate, "this client certificate", goesWithTLS, "tls", "cert")
	}
	return s
}

func (s *sharedCredentials) add(at value, what string, goesWith stepTest, path ...string) {
	s.all = append(s.all, &credential{at: at, what: what, path: path, goesWith: goesWith})
}

func (s *sharedCredentials) authHoldsCredential(auth value) bool {
	if !auth.present() {
		return false
	}
	if bearer := auth.member("bearer"); bearer.present() {
		return s.holdsCredential(bearer, true)
	}
	for _, kind := range []string{"basic", "digest"} {
		if login := auth.member(kind); login.present() {
			return s.holdsCredential(login.member("password"), true) || s.holdsCredential(login.member("user"), true)
		}
	}
	return auth.member("oauth2").present()
}

var (
	varReference = lazyregexp.New(`\bvars\.(\w+)`)
	withScheme   = lazyregexp.New(`^(?i)(basic|bearer) +\S`)
	tokenLike    = lazyregexp.New(`^[\w+/=.~-]{16,}$`)
)

// holdsCredential is told by named that the value's key suggests a secret. A template counts only if it reads a secret
// from the vars of the same block, because a token that a journey captures belongs to that journey.
func (s *sharedCredentials) holdsCredential(v value, named bool) bool {
	if isCredential(v, named) {
		return true
	}
	if !v.present() || !strings.Contains(v.node.Value, "{{") {
		return false
	}
	return slices.ContainsFunc(varReference.FindAllStringSubmatch(v.node.Value, -1), func(m []string) bool {
		return isCredential(s.defaults.member("vars").member(m[1]), named || secret.IsName(m[1]))
	})
}

func isCredential(v value, named bool) bool {
	if !v.isText() || v.isNull() {
		return false
	}
	insertsSecret := false
	text := v.substitute(func(name, text string) string {
		looksRandom := tokenLike.MatchString(text) && strings.ContainsAny(text, "0123456789")
		if name != "" && text != "" && (named || secret.IsName(name) || looksRandom) {
			insertsSecret = true
		}
		return text
	})
	if insertsSecret {
		return true
	}
	return !strings.Contains(text, "{{") && (named && strings.TrimSpace(text) != "" || withScheme.MatchString(text))
}

func goesAsHeader(name string) stepTest {
	return func(step checks.Step, _ string) bool {
		switch step.Protocol.(type) {
		case checks.TCP, checks.TLS, checks.DNS:
			return false
		}
		if step.Auth != nil && strings.EqualFold(name, "Authorization") {
			return false
		}
		return !slices.ContainsFunc(step.Headers, func(f checks.Field) bool { return strings.EqualFold(f.Name, name) })
	}
}

func goesWithTLS(step checks.Step, origin string) bool {
	switch protocol := step.Protocol.(type) {
	case checks.TLS:
		return true
	case checks.TCP:
		return protocol.TLS
	default:
		return strings.HasPrefix(origin, "https:")
	}
}

// hostOf gives a URL's host and port, or nothing.
func hostOf(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" {
		return ""
	}
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// follow notes where a journey sends the credentials. blocks starts with the journey itself, and ends with defaults.
func (s *sharedCredentials) follow(j *checks.Journey, steps []checks.Step, blocks []value) {
	if len(s.all) == 0 {
		return
	}
	plan := slices.DeleteFunc(j.Plan(), func(planned checks.PlannedStep) bool { return planned.Within != "" })
	if blocks[0].file == s.defaults.file {
		for _, planned := range plan {
			s.ownHosts[hostOf(planned.Origin)] = true
		}
		return
	}
	plan = slices.DeleteFunc(plan, func(planned checks.PlannedStep) bool { return planned.Verify }) // which leaves one for each step
	for _, c := range s.all {
		if slices.ContainsFunc(blocks[:len(blocks)-1], c.isReplacedIn) {
			continue
		}
		for i, step := range steps {
			origin := plan[i].Origin
			if host := hostOf(origin); host != "" && c.goesWith(step, origin) {
				c.sends = append(c.sends, send{j.Name(), blocks[0].file.name, host})
			}
		}
	}
}

func (c *credential) isReplacedIn(block value) bool {
	_, found := block.find(c.path...)
	return found
}

// warn names journeys, not hosts, since a host may come from a variable.
func (s *sharedCredentials) warn() {
	for _, c := range s.all {
		strays := slices.DeleteFunc(c.sends, func(to send) bool { return s.ownHosts[to.host] })
		strays = slices.CompactFunc(strays, func(a, b send) bool { return a.journey == b.journey })
		if len(strays) == 0 {
			continue
		}
		more := ""
		if len(strays) > 1 {
			more = ", and " + humanize.Count(len(strays)-1, "other journey")
		}
		c.at.warnf("defaults sends %s to hosts that only other files name (journey %q in %s%s); "+
			"use file_defaults, which covers only the journeys of its own file", c.what, strays[0].journey, strays[0].file, more)
	}
}
