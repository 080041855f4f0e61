package render

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// Resource is an answer that is ready to send, with its ETag and its compressed form. Serving it costs only a copy.
type Resource struct {
	plain  variant
	zipped func() variant
}

// variant is a resource in one encoding.
type variant struct {
	body   []byte
	header http.Header
}

// NewResource prepares body for sending. The caller must not change body afterwards.
func NewResource(contentType string, body []byte) *Resource {
	res := NewAsset(contentType, body)
	res.zipped()
	return res
}

// NewAsset is NewResource for what is made at every start, and may never be asked for. It compresses when it first must.
func NewAsset(contentType string, body []byte) *Resource {
	const worthZipping = 1000 // bytes
	sum := sha256.Sum256(body)
	tag := hex.EncodeToString(sum[:6])
	plain := newVariant(contentType, tag, body)
	if len(body) < worthZipping {
		return &Resource{plain: plain, zipped: func() variant { return plain }}
	}
	return &Resource{plain: plain, zipped: sync.OnceValue(func() variant {
		zipped := newVariant(contentType, tag+"-gzip", compress(body))
		zipped.header.Set("Content-Encoding", "gzip")
		return zipped
	})}
}

func newVariant(contentType, tag string, body []byte) variant {
	return variant{body: body, header: http.Header{
		"Content-Type":   {contentType},
		"Content-Length": {strconv.Itoa(len(body))},
		"Etag":           {`"` + tag + `"`},
		"Vary":           {"Accept-Encoding"},
		"Cache-Control":  {"no-cache"},
	}}
}

// gzipWriters are reused because each holds most of a megabyte.
var gzipWriters sync.Pool

func compress(body []byte) []byte {
	writer, reused := gzipWriters.Get().(*gzip.Writer)
	if !reused {
		writer = gzip.NewWriter(nil)
	}
	defer gzipWriters.Put(writer)
	var zipped bytes.Buffer
	writer.Reset(&zipped)
	_, _ = writer.Write(body) // a buffer cannot fail
	_ = writer.Close()
	return zipped.Bytes()
}

func (res *Resource) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := res.plain
	if acceptsGzip(r.Header.Get("Accept-Encoding")) {
		v = res.zipped()
	}
	maps.Copy(w.Header(), v.header)
	if known := r.Header.Get("If-None-Match"); known == "*" || strings.Contains(known, v.header["Etag"][0]) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	_, _ = w.Write(v.body) // fails only if the client has gone
}

func acceptsGzip(accepted string) bool {
	for option := range strings.SplitSeq(accepted, ",") {
		name, quality, _ := strings.Cut(option, ";")
		if strings.TrimSpace(name) == "gzip" {
			refused := quality != "" && strings.Trim(quality, "q=0. ") == "" // such as q=0 or q=0.0
			return !refused
		}
	}
	return false
}
