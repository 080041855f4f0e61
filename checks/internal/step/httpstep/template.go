package httpstep

import (
	"context"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/urltemplate"
)

// Template is a compiled HTTP request: a step of its own, or what carries another protocol.
type Template struct {
	Step *step.Step
	// URL is nil if it was refused.
	URL *urltemplate.URL
	// JSON is the body, if that is JSON.
	JSON *expr.JSON

	options  Options
	headers  []field
	spelling map[string]string // of the headers whose names were not written in the canonical case
	auth     authorizer
	form     []field
	parts    []textproto.MIMEHeader // one for each field, if the form is multipart
	raw      *expr.Template
	status   []int

	leavesCookies bool
}

// Options are what a kind of step needs of its requests.
type Options struct {
	// Method is the one on the wire.
	Method      string
	NoRedirects bool
	HTTP2Only   bool
	// SendsJSON says that the kind sets a JSON body of its own.
	SendsJSON bool
	// OwnHeaders are set by the protocol, so the author may not set them.
	OwnHeaders []string
	// RewriteURL, if set, turns the start of the URL as written into that of an HTTP URL.
	RewriteURL func(string) string
	// NotesOwnAnswer keeps the HTTP answer out of the transcript, because the kind notes it in its own form.
	NotesOwnAnswer bool
}

type field struct {
	name  string
	value *expr.Template
}

// NewTemplate returns an empty request for s.
func NewTemplate(s *step.Step, options Options) *Template {
	s.Permit.Method = options.Method
	return &Template{Step: s, options: options}
}

// Helper returns the template for a request that s needs before it can be sent, such as a question about the server's
// API. It has the origin and credentials of t, and a permit of its own on the given ground.
func (t *Template) Helper(ground guard.Ground) *Template {
	permit := &guard.Permit{Ground: ground, Method: t.options.Method, Origin: t.Step.Permit.Origin}
	s := &step.Step{Name: t.Step.Name, Index: t.Step.Index, Permit: permit, NeedsBody: true}
	return &Template{Step: s, URL: t.URL, options: t.options, auth: t.auth}
}

// Fill fills in the templates, and gets a token if the request needs one.
func (t *Template) Fill(ctx context.Context, r *step.Run) (guard.Request, error) {
	address, err := t.URL.Fill(&r.Scope)
	if err != nil {
		return guard.Request{}, err
	}
	if t.URL.IsLink {
		if err := learnSecretsIn(r, address); err != nil {
			return guard.Request{}, err
		}
	}
	header, err := t.fillHeader(ctx, r)
	if err != nil {
		return guard.Request{}, err
	}
	req := guard.Request{Method: t.options.Method, URL: address, Header: header, Spelling: t.spelling}
	err = t.fillBody(&r.Scope, &req)
	return req, err
}

func (t *Template) fillHeader(ctx context.Context, r *step.Run) (http.Header, error) {
	header := make(http.Header, len(t.headers)+4)
	if t.auth != nil {
		value, err := t.auth.authorization(ctx, r)
		if err != nil {
			return nil, err
		}
		r.Scope.Secrets.AddField("Authorization", value)
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, report.Errorf(report.Template, "the credentials hold a line break or another control character")
		}
		if value != "" {
			header.Set("Authorization", value)
		}
	}
	for _, f := range t.headers {
		value, err := f.value.Fill(&r.Scope)
		if err != nil {
			return nil, err
		}
		value = strings.TrimSpace(value) // a secret read from a file or a YAML block often ends in a line break
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, report.Errorf(report.Template, "the value for header %s holds a line break or another control character", f.name)
		}
		header[f.name] = append(header[f.name], value)
		if f.value.HasExpression() {
			r.Scope.Secrets.AddField(f.name, value)
		}
	}
	return header, nil
}

func (t *Template) fillBody(scope *expr.Scope, req *guard.Request) error {
	if t.parts != nil {
		req.EncodeForm = t.encodeMultipart
	}
	for _, f := range t.form {
		value, err := f.value.Fill(scope)
		if err != nil {
			return err
		}
		req.Form = append(req.Form, guard.Pair{Name: f.name, Value: value})
		if t.parts != nil { // in other forms a name shows beside its value, which is enough to hide it
			scope.Secrets.AddField(f.name, value)
		}
	}
	if t.JSON != nil {
		filled, err := t.JSON.Fill(scope)
		req.JSON = &filled
		return err
	}
	if t.raw != nil {
		raw, err := t.raw.Fill(scope)
		req.Raw = raw
		return err
	}
	return nil
}

// FixedHeader is the step's headers as far as they are known before a run.
func (t *Template) FixedHeader() http.Header {
	header := http.Header{}
	for _, f := range t.headers {
		header.Add(f.name, f.value.Starred())
	}
	return header
}

// Sample is the request with its templates unfilled, so that the guard's checks can be tried when the journey is compiled.
func (t *Template) Sample() guard.Request {
	req := guard.Request{Method: t.options.Method, URL: &url.URL{}, Header: t.FixedHeader()}
	if t.URL != nil {
		req.URL.RawQuery = t.URL.FixedQuery()
	}
	if t.JSON != nil {
		req.JSON = &t.JSON.Outline
	}
	for _, f := range t.form {
		req.Form = append(req.Form, guard.Pair{Name: f.name, Value: f.value.Starred()})
	}
	if t.raw != nil {
		req.Raw = t.raw.Starred()
	}
	return req
}
