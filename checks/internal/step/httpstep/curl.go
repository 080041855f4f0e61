package httpstep

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/curl"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/internal/secret"
)

// Curl implements [step.Repeater].
func (t *Template) Curl(r *step.Run, sent step.Request, wasRedirected bool) string {
	line, header, body := sent.Admitted.Show()
	method, written, _ := strings.Cut(line, " ")
	address, err := url.Parse(written)
	to, _ := sent.Admitted.Origin() // it has been admitted
	if err != nil || t.options.HTTP2Only || sent.Scheme != "" && sent.Scheme != to.Scheme {
		return ""
	}
	address.User, address.Fragment = nil, ""
	reached := to
	if name := r.Journey.ServerName; name != "" && to.Address == r.Journey.Home && to.IsSecure() {
		// curl asks for the certificate of the URL's host.
		header.Set("Host", cmp.Or(header.Get("Host"), address.Host))
		_, port, _ := net.SplitHostPort(to.Address)
		reached.Address = net.JoinHostPort(name, port)
		address.Host = reached.Address
	}

	c := curl.New(r.KeptSecrets(), r.Scope.NamesOfTexts())
	c.Add("--url", c.Text(address.String()))
	addMethod(c, method, len(body) > 0)
	t.addHeaders(c, r, header)
	t.addBody(c, header, body)
	t.addDigest(c)
	// curl follows a redirect to any host, and takes headers and bodies along that probe would not.
	if wasRedirected && guard.IsSafeMethod(method) && !c.HasSecrets() {
		c.Add(fmt.Sprintf("--location --max-redirs %d --cookie ''", mostRedirects))
	}
	addRoute(c, r, sent, to, reached)
	c.Add(fmt.Sprintf("--include --compressed --globoff --path-as-is --max-time %g", r.Journey.Timeout.Seconds()))
	return c.String()
}

func addMethod(c *curl.Command, method string, hasBody bool) {
	switch {
	case method == http.MethodHead:
		c.Add("--head")
	case method == http.MethodGet && !hasBody, method == http.MethodPost && hasBody: // as curl chooses itself
	case method == http.MethodPost:
		c.Add("--header 'Content-Type:' --data-raw ''") // without a length, some servers refuse it
	default:
		c.Add("--request " + method)
	}
}

func (t *Template) addHeaders(c *curl.Command, r *step.Run, header http.Header) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		isOfThisRun := name == "Traceparent" || name == r.Journey.DeadlineHeader
		_, isDigest := t.auth.(digestAuth)
		if isOfThisRun || name == "Authorization" && isDigest {
			continue
		}
		for _, value := range header[name] {
			addHeader(c, cmp.Or(t.spelling[name], name), value)
		}
	}
}

func addHeader(c *curl.Command, name, value string) {
	start := curl.Word(name + ": ")
	scheme, credential, hasScheme := strings.Cut(value, " ")
	isAuthorization := strings.EqualFold(name, "Authorization")
	login, err := base64.StdEncoding.DecodeString(credential)
	user, password, isLogin := strings.Cut(string(login), ":")
	switch {
	case value == "":
		c.Add("--header", curl.Word(name+";"))
	case isAuthorization && scheme == "Basic" && err == nil && isLogin && password == "": // the user is an API key
		c.Add("--user", c.Secret(user, "user")+":")
	case isAuthorization && scheme == "Basic" && err == nil && isLogin:
		c.Add("--user", c.Text(user)+":"+c.Secret(password, "password"))
	case isAuthorization && hasScheme && !secret.LooksRandom(scheme):
		c.Add("--header", start+c.Text(scheme)+" "+c.Secret(credential, "token"))
	case strings.EqualFold(name, "Cookie"):
		c.Add("--header", start+cookieWord(c, value))
	case secret.Suggests(name):
		c.Add("--header", start+c.Secret(value, name))
	default:
		c.Add("--header", start+c.Text(value))
	}
}

func cookieWord(c *curl.Command, header string) (word curl.Word) {
	for pair := range strings.SplitSeq(header, ";") {
		if word != "" {
			word += "; "
		}
		name, value, isNamed := strings.Cut(strings.TrimSpace(pair), "=")
		if isNamed {
			word += c.Text(name) + "=" + c.Secret(value, "cookie_"+name)
		} else {
			word += c.Secret(name, "cookie")
		}
	}
	return word
}

func (t *Template) addBody(c *curl.Command, header http.Header, body []byte) {
	if len(body) == 0 {
		return
	}
	if header.Get("Content-Type") == "" {
		c.Add("--header 'Content-Type:'") // or curl calls it a form
	}
	if t.form == nil || t.parts != nil {
		c.Add("--data-raw", c.Text(string(body)))
		return
	}
	for _, p := range guard.QueryPairs(string(body)) { // curl encodes each value, so its variable need not be
		value := c.Text
		if secret.Suggests(p.Name) {
			value = func(text string) curl.Word { return c.Secret(text, p.Name) }
		}
		c.Add("--data-urlencode", c.Text(url.QueryEscape(p.Name))+"="+value(p.Value))
	}
}

func (t *Template) addDigest(c *curl.Command) {
	auth, isDigest := t.auth.(digestAuth)
	if !isDigest {
		return
	}
	user, password := c.Unknown("user"), c.Unknown("password") // a template may read an answer that is gone by now
	if !auth.user.HasExpression() && !auth.password.HasExpression() {
		user, password = c.Text(auth.user.Starred()), c.Secret(auth.password.Starred(), "password")
	}
	c.Add("--digest --user", user+":"+password)
}

// addRoute takes the request's origin, and the one that the command's URL has.
func addRoute(c *curl.Command, r *step.Run, sent step.Request, to, reached guard.Origin) {
	d := sent.Dialer
	address := d.AddressOf(to.Address)
	if pin := sent.Pin; pin != nil && pin.Address.IsValid() && transport.HostOf(to.Address) == pin.Host {
		_, port, _ := net.SplitHostPort(address)
		address = net.JoinHostPort(pin.Address.String(), port)
	}
	if address != reached.Address {
		c.Add("--connect-to", c.Text(reached.Address+":"+address))
	}
	switch proxy := d.ProxyOf(to); {
	case proxy != nil:
		addProxy(c, *proxy)
	case d.Proxy == transport.NoProxy || d != r.Journey.Dialer: // a pod is reached directly
		c.Add("--noproxy '*'")
	}
	if !to.IsSecure() {
		return
	}
	if d.InsecureTLS {
		c.Add("--insecure")
	}
	if d.RootCAs != "" {
		c.Add("--cacert", c.Unknown("ca_file"))
	}
	if d.ClientCert != "" {
		c.Add("--cert", c.Unknown("cert_file"))
		c.Add("--key", c.Unknown("key_file"))
	}
}

func addProxy(c *curl.Command, proxy url.URL) {
	if proxy.Scheme == "socks5" {
		proxy.Scheme = "socks5h" // probe always leaves the lookup to the proxy
	}
	c.Add("--noproxy '' --proxy", c.Text(proxy.Scheme+"://"+proxy.Host))
	if password, hasPassword := proxy.User.Password(); hasPassword {
		c.Add("--proxy-user", c.Text(proxy.User.Username())+":"+c.Secret(password, "proxy_password"))
	} else if proxy.User != nil {
		c.Add("--proxy-user", c.Secret(proxy.User.Username(), "proxy_user")+":")
	}
}
