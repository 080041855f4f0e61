// Package difference sets a failing answer against the last one that passed.
package difference

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/lazyregexp"
)

// The kinds of change.
const (
	Status      = "status"
	URL         = "url"
	ContentType = "content_type"
	Title       = "title"
	Size        = "size"
	// FieldRenamed has the old path in Name and Before, and the new one in After. The other kinds of field have types there.
	FieldRenamed = "field_renamed"
	FieldGone    = "field_gone"
	FieldType    = "field_type"
	ListEmpty    = "list_empty"
	FieldNew     = "field_new"
	Certificate  = "certificate"
	Address      = "address"
	Header       = "header"
)

// Change is one way in which two answers differ. Name is the path of a field or the name of a header.
type Change struct {
	Kind, Name, Before, After string
}

// String gives the change as a short sentence.
func (c Change) String() string {
	switch c.Kind {
	case FieldRenamed:
		return fmt.Sprintf("%s is gone, and %s is new", field(c.Before), c.After)
	case FieldGone:
		return field(c.Name) + " is gone"
	case FieldNew:
		return field(c.Name) + " is new"
	case ListEmpty:
		return field(c.Name) + " is now an empty list"
	case FieldType:
		return fmt.Sprintf("%s is now %s (was %s)", field(c.Name), withArticle(c.After), withArticle(c.Before))
	case Title:
		return fmt.Sprintf("the title is now “%s” (was “%s”)", c.After, c.Before)
	}
	subject := cmp.Or(subjects[c.Kind], "header "+c.Name)
	switch {
	case c.Before == "":
		return fmt.Sprintf("%s is new: %s", subject, c.After)
	case c.After == "":
		return fmt.Sprintf("%s is gone (was %s)", subject, c.Before)
	}
	return fmt.Sprintf("%s is now %s (was %s)", subject, c.After, c.Before)
}

var subjects = map[string]string{
	Status: "the status", URL: "the final URL", ContentType: "the content type", Size: "the body's size",
	Certificate: "the certificate", Address: "the address",
}

// Between lists the changes, the most telling first. It leaves out what differs between any two answers, such as ids and dates.
// Either answer may be nil.
func Between(passing, failing *checks.Answer) []Change {
	if passing == nil || failing == nil {
		return nil
	}
	var changes []Change
	note := func(kind, before, after string) {
		if before != "" && after != "" && before != after {
			changes = append(changes, Change{Kind: kind, Before: before, After: after})
		}
	}
	// If no answer came, all of it is gone, and only the way to it is worth comparing.
	if failing.Status != 0 || failing.Size > 0 || len(failing.Headers) > 0 {
		note(Status, strconv.Itoa(passing.Status), strconv.Itoa(failing.Status))
		if before, after := withoutQuery(passing.URL), withoutQuery(failing.URL); !SameURL(before, after) {
			note(URL, before, after)
		}
		note(ContentType, MediaType(passing), MediaType(failing))
		if !Alike(passing.Title, failing.Title) {
			note(Title, passing.Title, failing.Title)
		}
		changes = append(changes, fieldChanges(passing.Fields, failing.Fields)...)
		if max(passing.Size, failing.Size) > 10*min(passing.Size, failing.Size) {
			note(Size, Bytes(passing.Size), Bytes(failing.Size))
		}
	}
	note(Certificate, passing.Certificate, failing.Certificate)
	note(Address, passing.Address, failing.Address)
	if len(failing.Headers) > 0 {
		changes = append(changes, headerChanges(passing.Headers, failing.Headers)...)
	}
	return changes
}

// MediaType is an answer's content type without its parameters.
func MediaType(a *checks.Answer) string {
	mediaType, _, _ := strings.Cut(a.Headers["content-type"], ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// Bytes gives a size as "900 B" or "50 kB".
func Bytes(size int) string {
	if size < 10_000 {
		return fmt.Sprint(size, " B")
	}
	return fmt.Sprint(size/1000, " kB")
}

func withoutQuery(address string) string {
	if at := strings.IndexAny(address, "?#"); at >= 0 {
		return address[:at]
	}
	return address
}

// SameURL takes two paths that differ only in their ids for the same.
func SameURL(a, b string) bool {
	first, err := url.Parse(a)
	second, otherErr := url.Parse(b)
	if err != nil || otherErr != nil {
		return a == b
	}
	sameOrigin := first.Scheme == second.Scheme && first.Host == second.Host
	return sameOrigin && slices.EqualFunc(strings.Split(first.Path, "/"), strings.Split(second.Path, "/"), func(a, b string) bool {
		return a == b || Alike(a, b) && !apiVersion.MatchString(a)
	})
}

var (
	apiVersion = lazyregexp.New(`^v\d+$`)
	figure     = lazyregexp.New(`\b[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b|\w*\d\w*`)
)

// Alike reports whether two texts differ in nothing but ids, times and other figures.
func Alike(a, b string) bool { return a == b || WithoutFigures(a) == WithoutFigures(b) }

// WithoutFigures replaces each word that has a digit in it with #.
func WithoutFigures(text string) string { return figure.ReplaceAllString(text, "#") }
