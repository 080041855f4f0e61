package importer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

// signs tell the formats apart. Where several are found, the earliest counts: a later one may be inside a body.
var signs = map[string]*lazyregexp.Regexp{
	"har":        lazyregexp.New(`^\s*\{\s*"log"\s*:`),
	"recorder":   lazyregexp.New(`^\s*\{\s*"(?:title|steps|timeout|selectorAttribute)"\s*:`),
	"script":     lazyregexp.New(`(?m)^(?:const|import) .*['"]@?puppeteer`),
	"curl":       lazyregexp.New(`(?im)^[ \t]*(?:[^\s#:'"]*[ \t]+){0,3}(?:[^\s#'"]*[/\\>])?curl(?:\.exe)?[ \t\\]`),
	"gatus":      lazyregexp.New(`(?m)^[ {]*"?(?:endpoints|suites|external-endpoints)"? *:`),
	"blackbox":   lazyregexp.New(`(?m)^[ {]*"?modules"? *:`),
	"prometheus": lazyregexp.New(`(?m)^scrape_configs *:`),
	"probe":      lazyregexp.New(`(?m)^journeys *:`),
	"other copy": lazyregexp.New(`(?m)^\s*(?:Invoke-WebRequest |Invoke-RestMethod |(?:await )?fetch\()`),
	"archive":    lazyregexp.New(`^(?:PK\x03\x04|\x1f.\x08)`),
}

var notFormats = map[string]string{
	"":           "this is not a curl command, a recording, or a Gatus or blackbox_exporter config; if it is one, name it with --format",
	"prometheus": "this is Prometheus's config; import blackbox_exporter's, and give this one as --prometheus",
	"probe":      "this is a probe config already",
	"other copy": `this is not curl; in the browser, choose "Copy as cURL"`,
	"script":     "this is a Puppeteer script; in the Recorder, export as JSON",
	"archive":    "this is compressed; unpack it first",
}

func detect(data []byte) (format string) {
	const searched = 1 << 20
	if signs["har"].Match(data[:min(len(data), 1024)]) {
		return "har"
	}
	data = data[:min(len(data), searched)]
	earliest := len(data)
	for name, sign := range signs {
		if at := sign.Compiled().FindIndex(data); at != nil && (at[0] < earliest || at[0] == earliest && name < format) {
			format = name
			earliest = at[0]
		}
	}
	// Any other mention of curl counts last, since a config may have one in a comment.
	if format == "" && bytes.Contains(data, []byte("curl")) {
		return "curl"
	}
	return format
}

func (o Options) formatOf(data []byte) (string, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return "", errors.New("there is nothing in it")
	}
	format := o.Format
	if format == "" {
		format = detect(data)
		if notFormats[format] != "" {
			return "", errors.New(notFormats[format])
		}
	}
	switch {
	case !slices.Contains(Formats, format):
		return "", fmt.Errorf("--format must be one of %s", strings.Join(Formats, ", "))
	case format != "har" && len(o.Hosts) > 0:
		return "", fmt.Errorf("--host is for a HAR, but this is read as %s", format)
	case format != "blackbox" && (len(o.Targets) > 0 || o.Prometheus != nil):
		return "", fmt.Errorf("--target and --prometheus are for blackbox_exporter, but this is read as %s", format)
	case len(o.FileSD) > 0 && o.Prometheus == nil:
		return "", errors.New("--file-sd needs --prometheus, whose jobs say how its targets are probed")
	}
	return format, nil
}
