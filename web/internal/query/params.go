package query

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
)

// Params reads a request's query string. It remembers the first mistake, so that a handler checks only once.
type Params struct {
	values url.Values
	err    error
}

// ParamsOf returns the parameters of a request.
func ParamsOf(r *http.Request) *Params { return &Params{values: r.URL.Query()} }

// ParamsFrom returns parameters that did not come with a request.
func ParamsFrom(values url.Values) *Params { return &Params{values: values} }

// Err is the first mistake among the parameters that have been read.
func (p *Params) Err() error { return p.err }

func (p *Params) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *Params) refuse(name, want string) {
	p.fail(refusal.Invalid(fmt.Sprintf("%s must be %s, not %q", name, want, humanize.Cut(p.Text(name), 60))))
}

func (p *Params) refuseCursor() { p.refuse("cursor", "the next_cursor of an earlier answer") }

// Text reads a parameter as it is.
func (p *Params) Text(name string) string { return p.values.Get(name) }

// Number reads a whole number from least to most.
func (p *Params) Number(name string, fallback, least, most int64) int64 {
	if p.Text(name) == "" {
		return fallback
	}
	n, err := strconv.ParseInt(p.Text(name), 10, 64)
	if err != nil || n < least || n > most {
		p.refuse(name, fmt.Sprintf("a whole number from %d to %d", least, most))
		return fallback
	}
	return n
}

// limit reads a page's size. It lowers a size above LargestPage to that; the page's cursor then says that there is more.
func (p *Params) limit(fallback int) int {
	const largestAccepted = 1_000_000
	return int(min(p.Number("limit", int64(fallback), 1, largestAccepted), LargestPage))
}

// cursor reads a cursor that is a number. It is 0 for the first page.
func (p *Params) cursor() int64 {
	if p.Text("cursor") == "" {
		return 0
	}
	n, err := strconv.ParseInt(p.Text("cursor"), 10, 64)
	if err != nil || n < 1 {
		p.refuseCursor()
		return 0
	}
	return n
}

func (p *Params) time(name string) time.Time {
	// A + that was not escaped arrives as a space.
	t, err := time.Parse(time.RFC3339, strings.ReplaceAll(p.Text(name), " ", "+"))
	if p.Text(name) != "" && err != nil {
		p.refuse(name, "a time such as 2027-01-31T22:00:00Z")
	}
	return t
}

// oneOf reads a parameter that is one of the options, or absent.
func oneOf[T ~string](p *Params, name string, options ...T) T {
	value := T(p.Text(name))
	if value != "" && !slices.Contains(options, value) {
		p.refuse(name, "one of "+strings.Trim(fmt.Sprint(options), "[]"))
	}
	return value
}
