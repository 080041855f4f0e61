package blackbox

import (
	"cmp"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
)

// textOrFile reads a value that Prometheus's clients take in place, or from the file that key_file names.
func textOrFile(s *draft.Section, key string) string {
	if path := s.Text(key + "_file"); path != "" {
		return draft.File(path, s.Notes)
	}
	return s.Text(key)
}

// readClient reads Prometheus's HTTP client settings.
func (p *prober) readClient(s *draft.Section) {
	p.readTLS(s.Section("tls_config"))
	if proxy := s.Text("proxy_url"); proxy != "" {
		p.journey.Proxy = p.draft.Proxy(proxy, "", nil, s.Notes)
	}
	s.Skip("proxy_from_environment", "skip_resolve_phase_with_proxy") // probe does both
	if basic := s.Section("basic_auth"); len(basic.Keys()) > 0 {
		p.step.Login = &draft.Login{User: textOrFile(basic, "username"), Password: textOrFile(basic, "password")}
	}
	authorization := s.Section("authorization")
	if token := cmp.Or(textOrFile(authorization, "credentials"), textOrFile(s, "bearer_token")); token != "" {
		token = p.draft.VaultFor(p.Module).Hide("token", "the credentials of the module "+p.Module, token)
		p.step.AddHeader("Authorization", cmp.Or(authorization.Text("type"), "Bearer")+" "+token)
	}
	if o := s.Section("oauth2"); len(o.Keys()) > 0 {
		grant := draft.NewOAuth2(o.Text("token_url"), o.Text("client_id"), textOrFile(o, "client_secret"), o.Texts("scopes"), s.Notes)
		for _, f := range o.Fields("endpoint_params") {
			if grant != nil && f != (draft.Field{Name: "grant_type", Value: "client_credentials"}) {
				grant.Params = append(grant.Params, f)
			}
		}
		p.journey.OAuth2 = grant
	}
	p.readHeaders(s.Section("http_headers"))
}

// readHeaders takes a header as text, as a list, or as values, secrets and files.
func (p *prober) readHeaders(headers *draft.Section) {
	for _, name := range headers.Keys() {
		if t := headers.Get(name); t == nil || t.Kind != config.TreeMapping {
			for _, value := range headers.Texts(name) {
				p.step.AddHeader(name, value)
			}
			continue
		}
		header := headers.Section(name)
		for _, value := range header.Texts("values") {
			p.step.AddHeader(name, value)
		}
		for _, secret := range header.Texts("secrets") {
			p.step.AddHeader(name, p.draft.VaultFor(p.Module).Hide(name, "the header "+name, secret))
		}
		for _, path := range header.Texts("files") {
			p.step.AddHeader(name, draft.File(path, header.Notes))
		}
	}
}

func (p *prober) readTLS(s *draft.Section) {
	c := &p.journey.Connection
	vault := p.draft.VaultFor(p.Module)
	c.Insecure = s.Bool("insecure_skip_verify", false)
	p.setServerName(s.Text("server_name"))
	// A certificate is no secret, but is kept beside its key.
	c.CA = vault.Hide("ca", "the PEM of tls_config.ca", textOrFile(s, "ca"))
	cert := textOrFile(s, "cert")
	key := textOrFile(s, "key")
	if cert != "" && key != "" {
		c.Cert = vault.Hide("cert", "the PEM of tls_config.cert", cert)
		c.Key = vault.Hide("private_key", "the PEM of tls_config.key", key)
	} else if cert+key != "" {
		s.Losef("tls_config's certificate is not carried over: it needs both cert and key")
	}
	if least := s.Text("min_version"); least == "TLS13" {
		p.require("min_version", `tls.version == "1.3"`, true)
	} else if least != "" && least != "TLS12" {
		s.Notef("tls_config.min_version is not carried over: probe needs TLS 1.2 or later")
	}
}

func (p *prober) setServerName(name string) {
	if u, _, err := draft.ParseURL(name); err == nil && !strings.Contains(name, "/") && draft.IsName(name) {
		p.journey.ServerName = cmp.Or(p.journey.ServerName, u.Host())
	} else if name != "" {
		p.journey.Losef("the server's name for TLS is not carried over: it is not a host name")
	}
}
