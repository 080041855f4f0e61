// Package carttest is a shop without a dry run, whose carts are real writes.
package carttest

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// Token begins each session's token.
const Token = "session-token-"

// Fault stands in for the shop's handling of a request. It may call usual.
type Fault func(w http.ResponseWriter, usual func(http.ResponseWriter))

// Answer is a fault that does nothing but answer.
func Answer(status int, body string) Fault {
	return func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Shop has these requests, which it knows by the name in brackets:
//
//	POST /login [login]    POST /logout [logout]   GET /quote [quote]
//	POST /carts/ID [add]   POST /carts [create]    DELETE /carts/ID [empty]
//
// A request that has an Authorization header needs a live session.
type Shop struct {
	mu       sync.Mutex
	faults   map[string]Fault
	items    map[string]int
	sessions map[string]bool
	serial   int
	log      []string
}

// New returns a shop with no faults and no items.
func New() *Shop {
	return &Shop{faults: map[string]Fault{}, items: map[string]int{}, sessions: map[string]bool{}}
}

// Set gives the named requests a fault, or mends them if it is nil.
func (s *Shop) Set(fault Fault, names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		s.faults[name] = fault
	}
}

// TakeLog returns the names of the requests since the last call, with spaces between them.
func (s *Shop) TakeLog() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := strings.Join(s.log, " ")
	s.log = nil
	return log
}

// Items counts what is in all carts.
func (s *Shop) Items() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, items := range s.items {
		count += items
	}
	return count
}

func nameOf(r *http.Request) string {
	switch {
	case r.Method == http.MethodDelete:
		return "empty"
	case r.URL.Path == "/carts":
		return "create"
	case strings.HasPrefix(r.URL.Path, "/carts/"):
		return "add"
	}
	return strings.TrimPrefix(r.URL.Path, "/")
}

func (s *Shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	s.mu.Lock()
	s.log = append(s.log, nameOf(r))
	fault := s.faults[nameOf(r)]
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if fault == nil {
		s.answer(w, r)
		return
	}
	fault(w, func(w http.ResponseWriter) { s.answer(w, r) })
}

func (s *Shop) answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	token, hasToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if hasToken && !s.sessions[token] {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.serial++
	cart := strings.TrimPrefix(r.URL.Path, "/carts/")
	switch nameOf(r) {
	case "login":
		token = fmt.Sprint(Token, s.serial)
		s.sessions = map[string]bool{token: true} // an account has one session at a time
		_, _ = fmt.Fprintf(w, `{"jwt":%q}`, token)
		return
	case "logout":
		delete(s.sessions, token)
	case "create":
		cart = fmt.Sprint(s.serial)
		s.items[cart]++
		_, _ = fmt.Fprintf(w, `{"id":%s}`, cart)
		return
	case "add":
		s.items[cart]++
	case "empty":
		delete(s.items, cart)
	}
	_, _ = fmt.Fprintf(w, `{"items":%d,"total":9.5}`, s.items[cart])
}
