package main

import (
	"encoding/json"
	"net/http"
	"time"
)

// control lets the benchmark ask what the target has seen, and break it. It is probe's webhook too.
func (t *target) control() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /unseen", show(t, &t.unseen))
	mux.HandleFunc("GET /arrivals", show(t, &t.arrivals))
	mux.HandleFunc("GET /pages", show(t, &t.pages))
	mux.HandleFunc("POST /pages", t.notePage)
	mux.HandleFunc("GET /break", func(http.ResponseWriter, *http.Request) { t.broken.Store(true) })
	return mux
}

func show[T any](t *target, field *T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		t.mu.Lock()
		defer t.mu.Unlock()
		_ = json.NewEncoder(w).Encode(field)
	}
}

// notePage keeps the first page about each service.
func (t *target) notePage(w http.ResponseWriter, r *http.Request) {
	var news struct {
		Incident struct {
			Kind, Service string
			OpenedAt      time.Time `json:"opened_at"`
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&news); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	incident := news.Incident
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, paged := t.pages[incident.Service]; !paged && incident.Kind == "availability" {
		t.pages[incident.Service] = page{Verdict: incident.OpenedAt, Arrived: time.Now()}
	}
}
