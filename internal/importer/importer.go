// Package importer turns curl commands, HAR recordings and other monitors' configs into a probe config. It sends
// nothing, and reads no file.
package importer

import (
	"fmt"

	"github.com/probe/probe/internal/importer/curl"
	"github.com/probe/probe/internal/importer/draft"
)

// Options is what an input cannot say for itself.
type Options struct {
	// Name is what errors call the input.
	Name string
}

// Import converts the input. If nothing could be imported, the result still has the notes that say why.
func Import(data []byte, o Options) (draft.Config, error) {
	if len(data) > curl.Largest {
		return draft.Config{}, fmt.Errorf("%s is larger than %d MiB", o.Name, curl.Largest>>20)
	}
	d, text := &draft.Draft{}, string(data)
	if err := curl.Import(d, text); err != nil {
		return draft.Config{}, fmt.Errorf("%s: %w", o.Name, err)
	}
	return d.Write("curl", text)
}
