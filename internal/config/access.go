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
	spec.Auth = cmp.Or(readAuth(o), spec.Auth)
	proxy := o.get("proxy", scalar, "An http, https or socks5 URL. By default the environment decides.", "off")
	if proxy.isOff() {
		spec.Proxy = checks.NoProxy
	} else if proxy.present() {
		spec.Proxy = proxy.text()
	}
	if resolve := o.get("resolve", dictionary, "Hosts, and the addresses to connect to instead.").entries(); len(resolve) > 0 {
		inherited := spec.Resolve
		spec.Resolve = map[string]string{}
		maps.Copy(spec.Resolve, inherited)
		for _, e := range resolve {
			spec.Resolve[e.name.text()] = e.text()
		}
	}
	o.get("tls", mapping, "Certificates.").object("tls", s.readTLS)
}

func (s *settings) readTLS(o *object) {
	spec := &s.spec
	if ca := o.get("ca", scalar, "PEM certificates to trust instead of the system's.", "${file:ca.pem}"); ca.present() {
		spec.RootCAs = ca.text()
	}
	cert := o.get("cert", scalar, "A PEM client certificate.", "${file:client.pem}")
	key := o.get("key", scalar, "Its PEM key.", "${file:client.key}")
	if cert.present() || key.present() {
		spec.ClientCert = cert.text()
		spec.ClientKey = key.text()
	}
	serverName := o.get("server_name", scalar, "Asked for and verified in place of the journey's own host.")
	spec.ServerName = cmp.Or(serverName.name(), spec.ServerName)
	spec.InsecureTLS = o.get("insecure", scalar, "Accepts any certificate, and old ciphers.", "true").boolean(spec.InsecureTLS)

	days := o.get("warn_days", scalar, "How long before a certificate expires to warn.", "14", "off")
	if days.isOff() {
		s.certificateNotice = noCertificateNotice
	} else if days.present() {
		s.certificateNotice = time.Duration(days.integer(1, 1, 365)) * 24 * time.Hour
	}
}

// readAuth reads the auth of a journey or a step. It is nil if the key is absent, and empty if it is off.
func readAuth(owner *object) *checks.Auth {
	v := owner.get("auth", scalar|mapping|reused, "Fills in the Authorization header.", "off")
	if !v.present() {
		return nil
	}
	auth := &checks.Auth{}
	if v.isOff() {
		return auth
	}
	if v.isText() {
		v.spoilf(`auth is off, or one of basic, bearer, oauth2 and digest, such as auth: {bearer: "${TOKEN}"}`)
	}
	v.object("auth", func(o *object) {
		basic := o.get("basic", mapping, "Basic authentication.")
		bearer := o.get("bearer", scalar, "A token.", "${TOKEN}")
		oauth2 := o.get("oauth2", mapping, "The client credentials grant.")
		digest := o.get("digest", mapping, "Digest authentication.")
		o.oneOf(basic, bearer, oauth2, digest)

		auth.Bearer = bearer.template()
		if bearer.present() && bearer.word() == "" {
			bearer.problemf("the token is empty")
		}
		basic.object("basic", func(o *object) { auth.User, auth.Password = readLogin(o) })
		digest.object("digest", func(o *object) {
			user, password := readLogin(o)
			auth.Digest = &checks.Digest{User: user, Password: password}
		})
		oauth2.object("oauth2", func(o *object) { auth.OAuth2 = readOAuth2(o) })
	})
	return auth
}

func readLogin(o *object) (user, password checks.Text) {
	user = o.need("user", scalar, "The user.", "probe").template()
	return user, o.get("password", scalar, "The password.", "${PASSWORD}").template()
}

func readOAuth2(o *object) *checks.OAuth2 {
	credentialsIn := o.get("credentials_in", scalar, "Where the id and secret go.", "header", "body")
	return &checks.OAuth2{
		TokenURL:          o.get("token_url", scalar|required, "The token server.").template(),
		ClientID:          o.get("client_id", scalar|required, "The client.").template(),
		ClientSecret:      o.get("client_secret", scalar, "Its secret.", "${CLIENT_SECRET}").template(),
		Scopes:            each(o.get("scopes", scalars, "The scopes to ask for."), value.text),
		Params:            o.get("params", dictionary, "Further parameters, such as audience.").parameters(),
		CredentialsInBody: choice(credentialsIn, "header", "header", "body") == "body",
	}
}
