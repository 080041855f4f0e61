package step

import (
	"time"

	"github.com/probe/probe/checks/internal/expr"
)

// Spec is a step as it was written, apart from the config of its kind. The types in this file mirror those of package
// checks, which documents their fields.
type Spec struct {
	Name        string
	Method      string
	URL         expr.Text
	Query       []Field
	Headers     []Field
	Auth        *Auth
	JSON        expr.Text
	Form        []Field
	Multipart   []Part
	Body        expr.Text
	ReadOnly    string
	DryRun      *DryRun
	UndoneBy    string    `json:",omitempty"`
	Proof       expr.Text `json:",omitempty"`
	NoRedirects bool
	Status      []int
	Poll        *Poll
	JSONSchema  expr.Text
	Expect      []expr.Text
	Capture     []Field
	// Undoes marks a cleanup step that an UndoneBy names.
	Undoes bool `json:"-"`
}

// Field is a named value.
type Field struct {
	Name  string
	Value expr.Text
}

// DryRun is how to ask a server not to write, and how to tell that it obeyed.
type DryRun struct {
	Header, Query, Form []Field
	JSON                expr.Text
	Proof               expr.Text
	Group               string
}

// Poll repeats a step until a condition holds.
type Poll struct {
	Until expr.Text
	Every time.Duration
}

// Part is one field of a multipart form.
type Part struct {
	Name, Filename string
	ContentType    string
	Content        expr.Text
}

// Auth fills in the Authorization header.
type Auth struct {
	User, Password expr.Text
	Bearer         expr.Text
	OAuth2         *OAuth2
	Digest         *Digest
}

// Digest is the credentials for Digest authentication.
type Digest struct {
	User, Password expr.Text
}

// OAuth2 gets bearer tokens by the client credentials grant.
type OAuth2 struct {
	TokenURL, ClientID, ClientSecret expr.Text
	Scopes                           []string
	Params                           []Field
	CredentialsInBody                bool
}

// Pod sends some of a run's steps straight to one instance of a service.
type Pod struct {
	Name, Address string
	Scheme        string
	Steps         []string
	IsCanary      bool
}
