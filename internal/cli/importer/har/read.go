package har

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

const mostEntries = 100_000

// entry is a request and its answer, as HAR 1.2 has them, with the additions of Chromium and Playwright.
type entry struct {
	StartedDateTime string
	Time            float64
	ResourceType    string `json:"_resourceType"`
	Request         struct {
		Method, URL string
		Headers     pairs
		PostData    struct {
			MimeType, Text, Encoding string
			Params                   []struct{ Name, Value, FileName, ContentType string }
		}
		BodySize float64
	}
	Response struct {
		Status      status
		Headers     pairs
		Cookies     pairs
		RedirectURL string
		Content     struct{ MimeType, Text, Encoding string }
	}
	Messages []struct {
		Type, Data string
		Opcode     float64
	} `json:"_webSocketMessages"`

	started time.Time
}

// status is a whole number, which some tools write as 200.0 or as "200".
type status int

func (s *status) UnmarshalJSON(data []byte) error {
	const largest = 999
	text := strings.Trim(string(data), `"`)
	if text == "null" || text == "" {
		return nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n != math.Trunc(n) || math.Abs(n) > largest {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[status]()}
	}
	*s = status(n)
	return nil
}

type pairs []struct{ Name, Value string }

func (p pairs) get(name string) string {
	for _, pair := range p {
		if strings.EqualFold(pair.Name, name) {
			return pair.Value
		}
	}
	return ""
}

func (e *entry) body() string {
	content := e.Response.Content
	if content.Encoding == "base64" {
		decoded, _ := base64.StdEncoding.DecodeString(content.Text) // a broken body has nothing to capture
		return string(decoded)
	}
	return content.Text
}

// cookies lists what the answer sets. Firefox puts them all in one header, a line each.
func (e *entry) cookies() pairs {
	all := slices.Clone(e.Response.Cookies)
	for _, header := range e.Response.Headers {
		if !strings.EqualFold(header.Name, "Set-Cookie") {
			continue
		}
		for line := range strings.SplitSeq(header.Value, "\n") {
			if cookie, err := http.ParseSetCookie(line); err == nil {
				all = append(all, pairs{{cookie.Name, cookie.Value}}...)
			}
		}
	}
	return all
}

// readEntries returns the entries in the order in which they began. Its errors quote nothing of the recording.
func readEntries(data []byte) ([]*entry, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	entries, err := decodeEntries(decoder)
	line := 1 + bytes.Count(data[:min(decoder.InputOffset(), int64(len(data)))], []byte("\n"))
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(mismatch.Field, "its type")
		return nil, fmt.Errorf("entry %d, which ends on line %d, is not as a HAR has it: check %s", len(entries)+1, line, field)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("this is not valid JSON, at or after line %d; save the recording again", line)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the recording is cut short; save it again")
	}
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(entries, func(e *entry) bool { return e.started.IsZero() }) {
		slices.SortStableFunc(entries, func(a, b *entry) int { return a.started.Compare(b.started) })
	}
	return entries, nil
}

var errNoEntries = errors.New("this is not a HAR: it has no list at log.entries")

// decodeEntries takes one at a time, so that too many are refused before they fill the memory.
func decodeEntries(decoder *json.Decoder) ([]*entry, error) {
	if err := cmp.Or(enter(decoder, "log"), enter(decoder, "entries")); err != nil {
		return nil, err
	}
	if token, err := decoder.Token(); token != json.Delim('[') {
		return nil, cmp.Or(err, errNoEntries)
	}
	var entries []*entry
	for decoder.More() {
		if len(entries) == mostEntries {
			return nil, fmt.Errorf("the recording has more than %d requests; record only the journey itself", mostEntries)
		}
		e := &entry{}
		if err := decoder.Decode(e); err != nil {
			return entries, err
		}
		e.started, _ = time.Parse(time.RFC3339, e.StartedDateTime) // without it, the file's order is kept
		entries = append(entries, e)
	}
	_, err := decoder.Token()
	return entries, err
}

// enter reads an object up to the value of a key.
func enter(decoder *json.Decoder, key string) error {
	if token, err := decoder.Token(); token != json.Delim('{') {
		return cmp.Or(err, errNoEntries)
	}
	for {
		token, err := decoder.Token()
		if err != nil || token == key {
			return err
		} else if token == json.Delim('}') {
			return errNoEntries
		} else if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
}
