package answer

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
)

// IsEventStream reports whether the answer is server-sent events, which need never end.
func (a *Answer) IsEventStream() bool {
	const mediaType = "text/event-stream"
	header := a.Header.Get("Content-Type")
	return strings.EqualFold(header[:min(len(header), len(mediaType))], mediaType)
}

// ReadEvents takes the place of Read for an event stream. The first event that is wanted becomes the body, and its data
// the JSON. If the stream ends without one, the body is the whole stream, and the JSON its last data.
func (a *Answer) ReadEvents(res *http.Response, isWanted func(event *Answer) bool) (whole bool) {
	events := &eventWatcher{in: res.Body, of: a, isWanted: isWanted}
	watched := http.Response{Header: res.Header.Clone(), Body: io.NopCloser(events), ContentLength: res.ContentLength}
	switch strings.ToLower(strings.Join(res.Header["Content-Encoding"], ",")) {
	case "", "identity":
	case "gzip": // the only one that probe asks for, and its decoder is small
		events.in = &lazyGzip{in: res.Body}
		watched.Header.Del("Content-Encoding")
		watched.ContentLength = -1
	default:
		return a.Read(res)
	}
	whole = a.Read(&watched)
	a.eventData = events.lastData
	if events.found == nil {
		return whole
	}
	a.Body = events.found.Body
	a.size = 0
	a.Unusable = nil
	a.CutShort = false
	a.Budget.Body.Fit(0)
	return false
}

// lazyGzip reads the gzip header at the first Read, so that a failure there is one of the body.
type lazyGzip struct {
	in      io.Reader
	decoder *gzip.Reader
}

func (g *lazyGzip) Read(p []byte) (int, error) {
	if g.decoder == nil {
		decoder, err := gzip.NewReader(g.in)
		if err != nil {
			return 0, err
		}
		g.decoder = decoder
	}
	return g.decoder.Read(p)
}

// eventWatcher passes a stream on, and ends it at the first event that is wanted. It tries each event once, on its own,
// so its work is in proportion to the stream.
type eventWatcher struct {
	in       io.Reader
	of       *Answer
	isWanted func(*Answer) bool
	found    *Answer
	lastData []byte

	event    []byte // what has come of the current one, with line feeds for line ends
	tooLarge bool
	inLine   bool
	afterCR  bool
}

func (w *eventWatcher) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	for _, c := range p[:n] {
		if !w.endsEvent(c) {
			continue
		}
		if late := w.of.CheckTime(); late != nil {
			return 0, late
		}
		if w.tryEvent() {
			return 0, errEventFound
		}
	}
	return n, err
}

var errEventFound = errors.New("the rest of the stream is not needed")

// endsEvent takes the next byte. A line ends with CR, LF or both, and an event with an empty line.
func (w *eventWatcher) endsEvent(c byte) bool {
	isRestOfLineEnd := c == '\n' && w.afterCR
	w.afterCR = c == '\r'
	if isRestOfLineEnd {
		return false
	}
	if c == '\r' {
		c = '\n'
	}
	if c == '\n' && !w.inLine {
		return true
	}
	w.inLine = c != '\n'
	w.tooLarge = len(w.event) == SmallBody
	if !w.tooLarge {
		w.event = append(w.event, c)
	}
	return false
}

func (w *eventWatcher) tryEvent() bool {
	text := bytes.TrimPrefix(w.event, []byte("\uFEFF"))
	w.event = w.event[:0]
	if w.tooLarge {
		w.tooLarge = false
		w.lastData = nil // or an earlier event would be judged in its place
		return false
	}
	if len(text) == 0 {
		return false
	}
	a := w.of
	event := &Answer{URL: a.URL, Status: a.Status, Header: a.Header, Handshake: a.Handshake, Body: text, eventData: dataOf(text)}
	if w.isWanted(event) {
		w.found = event
	}
	if w.found != nil || len(event.eventData) > 0 {
		w.lastData = event.eventData
	}
	return w.found != nil
}

// dataOf joins an event's data lines. It is never nil.
func dataOf(event []byte) []byte {
	data := []byte{}
	for line := range bytes.Lines(event) {
		if value, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(data, bytes.TrimPrefix(value, []byte(" "))...)
		}
	}
	return data
}
