package har

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/humanize"
)

// browserHeaders say who the browser is and what it has cached, or are set by probe.
var browserHeaders = draft.Set(`host cookie user-agent accept-encoding cache-control pragma priority dnt upgrade upgrade-insecure-requests
	purpose x-client-data if-range alt-used`)

func (x *exchange) fillRequest(d *draft.Draft) {
	s := x.step
	for _, header := range x.Request.Headers {
		switch lower := strings.ToLower(header.Name); {
		case strings.HasPrefix(lower, ":"), lower == "accept" && header.Value == "*/*":
		case browserHeaders[lower], strings.HasPrefix(lower, "sec-"), lower == "referer" && s.IsSafe():
			d.Notef("the browser's own headers are left out, such as User-Agent, Sec-* and those for its cache")
		case lower == "accept" && strings.HasPrefix(header.Value, "text/html,"):
			s.AddHeader("Accept", "text/html,*/*;q=0.8")
		case header.Name == lower: // as all are in HTTP/2
			s.AddHeader(http.CanonicalHeaderKey(header.Name), header.Value)
		default:
			s.AddHeader(header.Name, header.Value)
		}
	}
	s.RemoveConditions()
	if s.Protocol != nil {
		x.fillWebSocket(d.VaultFor(s.URL.Host()))
	} else {
		x.fillBody()
	}
}

func (x *exchange) fillBody() {
	s := x.step
	posted := x.Request.PostData
	length, _ := strconv.Atoi(x.Request.Headers.get("Content-Length")) // zero without one
	if posted.MimeType != "" && (posted.Text != "" || len(posted.Params) > 0) {
		s.DefaultHeader("Content-Type", posted.MimeType)
	}
	switch {
	case posted.Text != "" && posted.Encoding == "base64":
		decoded, err := base64.StdEncoding.DecodeString(posted.Text)
		if err != nil {
			s.Losef("the recorded body is not the base64 that it claims to be; add it")
			return
		}
		s.SetBody(string(decoded))
	case posted.Text != "":
		_, isCompressed := s.Header("Content-Encoding")
		if isCompressed || strings.ContainsRune(posted.Text, utf8.RuneError) && length != len(posted.Text) {
			s.Losef("the body was not text, and the recording lacks its bytes; put them in its place")
		}
		s.SetBody(posted.Text)
	case len(posted.Params) > 0 && strings.HasPrefix(posted.MimeType, "multipart/"):
		var parts []draft.Part
		for _, p := range posted.Params {
			parts = append(parts, draft.Part{Name: p.Name, Value: p.Value, Filename: p.FileName, ContentType: p.ContentType})
		}
		s.RemoveHeader("Content-Type")
		s.SetParts(parts)
	case len(posted.Params) > 0:
		var encoded, listed []string
		for _, p := range posted.Params {
			encoded = append(encoded, url.QueryEscape(p.Name)+"="+url.QueryEscape(p.Value))
			listed = append(listed, p.Name+"="+p.Value)
		}
		body := strings.Join(encoded, "&")
		sent := cmp.Or(length, int(x.Request.BodySize))
		// Some tools list the fields still encoded, which only the length can tell.
		if asListed := strings.Join(listed, "&"); len(asListed) == sent && len(body) != sent {
			body = asListed
		}
		s.SetBody(body)
	default:
		if !s.IsSafe() && (length > 0 || x.Request.BodySize > 0) {
			s.Losef("the recording lacks this request's body; add it")
		}
	}
}

// noteCookies keeps the cookies' values out of the config, and names those that the jar will lack.
func noteCookies(d *draft.Draft, exchanges []*exchange) {
	set := map[string]bool{}
	lacking := map[string]bool{}
	hasCredentials := false
	for _, x := range exchanges {
		vault := d.VaultFor(x.step.URL.Host())
		hide := func(name, value string) {
			const shortest = 12
			hasCredentials = true
			if len(value) >= shortest && draft.LooksRandom(value) {
				vault.Hide(name, "the cookie "+name, value)
			}
		}
		for cookie := range strings.SplitSeq(x.Request.Headers.get("Cookie"), ";") {
			if name, value, found := strings.Cut(strings.TrimSpace(cookie), "="); found {
				hide(name, value)
				if !set[name] {
					lacking[name] = true
				}
			}
		}
		for _, cookie := range x.cookies() {
			set[cookie.Name] = true
			hide(cookie.Name, cookie.Value)
		}
		hasCredentials = hasCredentials || x.Request.Headers.get("Authorization") != ""
	}
	if len(lacking) > 0 {
		d.Notef("these cookies were there before, or set by a script, and are not sent; "+
			"if one is the session, record again from the login, in a private window: %s",
			humanize.List(slices.Sorted(maps.Keys(lacking)), 12))
	}
	if !hasCredentials && len(exchanges) > 1 {
		d.Notef(`the recording has no cookies and no Authorization header; ` +
			`if the journey needs a token, export it from Chrome "with sensitive data"`)
	}
}
