package answer

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// encodedLimit allows for a body that compression has made longer.
func encodedLimit(limit int64) int64 { return limit + limit/64 + 1024 }

// Decode undoes a Content-Encoding. A body that turns out to be large is begun again once there is room for it.
func (a *Answer) Decode(wire []byte, encoding []string) ([]byte, error) {
	if len(encoding) == 0 || len(wire) == 0 {
		return wire, nil
	}
	limit := a.Budget.MaxBody
	body, err := decodeAtMost(wire, encoding, min(limit, SmallBody), -1)
	if len(body) > SmallBody && limit > SmallBody {
		missing := limit - min(limit, a.Budget.Body.Bytes())
		if err := a.Budget.ReserveBody(missing, a.Vital); err != nil {
			return nil, err
		}
		body, err = decodeAtMost(wire, encoding, limit, 2*SmallBody)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !a.endsUntidily(wire, encoding, len(body), err):
		return body, fmt.Errorf("the body cannot be decoded as %s: %w", encoding[0], err)
	case int64(len(body)) > limit:
		return decodeHead(body, nil), TooLargeError(limit)
	}
	return body, nil
}

// decodeHead gives what it can of the start of a body.
func decodeHead(wire []byte, encoding []string) []byte {
	if len(encoding) > 0 {
		head, _ := decodeAtMost(wire, encoding, BodyHead, -1)
		return head
	}
	if len(wire) > BodyHead+1 {
		return bytes.Clone(wire[:BodyHead])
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
	if hasZlibHeader(head) {
		return zlib.NewReader(buffered)
	}
	return flate.NewReader(buffered), nil
}

func hasZlibHeader(data []byte) bool {
	return len(data) >= 2 && data[0]&0x0f == 8 && (uint(data[0])<<8|uint(data[1]))%31 == 0
}
