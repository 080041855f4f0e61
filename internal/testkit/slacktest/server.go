// Package slacktest is a stand-in for Slack that enforces its documented limits and gives its errors.
package slacktest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// The one workspace has one app and one channel.
const (
	Token         = "xoxb-stand-in-token"
	AppToken      = "xapp-stand-in-token"
	SigningSecret = "stand-in-signing-secret"
	Channel       = "#oncall"
	ChannelID     = "C0123456789"
	webhookPath   = "/services/T1/B1/webhook-secret"
)

// Message is a message as it stands in the channel.
type Message struct {
	TS, ThreadTS string
	Broadcast    bool
	Text, Blocks string
	Metadata     json.RawMessage
	// FirstText and FirstBlocks are as they were posted, before any edit.
	FirstText, FirstBlocks string
	PostedAt               time.Time
	Edits                  int
	// Pings lists who was notified; Unfurls says that Slack was left free to fetch the message's links.
	Pings   []string
	Unfurls bool

	locked, archived bool
}

// Fault is a way for a call to go wrong. Any other text is given as Slack's error code.
type Fault string

// The faults that are not error codes.
const (
	None        Fault = ""
	RateLimited Fault = "429"
	ServerError Fault = "500"
	Hang        Fault = "hang"
	LoseReply   Fault = "lose reply" // the call takes effect, and the connection drops
)

// Server is the stand-in.
type Server struct {
	server *httptest.Server

	mu        sync.Mutex
	messages  []*Message
	faults    func(method string) Fault
	allowance map[string]*allowance
	throttled int
	socket    *websocket.Conn
	acks      chan acknowledgement

	refusesMetadata bool
	hookDeleted     bool
}

// New returns a stand-in that listens nowhere, for use as a handler in virtual time.
func New() *Server {
	return &Server{
		faults: func(string) Fault { return None }, acks: make(chan acknowledgement, 16),
		allowance: map[string]*allowance{
			"chat.postMessage": {burst: 3, every: time.Second}, "webhook": {burst: 3, every: time.Second},
			"chat.update": {burst: 50, every: time.Minute / 50},
		},
	}
}

// Start runs a stand-in until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := New()
	s.server = httptest.NewServer(s)
	t.Cleanup(func() {
		s.Disconnect()
		s.server.CloseClientConnections()
		s.server.Close()
	})
	return s
}

// APIURL is the value for api_url.
func (s *Server) APIURL() string { return s.server.URL + "/api" }

// WebhookURL is the value for webhook_url.
func (s *Server) WebhookURL() string { return s.server.URL + webhookPath }

// SetFaults decides what happens to each call. An incoming webhook's method is "webhook". Calls to it are serialised.
func (s *Server) SetFaults(faults func(method string) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

// Always makes every call end in the fault.
func (s *Server) Always(fault Fault) { s.SetFaults(func(string) Fault { return fault }) }

// Messages returns the channel, oldest first, with the threads' replies.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	messages := make([]Message, len(s.messages))
	for i, m := range s.messages {
		messages[i] = *m
	}
	return messages
}

// Throttled counts the calls that went over a rate limit.
func (s *Server) Throttled() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.throttled
}

// Delete removes a message, as a person might.
func (s *Server) Delete(ts string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = slices.DeleteFunc(s.messages, func(m *Message) bool { return m.TS == ts })
}

// Lock refuses further replies to a message. It can still be edited.
func (s *Server) Lock(ts string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.find(ts).locked = true
}

// Archive treats the messages so far as being in an archived channel, whose name has passed to a new one.
func (s *Server) Archive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		m.archived = true
	}
}

// RefuseMetadata answers as Slack does to a token that is not an app's.
func (s *Server) RefuseMetadata() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusesMetadata = true
}

// allowance is a rate limit that tolerates a short burst, as Slack's do.
type allowance struct {
	burst      int
	every      time.Duration
	spentUntil time.Time
}

func (a *allowance) take() bool {
	if now := time.Now(); a.spentUntil.Before(now) {
		a.spentUntil = now
	}
	if time.Until(a.spentUntil) > time.Duration(a.burst-1)*a.every {
		return false
	}
	a.spentUntil = a.spentUntil.Add(a.every)
	return true
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/socket" {
		s.serveSocket(w, r)
		return
	}
	method, isAPI := strings.CutPrefix(r.URL.Path, "/api/")
	var body []byte
	_ = r.ParseForm()
	if !isAPI {
		method = "webhook"
		body, _ = io.ReadAll(r.Body)
	}

	s.mu.Lock()
	fault := s.faults(method)
	if limit := s.allowance[method]; limit != nil && (fault == None || fault == LoseReply) && !limit.take() {
		fault = RateLimited
		s.throttled++
	}
	status := http.StatusOK
	answer := ""
	switch {
	case fault != None && fault != LoseReply:
		status, answer = refusal(string(fault), isAPI)
	case isAPI:
		answer = s.call(method, r)
	default:
		status, answer = s.webhook(r.URL.Path, body)
	}
	s.mu.Unlock()

	switch fault {
	case Hang:
		<-r.Context().Done()
		return
	case LoseReply:
		panic(http.ErrAbortHandler)
	case RateLimited:
		w.Header().Set("Retry-After", "1")
	default:
	}
	if isAPI {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, answer)
}

// refusal follows Slack: the API reports errors inside a 200, and a webhook by status.
func refusal(code string, isAPI bool) (int, string) {
	if status, err := strconv.Atoi(code); err == nil {
		return status, ""
	}
	if isAPI {
		return http.StatusOK, failure(code)
	}
	statuses := map[string]int{
		"action_prohibited": 403, "no_service": 404, "channel_not_found": 404, "channel_is_archived": 410, "rollup_error": 500,
	}
	if status, ok := statuses[code]; ok {
		return status, code
	}
	return http.StatusBadRequest, code
}

func failure(code string) string { return fmt.Sprintf(`{"ok":false,"error":%q}`, code) }
