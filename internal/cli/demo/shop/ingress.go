package shop

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
)

// ingress spreads requests over the ready pods, and answers its own errors in Envoy's words.
func (s *Shop) ingress(w http.ResponseWriter, r *http.Request) {
	upstream := s.pricingURL
	if r.URL.Path != "/price" {
		if s.conditions.Load().IngressBroken {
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
