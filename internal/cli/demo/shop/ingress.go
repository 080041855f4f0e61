package shop

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
)

// ingress spreads requests over the ready pods, and answers its own errors in Envoy's words.
func (s *Shop) ingress(w http.ResponseWriter, r *http.Request) {
	if s.serveStorefront(w, r) {
		return
	}
	upstream := s.pricingURL
	if r.URL.Path != "/price" {
		c := s.conditions.Load()
		if c.ChallengesBots && isFromProbe(r) {
			challenge(w)
			return
		}
		if c.IngressBroken || c.BrokenRegion != "" && c.BrokenRegion == r.Header.Get("X-Region") {
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
			return
		}
		var ready []*Pod
		for _, p := range s.Pods {
			if p.ready() {
				ready = append(ready, p)
			}
		}
		if len(ready) == 0 {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
			return
		}
		upstream = ready[rand.IntN(len(ready))].URL
		if c.Canary && rand.IntN(2) == 0 {
			upstream = s.canaryURL
		}
	}
	a, err := s.call(r.Context(), Deadline, r.Method, upstream+r.URL.RequestURI(), r.Header, r.Body)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		http.Error(w, "upstream request timeout", http.StatusGatewayTimeout)
	case err != nil:
		http.Error(w, "upstream connect error or disconnect/reset before headers. reset reason: connection failure",
			http.StatusServiceUnavailable)
	default:
		maps.Copy(w.Header(), a.header)
		w.WriteHeader(a.status)
		_, _ = w.Write(a.body)
	}
}

// challenge asks for a browser, with the header that Cloudflare uses.
func challenge(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html")
	w.Header().Set("Cf-Mitigated", "challenge")
	w.WriteHeader(http.StatusForbidden)
	_, _ = io.WriteString(w, "<!DOCTYPE html><title>Just a moment...</title><p>Enable JavaScript and cookies to continue")
}
