package report

import (
	"errors"
	"time"
)

// ErrBrowser is wrapped by every error that is the browser's own, and so says nothing about a site.
var ErrBrowser = errors.New("probe's browser is not working")

// Page is what a browser step has seen.
type Page struct {
	URL, Title     string
	Errors, Failed []string
	Blocked        []BlockedRequest
	LCP            time.Duration
	CLS            float64
}

// BlockedRequest is a request of a page that was not sent.
type BlockedRequest struct {
	Request, Reason string
	Key, Allow      string
}
