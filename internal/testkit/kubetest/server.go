// Package kubetest is a stand-in for the Kubernetes API server, for states that a real one is hard to put in. It pages lists,
// ends watches on time, and can be reached in memory, so that a test can use virtual time.
package kubetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Request is a request that the server has received.
type Request struct {
	// Verb is list, watch, get, POST or PATCH. Namespace is "" for all of them.
	Verb, Resource, Namespace, Name string
	At                              time.Time
}

// Fault answers a request in the server's place.
type Fault = http.HandlerFunc

// Server keeps objects of any resource. Its zero value is empty and ready, and its methods are safe for concurrent use.
type Server struct {
	mu       sync.Mutex
	changes  []change // an object's resourceVersion is its place here, counted from 1
	objects  map[string]change
	changed  chan struct{}
	requests []Request
	faults   func(Request) Fault
	hangs    map[string]int // how often each namespace's watches have been hung
}

type change struct {
	event, resource, namespace, name string
	labels                           labels.Set
	object                           json.RawMessage
}

// Put adds or replaces an object. rest is the JSON of its fields other than metadata, such as `"spec":{}`.
func (s *Server) Put(resource, namespace, name string, set labels.Set, rest string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	labelsJSON, _ := json.Marshal(set) // strings always can be
	object := fmt.Appendf(nil, `{"metadata":{"namespace":%q,"name":%q,"resourceVersion":"%d","labels":%s},%s}`,
		namespace, name, len(s.changes)+1, labelsJSON, rest)
	c := change{event: "MODIFIED", resource: resource, namespace: namespace, name: name, labels: set, object: object}
	if s.objects == nil {
		s.objects = map[string]change{}
	}
	if _, exists := s.objects[c.key()]; !exists {
		c.event = "ADDED"
	}
	s.objects[c.key()] = c
	s.announce(c)
}

// Delete removes an object that exists.
func (s *Server) Delete(resource, namespace, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.objects[change{resource: resource, namespace: namespace, name: name}.key()]
	delete(s.objects, c.key())
	c.event = "DELETED"
	s.announce(c)
}

func (c change) key() string { return c.resource + "/" + c.namespace + "/" + c.name }

func (s *Server) announce(c change) {
	s.changes = append(s.changes, c)
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// SetFaults has choose decide on each new request. It returns nil for those that the server is to answer. nil ends all faults.
func (s *Server) SetFaults(choose func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = choose
}

// HangWatches makes the watches that are open in a namespace fall silent for good.
func (s *Server) HangWatches(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hangs == nil {
		s.hangs = map[string]int{}
	}
	s.hangs[namespace]++
}

// Requests returns those that have come since a time.
func (s *Server) Requests(since time.Time) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return r.At.Before(since) })
}

// Refuse answers with a status, and with a Retry-After in seconds unless that is 0.
func Refuse(status, retryAfter int, message string) Fault {
	return func(w http.ResponseWriter, _ *http.Request) {
		if retryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(retryAfter))
		}
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"kind":"Status","code":%d,"message":%q}`, status, message)
	}
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked := describe(r)
	s.mu.Lock()
	s.requests = append(s.requests, asked)
	choose := s.faults
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Audit-Id", "1")
	if choose != nil {
		if fault := choose(asked); fault != nil {
			fault(w, r)
			return
		}
	}
	switch asked.Verb {
	case "list":
		s.list(w, r, asked)
	case "watch":
		s.watch(w, r, asked)
	case "get":
		s.get(w, r, asked)
	default: // a write is only noted
		_, _ = w.Write([]byte("{}"))
	}
}

func describe(r *http.Request) Request {
	asked := Request{Verb: r.Method, At: time.Now()}
	parts := strings.Split(r.URL.Path, "/")
	if prefix := map[string]int{"api": 3, "apis": 4}[parts[1]]; prefix < len(parts) {
		parts = parts[prefix:]
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		asked.Namespace, parts = parts[1], parts[2:]
	}
	asked.Resource, asked.Name = parts[0], strings.Join(parts[1:], "/")
	switch {
	case r.Method != http.MethodGet:
	case asked.Name != "":
		asked.Verb = "get"
	case r.URL.Query().Has("watch"):
		asked.Verb = "watch"
	default:
		asked.Verb = "list"
	}
	return asked
}

// chooser knows one field selector, which is metadata.name.
func chooser(r *http.Request, asked Request) func(change) bool {
	selector, err := labels.Parse(r.FormValue("labelSelector"))
	name := strings.TrimPrefix(r.FormValue("fieldSelector"), "metadata.name=")
	return func(c change) bool {
		isThere := c.resource == asked.Resource && (asked.Namespace == "" || c.namespace == asked.Namespace)
		return isThere && err == nil && selector.Matches(c.labels) && (name == "" || name == c.name)
	}
}

func (s *Server) get(w http.ResponseWriter, r *http.Request, asked Request) {
	s.mu.Lock()
	c, exists := s.objects[change{resource: asked.Resource, namespace: asked.Namespace, name: asked.Name}.key()]
	s.mu.Unlock()
	if !exists {
		Refuse(http.StatusNotFound, 0, asked.Name+" not found")(w, r)
		return
	}
	_, _ = w.Write(c.object)
}

func (s *Server) list(w http.ResponseWriter, r *http.Request, asked Request) {
	chooses, after := chooser(r, asked), r.FormValue("continue")
	s.mu.Lock()
	version := len(s.changes)
	found := map[string]change{}
	for key, c := range s.objects {
		if key > after && chooses(c) {
			found[key] = c
		}
	}
	s.mu.Unlock()
	keys, next := slices.Sorted(maps.Keys(found)), ""
	if limit, err := strconv.Atoi(r.FormValue("limit")); err == nil && len(keys) > limit {
		keys = keys[:limit]
		next = keys[limit-1]
	}
	items := make([]string, len(keys))
	for i, key := range keys {
		items[i] = string(found[key].object)
	}
	_, _ = fmt.Fprintf(w, `{"metadata":{"resourceVersion":"%d","continue":%q},"items":[%s]}`, version, next, strings.Join(items, ","))
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, asked Request) {
	chooses := chooser(r, asked)
	sent, _ := strconv.Atoi(r.FormValue("resourceVersion"))
	seconds, _ := strconv.Atoi(r.FormValue("timeoutSeconds"))
	end := time.After(time.Duration(seconds) * time.Second)
	_, _, hangsBefore := s.after(sent, asked.Namespace)
	w.WriteHeader(http.StatusOK)
	for isOver := false; ; {
		changes, changed, hangs := s.after(sent, asked.Namespace)
		if hangs != hangsBefore {
			Hang(w, r)
			return
		}
		sent += len(changes)
		for _, c := range changes {
			if chooses(c) {
				_, _ = fmt.Fprintf(w, `{"type":%q,"object":%s}`+"\n", c.event, c.object)
			}
		}
		if isOver {
			return
		}
		_ = http.NewResponseController(w).Flush() // in memory, there is nothing to flush
		select {
		case <-changed:
		case <-end:
			isOver = true
		case <-r.Context().Done():
			return
		}
	}
}

func (s *Server) after(version int, namespace string) (changes []change, changed <-chan struct{}, hangs int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changes[min(version, len(s.changes)):], s.changed, s.hangs[namespace]
}
