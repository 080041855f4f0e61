package config

import (
	"cmp"
	"maps"
	"time"

	"github.com/probe/probe/checks"
)

// readAccess reads how a journey reaches its servers, and proves who it is.
func (s *settings) readAccess(o *object) {
	spec := &s.spec
	spec.Auth = cmp.Or(o.get("auth").auth(), spec.Auth)
	if proxy := o.get("proxy"); proxy.isOff() {
		spec.Proxy = checks.NoProxy
	} else if proxy.present() {
		spec.Proxy = proxy.text()
	}
	if resolve := o.get("resolve").entries(); len(resolve) > 0 {
		inherited := spec.Resolve
		spec.Resolve = map[string]string{}
		maps.Copy(spec.Resolve, inherited)
		for _, e := range resolve {
			spec.Resolve[e.name.text()] = e.text()
		}
	}
	o.get("tls").object("tls", func(o *object) {
		if ca := o.get("ca"); ca.present() {
			spec.RootCAs = ca.text()
		}
		if cert, key := o.get("cert"), o.get("key"); cert.present() || key.present() {
			spec.ClientCert, spec.ClientKey = cert.text(), key.text()
		}
		spec.ServerName, spec.InsecureTLS = cmp.Or(o.get("server_name").name(), spec.ServerName), o.get("insecure").boolean(spec.InsecureTLS)
		if days := o.get("warn_days"); days.isOff() {
			s.certificateNotice = -1
		} else if days.present() {
			s.certificateNotice = time.Duration(days.integer(1, 1, 365)) * 24 * time.Hour
		}
	})
}

// auth is nil if the key is absent, and empty if it is off.
func (v value) auth() *checks.Auth {
	if !v.present() {
		return nil
	}
	auth := &checks.Auth{}
	if v.isOff() {
		return auth
	}
	if v.describe() == "text" {
		v.spoilf(`auth is off, or one of basic, bearer and oauth2, such as auth: {bearer: "${TOKEN}"}`)
	}
	v.object("auth", func(o *object) {
		basic, bearer, oauth2 := o.get("basic"), o.get("bearer"), o.get("oauth2")
		o.oneOf(basic, bearer, oauth2)
		if auth.Bearer = bearer.template(); bearer.present() && bearer.word() == "" {
			bearer.problemf("the token is empty")
		}
		basic.object("basic", func(o *object) {
			auth.User, auth.Password = o.need("user", "probe").template(), o.get("password").template()
		})
		oauth2.object("oauth2", func(o *object) {
			auth.OAuth2 = &checks.OAuth2{
				TokenURL: o.get("token_url").template(), ClientID: o.get("client_id").template(), ClientSecret: o.get("client_secret").template(),
				Scopes: each(o.get("scopes"), value.text), Params: o.get("params").parameters(),
				CredentialsInBody: choice(o.get("credentials_in"), "header", "header", "body") == "body",
			}
		})
	})
	return auth
}
