package checks

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/types/ref"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/probe/probe/internal/retryafter"

	"github.com/probe/probe/internal/humanize"
)

// answer is what a server sent back.
type answer struct {
	// run pays for the work on it. It is nil for an answer that is known to be small.
	run             *run
	isOfDryRun      bool
	status          int
	header, trailer http.Header
	security        *security
	body            []byte
	// ownTime is the part of duration that probe spent on its own account.
	duration, ownTime time.Duration
	passed            bool // its step has
	// unusable is why body is not the whole, decoded body; cutShort says that the transfer was the reason.
	unusable error
	cutShort bool

	decoded    ref.Val
	decodedErr error
	page       ref.Val
}

// latency is how long the server took.
func (a *answer) latency() time.Duration { return a.duration - a.ownTime }

// bodyHead is as much of a body as is ever quoted from.
const bodyHead = 64 << 10

// encodedLimit allows for a body that compression has made longer.
func encodedLimit(limit int64) int64 { return limit + limit/64 + 1024 }

// read takes in the whole body, and reports whether the transfer has ended. It decodes only afterwards, so that no
// decoder's memory depends on a server's pace.
func (a *answer) read(res *http.Response) (whole bool) {
	limit, encoding := a.run.journey.maxBody, res.Header["Content-Encoding"]
	wireLimit, spare := limit, int64(0)
	if len(encoding) > 0 {
		wireLimit, spare = encodedLimit(limit), limit
	}
	wire, err := a.receive(res.Body, wireLimit, res.ContentLength, spare)
	_, tooLarge := errors.AsType[tooLargeError](err)
	switch {
	case tooLarge || err == nil && int64(len(wire)) > wireLimit:
		a.body, a.unusable = decodeHead(wire, encoding), tooLargeError(limit)
	case err != nil:
		a.body, a.unusable, a.cutShort = decodeHead(wire, encoding), err, true
	default:
		whole = true
		a.body, a.unusable = a.decode(wire, encoding)
	}
	if a.unusable == nil {
		a.body, a.trailer = toUTF8(a.body, res.Header.Get("Content-Type")), res.Trailer
	}
	a.run.bodyHold.Fit(int64(cap(a.body)))
	return whole
}

// skim is read for a body that nothing reads. It keeps only the start, to quote from.
func (a *answer) skim(res *http.Response) (whole bool) {
	limit, encoding := a.run.journey.maxBody, res.Header["Content-Encoding"]
	wire, err := readAtMost(res.Body, min(limit, bodyHead)+1, res.ContentLength)
	whole = err == nil && int64(len(wire)) <= min(limit, bodyHead)
	a.body = decodeHead(wire, encoding)
	if !whole || len(a.body) > bodyHead {
		a.unusable = errBodyNotKept
	}
	if err == nil && !whole {
		_, err = io.CopyN(io.Discard, res.Body, limit+1-int64(len(wire)))
		whole = err == io.EOF //nolint:errorlint // anything that wraps it is a broken transfer
	}
	if err != nil && !whole {
		a.unusable, a.cutShort = err, true
		return false
	}
	if a.unusable != nil {
		a.body = withoutLastRune(a.body)
	}
	a.body, a.trailer = toUTF8(a.body, res.Header.Get("Content-Type")), res.Trailer
	return whole
}

// withoutLastRune keeps UTF-8 that was cut in mid-character from passing for another encoding.
func withoutLastRune(text []byte) []byte {
	for end := len(text) - 1; end >= max(len(text)-utf8.UTFMax, 0); end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text
}

// decodeHead gives what it can of the start of a body.
func decodeHead(wire []byte, encoding []string) []byte {
	if len(encoding) > 0 {
		head, _ := decodeAtMost(wire, encoding, bodyHead, -1)
		return head
	}
	if len(wire) > bodyHead+1 {
		return bytes.Clone(wire[:bodyHead])
	}
	return wire
}

// decodeAtMost gives up to one byte more than limit.
func decodeAtMost(wire []byte, encoding []string, limit, expected int64) ([]byte, error) {
	decoded, err := decompress(bytes.NewReader(wire), encoding, encodedLimit(limit))
	if err != nil {
		return nil, err
	}
	return readAtMost(decoded, limit+1, expected)
}

// decode undoes a Content-Encoding. A body that turns out to be large is begun again once there is room for it.
func (a *answer) decode(wire []byte, encoding []string) ([]byte, error) {
	if len(encoding) == 0 || len(wire) == 0 {
		return wire, nil
	}
	limit := a.run.journey.maxBody
	body, err := decodeAtMost(wire, encoding, min(limit, smallBody), -1)
	if len(body) > smallBody && limit > smallBody {
		if err := a.run.reserve(&a.run.bodyHold, limit-min(limit, a.run.bodyHold.Bytes()), a.isOfDryRun); err != nil {
			return nil, err
		}
		body, err = decodeAtMost(wire, encoding, limit, 2*smallBody)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return body, fmt.Errorf("the body cannot be decoded as %s: %w", encoding[0], err)
	case int64(len(body)) > limit:
		return decodeHead(body, nil), tooLargeError(limit)
	}
	return body, nil
}

// tooLargeError is the max_body that a body has passed.
type tooLargeError int64

func (limit tooLargeError) Error() string {
	return fmt.Sprintf("the body is larger than max_body (%d bytes)", int64(limit))
}

// decompress lets no layer hand more than limit bytes to the next, or a few bytes could stand for hours of work.
func decompress(r io.Reader, contentEncoding []string, limit int64) (io.Reader, error) {
	const (
		mostLayers = 3
		zstdWindow = 8 << 20 // the most that HTTP allows
	)
	if len(contentEncoding) == 0 {
		return r, nil
	}
	layers := strings.Split(strings.ToLower(strings.Join(contentEncoding, ",")), ",")
	if len(layers) > mostLayers {
		return nil, errors.New("too many layers")
	}
	for i, layer := range slices.Backward(layers) {
		if i < len(layers)-1 {
			r = io.LimitReader(r, 2*limit)
		}
		var err error
		switch strings.TrimSpace(layer) {
		case "gzip", "x-gzip":
			r, err = gzip.NewReader(r)
		case "deflate":
			r, err = inflate(r)
		case "br":
			r = brotli.NewReader(r)
		case "zstd":
			// With a concurrency of 1 the decoder starts no goroutine, so it needs no Close.
			r, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
		default: // like browsers, take identity and mistakes such as "utf-8" as no encoding
		}
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// inflate accepts "deflate" with and without the zlib wrapper, since servers send both.
func inflate(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(2)
	if err != nil {
		return nil, err
	}
	if head[0]&0x0f == 8 && (uint(head[0])<<8|uint(head[1]))%31 == 0 {
		return zlib.NewReader(buffered)
	}
	return flate.NewReader(buffered), nil
}

func (a *answer) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(a.header.Get("Content-Type"))
	if mediaType == "" {
		return "not given"
	}
	return mediaType
}

var markup = regexp.MustCompile(`(?is)<(?:script|style|title)\b.*?(?:</(?:script|style|title)>|$)|<[^>]*>`)

// excerpt is the start of the body, in words.
func (a *answer) excerpt(known secrets) string {
	const shown = 160
	head := a.body[:min(len(a.body), bodyHead)]
	if !strings.HasPrefix(http.DetectContentType(head), "text/") {
		return ""
	}
	text := known.hide(string(head))
	if a.mediaType() == "text/html" {
		text = markup.ReplaceAllString(text, " ")
	}
	return humanize.Line(text, shown)
}

// retryAfter is how long the server asked to be left alone.
func (a *answer) retryAfter() time.Duration { return retryafter.Wait(a.header, 24*time.Hour) }
