package transport

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// NoProxy is the [Settings.Proxy] that connects directly whatever the environment says.
const NoProxy = "off"

const theProxy = "the proxy"

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func isSOCKS(u *url.URL) bool { return strings.HasPrefix(u.Scheme, "socks") }

func (d *Dialer) readProxy() {
	if d.Proxy == "" || d.Proxy == NoProxy {
		return
	}
	u, err := url.Parse(strings.TrimSpace(d.Proxy))
	if err != nil || proxyPorts[u.Scheme] == "" || u.Hostname() == "" {
		d.refuse("proxy is off, or a URL that starts with http://, https:// or socks5://", "proxy")
		return
	}
	d.proxyURL = u
}

// environmentProxy is nil if the environment names no proxy.
var environmentProxy = sync.OnceValue(func() func(*url.URL) (*url.URL, error) {
	config := httpproxy.FromEnvironment()
	if config.HTTPProxy == "" && config.HTTPSProxy == "" {
		return nil
	}
	return config.ProxyFunc()
})

// proxyFor is nil for a direct connection. The environment's proxies are for the web only.
func (d *Dialer) proxyFor(to guard.Origin) (*url.URL, error) {
	switch {
	case d.pinned != "":
		return nil, nil
	case d.Proxy != "":
		return d.proxyURL, nil
	case environmentProxy() == nil || !slices.Contains([]string{"http", "https"}, to.Scheme):
		return nil, nil
	}
	u, err := environmentProxy()(&url.URL{Scheme: to.Scheme, Host: to.Address})
	if err != nil || u != nil && proxyPorts[u.Scheme] == "" {
		return nil, &DialError{report.Connect, theProxy, errors.New("HTTP_PROXY or HTTPS_PROXY is not a usable URL")}
	}
	return u, nil
}

// ProxyOf returns the proxy that leads to an origin, with its port, or nil. It must not be shown: it may have a password.
func (d *Dialer) ProxyOf(to guard.Origin) *url.URL {
	u, _ := d.proxyFor(to) // one that is not usable leads nowhere
	if u == nil {
		return nil
	}
	return &url.URL{Scheme: u.Scheme, User: u.User, Host: proxyAddress(u)}
}

func proxyAddress(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), proxyPorts[u.Scheme]))
}

func (d *Dialer) dialProxy(ctx context.Context, u *url.URL, timings *report.Timings) (net.Conn, error) {
	conn, err := d.dialTCP(ctx, proxyAddress(u), timings)
	if failed, ok := errors.AsType[*DialError](err); ok {
		failed.peer = theProxy
	}
	if err != nil || u.Scheme != "https" {
		return conn, err
	}
	secure, _, err := d.shakeHands(ctx, conn, d.tlsConfig(u.Hostname(), nil), timings)
	if err != nil {
		return nil, &DialError{report.TLS, theProxy, err}
	}
	return secure, nil
}

// tunnel asks a proxy to connect to address, which it leaves to the proxy to resolve.
func (d *Dialer) tunnel(ctx context.Context, u *url.URL, address string, timings *report.Timings) (net.Conn, error) {
	conn, err := d.dialProxy(ctx, u, timings)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, d.ConnectTimeout)
	defer cancel()
	stop := interrupt(ctx, conn)
	if isSOCKS(u) {
		err = askSOCKS(conn, u, address)
	} else {
		err = askToConnect(conn, u, address)
	}
	timings.Connect += time.Since(start)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, &DialError{report.Connect, address + " through the proxy", err}
	}
	return conn, nil
}

// opened hands a connection that is already open to a library that wants to dial.
type opened struct{ net.Conn }

func (o opened) Dial(_, _ string) (net.Conn, error) { return o.Conn, nil }

func (o opened) DialContext(context.Context, string, string) (net.Conn, error) { return o.Conn, nil }

func askSOCKS(conn net.Conn, u *url.URL, address string) error {
	socks, err := proxy.FromURL(u, opened{conn})
	if err == nil {
		_, err = socks.Dial("tcp", address)
	}
	if wrapped, ok := errors.AsType[*net.OpError](err); ok {
		return wrapped.Err
	}
	return err
}

// byteByByte keeps a buffered reader from taking what follows the proxy's answer, such as a server's greeting.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }

func askToConnect(conn net.Conn, u *url.URL, address string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	authorizeProxy(req.Header, u)
	if err := req.Write(conn); err != nil {
		return err
	}
	head := bufio.NewReader(io.LimitReader(byteByByte{conn}, largestHeader))
	res, err := readResponseHead(head, req) //nolint:bodyclose // the body is the tunnel
	if err == nil && res.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s", report.StatusText(res.StatusCode))
	}
	return err
}

func authorizeProxy(header http.Header, u *url.URL) {
	if u.User != nil {
		password, _ := u.User.Password()
		header.Set("Proxy-Authorization", "Basic "+BasicCredential(u.User.Username(), password))
	}
}

// BasicCredential is what follows "Basic " in a header for basic authentication.
func BasicCredential(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

// ProxyPassword returns the password in the proxy's URL, which is a secret, or "" if there is none.
func (d *Dialer) ProxyPassword() string {
	if d.proxyURL == nil {
		return ""
	}
	password, _ := d.proxyURL.User.Password()
	return password
}
