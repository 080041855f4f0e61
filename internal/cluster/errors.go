package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/probe/probe/internal/humanize"
)

// An error of this package is in words for an operator. [errors.Is] tells whether it is one of these.
var (
	ErrForbidden = errors.New("probe lacks a permission")
	// ErrNotFound is about one object, and ErrNotInstalled about its kind.
	ErrNotFound     = errors.New("no such object")
	ErrNotInstalled = errors.New("the kind is not installed")
	// ErrConflict means that the object exists already, or has changed since it was read.
	ErrConflict  = errors.New("the object has changed")
	ErrThrottled = errors.New("the API server is overloaded and has asked probe to wait")
	ErrNoAnswer  = errors.New("no answer from the API server")

	errExpired = errors.New("the API server no longer has the version that probe had read")
	// errWatchBroke is a class of its own, so that it has its own turns among the retries.
	errWatchBroke = refusal{errors.New("broken watch"), "the watch broke off"}
	errPanicked   = errors.New("reading it panicked, which is a bug in probe; the log has the stack")
)

// refusal has words of its own, and is one of the errors above.
type refusal struct {
	class error
	words string
}

func (r refusal) Error() string { return r.words }
func (r refusal) Unwrap() error { return r.class }

// classOf is the error above that err is, or nil.
func classOf(err error) error {
	r, _ := errors.AsType[refusal](err)
	return r.class
}

// status is how the API server describes a failure.
type status struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func statusOf(answer *http.Response) status {
	const longest = 64 << 10
	var s status
	_ = json.NewDecoder(io.LimitReader(answer.Body, longest)).Decode(&s) // without a body, the code speaks alone
	s.Code = answer.StatusCode
	return s
}

func (s status) asError() error {
	words := strings.TrimSpace(fmt.Sprintf("the API server answered %d %s", s.Code, http.StatusText(s.Code)))
	if s.Message != "" {
		words += ": " + humanize.Line(s.Message, 200)
	}
	switch s.Code {
	case http.StatusGone:
		return refusal{errExpired, words}
	case http.StatusConflict:
		return refusal{ErrConflict, words}
	}
	return errors.New(words)
}

// isAboutOneKind tells a kind whose cache is not ready from an overloaded server. Both answer 429, but a kind with a broken
// conversion webhook does so for good, and must not hold up the others.
func (s status) isAboutOneKind() bool {
	return strings.Contains(s.Message, "storage is (re)initializing")
}

func (r request) explain(s status, header http.Header) error {
	// A load balancer without a backend may answer 404 too, and that must not pass for an empty cluster.
	isFromAPIServer := header.Get("Audit-Id") != ""
	switch {
	case s.Code == http.StatusUnauthorized:
		return errors.New("the API server does not accept probe's credentials")
	case s.Code == http.StatusForbidden && r.isRead():
		return refusal{ErrForbidden, r.missingPermission()}
	case s.Code == http.StatusForbidden: // an admission rule or a quota may be the reason
		return refusal{ErrForbidden, s.asError().Error()}
	case s.Code == http.StatusNotFound && isFromAPIServer && r.isRead() && r.name == "":
		return refusal{ErrNotInstalled, fmt.Sprintf("%s %s is not installed in the cluster", r.kind, r.kind.Version)}
	case s.Code == http.StatusNotFound && isFromAPIServer:
		return refusal{ErrNotFound, s.asError().Error()}
	case s.Code == http.StatusTooManyRequests && !s.isAboutOneKind():
		return errThrottled
	}
	return s.asError()
}

var errThrottled = refusal{ErrThrottled, ErrThrottled.Error()}

func (r request) missingPermission() string {
	where := "in namespace " + r.namespace
	if r.namespace == AllNamespaces {
		where = "in all namespaces"
	}
	verb, needed := "list", "list"
	switch {
	case r.name != "":
		verb, needed = "get", "get"
	case r.lane != readLane:
		needed = "list and watch"
	}
	return fmt.Sprintf("probe may not %s %s %s; grant it %s on %s", verb, r.kind.Resource, where, needed, r.kind)
}
