package checks

import (
	"bufio"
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
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/common/types/ref"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// answer is what a server sent back.
type answer struct {
	status          int
	header, trailer http.Header
	security        *security
	body            []byte
	duration        time.Duration
	// unusable is why body is not the whole, decoded body; cutShort says that the transfer was the reason.
	unusable error
	cutShort bool

	decoded    ref.Val
	decodedErr error
	page       ref.Val
}

// wireReader remembers a failure of the transfer, to tell it from a failure to decode.
type wireReader struct {
	io.Reader
	err error
}

func (w *wireReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}

// read takes in at most limit decoded bytes.
func (a *answer) read(res *http.Response, limit int64) {
	if res.Body == http.NoBody {
		return
	}
	wire := &wireReader{Reader: res.Body}
	decoded, err := decompress(wire, res.Header["Content-Encoding"])
	if err == nil {
		a.body, err = readAtMost(decoded, limit+1, res.ContentLength)
	}
	switch {
	case wire.err != nil:
		a.unusable, a.cutShort = wire.err, true
	case errors.Is(err, io.EOF): // an empty body under a Content-Encoding
	case err != nil:
		a.unusable = fmt.Errorf("the body cannot be decoded as %s: %w", res.Header.Get("Content-Encoding"), err)
	case int64(len(a.body)) > limit:
		a.unusable = errTooLarge(limit)
	default:
		a.body, a.trailer = toUTF8(a.body, res.Header.Get("Content-Type")), res.Trailer
	}
}

// readAtMost starts with room for the size that was announced, within reason.
func readAtMost(r io.Reader, limit, announced int64) ([]byte, error) {
	const leastRoom, mostRoom = 512, 1 << 20
	if announced < 0 {
		announced = leastRoom
	}
	body := make([]byte, 0, min(announced, mostRoom)+1)
	for int64(len(body)) < limit {
		if len(body) == cap(body) {
			body = slices.Grow(body, max(leastRoom, len(body)))
		}
		n, err := r.Read(body[len(body):min(int64(cap(body)), limit)])
		if body = body[:len(body)+n]; err == io.EOF {
			break
		} else if err != nil {
			return body, err
		}
	}
	return body, nil
}

func errTooLarge(limit int64) error {
	return fmt.Errorf("the body is larger than max_body (%d bytes)", limit)
}

func decompress(r io.Reader, contentEncoding []string) (io.Reader, error) {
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
	for _, layer := range slices.Backward(layers) {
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

var markup = regexp.MustCompile(`(?is)<(?:script|style|title)\b.*?</(?:script|style|title)>|<[^>]*>`)

// excerpt is the start of the body, in words.
func (a *answer) excerpt(known secrets) string {
	const searched, shown = 64 << 10, 160
	head := a.body[:min(len(a.body), searched)]
	if !strings.HasPrefix(http.DetectContentType(head), "text/") {
		return ""
	}
	text := known.hide(string(head))
	if a.mediaType() == "text/html" {
		text = markup.ReplaceAllString(text, " ")
	}
	return oneLine(text, shown)
}

// retryAfter is how long the server asked to be left alone.
func (a *answer) retryAfter() time.Duration {
	const longest = 24 * time.Hour
	value := a.header.Get("Retry-After")
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if at, err := http.ParseTime(value); err == nil {
		return min(time.Until(at), longest)
	}
	return 0
}
