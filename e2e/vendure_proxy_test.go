//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

// shopCall is a field of Vendure's Shop API.
type shopCall string

const (
	signIn        shopCall = "login"
	addToCart     shopCall = "addItemToOrder"
	quoteShipping shopCall = "eligibleShippingMethods"
	emptyCart     shopCall = "removeAllOrderLines"
	signOut       shopCall = "logout"
)

var shopCalls = regexp.MustCompile(`login|addItemToOrder|eligibleShippingMethods|removeAllOrderLines|logout`)

// vendureProxy stands between probe and the shop. It keeps its own account of the debt, and can hold back an answer.
type vendureProxy struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	calls    map[shopCall]int
	sessions []string // every token and cookie that the shop has given out
	owed     bool     // a write has reached the shop, and probe has not been told since that the cart is empty
	hold     *heldAnswer
}

type heldAnswer struct {
	call              shopCall
	arrived, released chan struct{}
}

func startVendureProxy(t *testing.T, shop *vendureShop) *vendureProxy {
	t.Helper()
	target, err := url.Parse(shop.url)
	probetest.Must(t, err)
	p := &vendureProxy{t: t, calls: map[shopCall]int{}}
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: p})
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// peek reads a body, and leaves a copy in its place.
func peek(body *io.ReadCloser) ([]byte, error) {
	if *body == nil {
		return nil, nil
	}
	defer func(original io.Closer) { _ = original.Close() }(*body)
	text, err := io.ReadAll(*body)
	*body = io.NopCloser(bytes.NewReader(text))
	return text, err
}

func (p *vendureProxy) RoundTrip(req *http.Request) (*http.Response, error) {
	query, err := peek(&req.Body)
	if err != nil {
		return nil, err
	}
	call := shopCall(shopCalls.Find(query))
	hold := p.noteRequest(call)

	// The shop answers even if probe has died, so that every session is seen.
	ctx, cancel := context.WithTimeout(p.t.Context(), probetest.Patience)
	defer cancel()
	req.Close = true // Node.js closes idle connections, and a request that met one would fail
	req.Header.Del("Accept-Encoding")
	res, err := http.DefaultTransport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	answer, err := peek(&res.Body)
	if err != nil {
		return nil, err
	}
	p.noteSessions(res)
	if hold != nil {
		close(hold.arrived)
		select {
		case <-hold.released:
		case <-ctx.Done():
		}
	} else if call == emptyCart {
		p.noteCleanup(answer)
	}
	return res, nil
}

func (p *vendureProxy) noteRequest(call shopCall) (hold *heldAnswer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls[call]++
	if call == addToCart {
		if p.owed {
			p.t.Errorf("write %d reached the shop while a debt stood", p.calls[call])
		}
		p.owed = true
	}
	if p.hold != nil && p.hold.call == call {
		hold, p.hold = p.hold, nil
	}
	return hold
}

func (p *vendureProxy) noteSessions(res *http.Response) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions = append(p.sessions, res.Header.Values("Vendure-Auth-Token")...)
	for _, cookie := range res.Cookies() {
		p.sessions = append(p.sessions, cookie.Value)
	}
}

func (p *vendureProxy) noteCleanup(answer []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if bytes.Contains(answer, []byte(`"totalQuantity":0,`)) && bytes.Contains(answer, []byte(vendureCustomer)) {
		p.owed = false
	}
}

// during does something after the shop has carried out its next such call, and before probe has the answer.
// The answer to a cleanup that was held back does not end the debt.
func (p *vendureProxy) during(call shopCall, do func()) {
	p.t.Helper()
	hold := &heldAnswer{call: call, arrived: make(chan struct{}), released: make(chan struct{})}
	defer close(hold.released)
	p.mu.Lock()
	p.hold = hold
	p.mu.Unlock()
	select {
	case <-hold.arrived:
		do()
	case <-time.After(probetest.Patience):
		p.t.Fatalf("waited %s for probe to call %s", probetest.Patience, call)
	}
}

func (p *vendureProxy) count(call shopCall) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls[call]
}

// sessionSecrets leaves out the empty values with which the shop signs out.
func (p *vendureProxy) sessionSecrets() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.sessions), func(secret string) bool { return secret == "" })
}
