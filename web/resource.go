package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'"

// resource is an answer that is ready to send, so that serving it costs a copy and nothing more.
type resource struct {
	plain, zipped variant
}

type variant struct {
	body   []byte
	header http.Header
}

// A gzip writer holds most of a megabyte.
var zippers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:6])
}

func newResource(contentType string, body []byte) *resource {
	const worthZipping = 1000
	tag := digest(body)
	version := func(body []byte, suffix string) variant {
		return variant{body, http.Header{
			"Content-Type": {contentType}, "Content-Length": {strconv.Itoa(len(body))}, "Etag": {`"` + tag + suffix + `"`},
			"Vary": {"Accept-Encoding"}, "Cache-Control": {"no-cache"},
		}}
	}
	r := &resource{plain: version(body, "")}
	zipper, ok := zippers.Get().(*gzip.Writer)
	if r.zipped = r.plain; !ok || len(body) < worthZipping {
		return r
	}
	defer zippers.Put(zipper)
	var zipped bytes.Buffer
	zipper.Reset(&zipped)
	_, _ = zipper.Write(body) // a buffer cannot fail
	_ = zipper.Close()
	r.zipped = version(zipped.Bytes(), "-gzip")
	r.zipped.header["Content-Encoding"] = []string{"gzip"}
	return r
}

func (res *resource) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := res.plain
	if acceptsGzip(r.Header.Get("Accept-Encoding")) {
		v = res.zipped
	}
	header := w.Header()
	for name, value := range v.header {
		header[name] = value
	}
	if known := r.Header.Get("If-None-Match"); known == "*" || strings.Contains(known, v.header["Etag"][0]) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	_, _ = w.Write(v.body) // the client has gone
}

func acceptsGzip(accepted string) bool {
	for option := range strings.SplitSeq(accepted, ",") {
		if name, quality, _ := strings.Cut(option, ";"); strings.TrimSpace(name) == "gzip" {
			return quality == "" || strings.Trim(quality, "q=0. ") != ""
		}
	}
	return false
}

//go:embed assets
var assetFiles embed.FS

func asset(name string) *resource {
	body, _ := assetFiles.ReadFile("assets/" + name) // the names are fixed, and tests fetch each
	return newResource(map[string]string{
		".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml", ".json": "application/json",
	}[path.Ext(name)], body)
}
