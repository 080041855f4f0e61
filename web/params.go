package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/humanize"
)

const largestPage = 1000

// params reads a query. It remembers the first mistake, so that a handler checks once.
type params struct {
	values url.Values
	err    error
}

func paramsOf(r *http.Request) *params { return &params{values: r.URL.Query()} }

func (p *params) refuse(name, want string) {
	if p.err == nil {
		p.err = badRequest(fmt.Sprintf("%s must be %s, not %q", name, want, humanize.Cut(p.values.Get(name), 60)))
	}
}

func (p *params) text(name string) string { return p.values.Get(name) }

func (p *params) number(name string, fallback, least, most int64) int64 {
	if p.text(name) == "" {
		return fallback
	}
	n, err := strconv.ParseInt(p.text(name), 10, 64)
	if err != nil || n < least || n > most {
		p.refuse(name, fmt.Sprintf("a whole number from %d to %d", least, most))
		return fallback
	}
	return n
}

// limit cuts a larger page down to the largest: next_cursor then says that there is more.
func (p *params) limit(fallback int) int {
	const absurd = 1_000_000
	return int(min(p.number("limit", int64(fallback), 1, absurd), largestPage))
}

// cursor reads a cursor that is a number.
func (p *params) cursor() int64 {
	n, err := strconv.ParseInt(p.text("cursor"), 10, 64)
	if p.text("cursor") != "" && (err != nil || n < 1) {
		p.refuse("cursor", "the next_cursor of an earlier answer")
		return 0
	}
	return n
}

func (p *params) moment(name string) time.Time {
	// A + that was not escaped arrives as a space.
	t, err := time.Parse(time.RFC3339, strings.ReplaceAll(p.text(name), " ", "+"))
	if p.text(name) != "" && err != nil {
		p.refuse(name, "a time such as 2027-01-31T22:00:00Z")
	}
	return t
}

func oneOf[T ~string](p *params, name string, options ...T) T {
	value := T(p.text(name))
	if value != "" && !slices.Contains(options, value) {
		p.refuse(name, "one of "+strings.Trim(fmt.Sprint(options), "[]"))
	}
	return value
}

func readJSON[T any](r *http.Request, into *T) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err == nil || tooLarge {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return badRequest(fmt.Sprintf("%s cannot be a JSON %s", wrong.Field, wrong.Value))
	}
	return badRequest("the body must be a JSON object: " + strings.TrimPrefix(err.Error(), "json: "))
}
