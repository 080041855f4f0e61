package main

import (
	"context"
	"crypto/tls"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// A closed connection holds its port for a minute, and one origin has some 28,000 ports: too few for 1,000 connections
// a second. Every trial has new origins, so that none pays for what the one before left in TIME_WAIT.
const origins = 16

const (
	token   = "c2Vzc2lvbi10b2tlbi1vZi10aGUtYmVuY2htYXJr" //nolint:gosec // it guards nothing
	product = `{"sku":"A1","name":"Stoneware mug","description":"A 350 ml mug with a speckled glaze, safe in the dishwasher.",` +
		`"price":19.99,"currency":"EUR","in_stock":true,"tags":["kitchen","ceramic","gift"],` +
		`"dimensions":{"height_mm":95,"diameter_mm":82,"weight_g":310},"variants":[` +
		`{"sku":"A1-B","colour":"blue","stock":41},{"sku":"A1-G","colour":"green","stock":7},{"sku":"A1-W","colour":"white","stock":0}],` +
		`"rating":{"average":4.6,"count":212},"updated_at":"2026-01-31T03:02:11Z"}`
)

// shopFiles are the page of the browser journey.
//
//go:embed shop
var shopFiles embed.FS

// site says where a target listens.
type site struct {
	Origins []string
	// CA is the root, as PEM, of origins that use TLS. Control serves what the target has seen.
	CA, Control string
}

func (s site) baseURL(l load, journey int) string {
	return fmt.Sprintf("%s/%d", s.Origins[l.service(journey)%len(s.Origins)], journey)
}

func (s site) priceURL(l load, journey int) string { return s.baseURL(l, journey) + "/price" }

// target is the server that journeys call. It notes when the last request of each run arrives.
type target struct {
	load
	broken atomic.Bool

	mu       sync.Mutex
	arrivals arrivals
	unseen   int
	pages    map[string]page // by service
}

// serveTarget writes its site to out, and serves until ctx ends.
func serveTarget(ctx context.Context, l load, out io.Writer) error {
	t := &target{load: l, arrivals: make(arrivals, l.Journeys), unseen: l.Journeys, pages: map[string]page{}}
	certificate, root, err := newChain()
	if err != nil {
		return err
	}
	s := site{CA: root}
	for range origins {
		server := httptest.NewUnstartedServer(t.shop())
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.EnableHTTP2 = l.TLS
		if l.TLS {
			server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13}
			server.StartTLS()
		} else {
			server.Start()
		}
		s.Origins = append(s.Origins, server.URL)
	}
	s.Control = httptest.NewServer(t.control()).URL
	if err := json.NewEncoder(out).Encode(s); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (t *target) shop() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern, answer string, needsToken, endsRun bool) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			journey, err := strconv.Atoi(r.PathValue("journey"))
			known := err == nil && journey >= 0 && journey < t.Journeys
			if !known || needsToken && r.Header.Get("Authorization") != "Bearer "+token {
				http.Error(w, "no such journey, or no token", http.StatusBadRequest)
				return
			}
			if endsRun {
				t.note(journey)
			}
			if t.hangs(journey) || t.suffers(hanging) {
				<-r.Context().Done()
				return
			}
			if t.suffers(failing) {
				http.Error(w, "no connection to the database", http.StatusServiceUnavailable)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, answer) // the client has gone
		})
	}
	route("GET /{journey}/price", product, false, true)
	route("POST /{journey}/login", `{"token":"`+token+`"}`, false, false)
	route("GET /{journey}/product", product, true, false)
	route("POST /{journey}/checkout", `{"dry_run":true,"price":19.99}`, true, true)
	route("POST /{journey}/quote", `{"total":19.99}`, false, true)
	for pattern, file := range map[string]string{"GET /{journey}/shop": "shop/shop.html", "GET /{journey}/shop.js": "shop/shop.js"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, shopFiles, file) })
	}
	return mux
}

func (t *target) suffers(f fault) bool { return t.Fault == f && t.broken.Load() }

func (t *target) note(journey int) {
	now := time.Now().UnixNano()
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.arrivals[journey]) == 0 {
		t.unseen--
	}
	t.arrivals[journey] = append(t.arrivals[journey], now)
}
