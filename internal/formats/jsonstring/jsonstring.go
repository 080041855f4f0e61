// Package jsonstring spells text as a run sends it in JSON. The importer must predict those very bytes.
package jsonstring

import (
	"encoding/json"
	"strings"
)

// Quote returns text as a JSON string, with its quotes.
func Quote(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

// StripQuotes returns what stands between the quotes of a JSON string, with its escapes.
func StripQuotes(quoted string) string { return quoted[1 : len(quoted)-1] }
