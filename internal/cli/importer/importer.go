// Package importer turns curl commands, browser recordings and other monitors' configs into a probe config. It sends
// nothing, and reads no file.
package importer

import (
	"fmt"

	"github.com/probe/probe/internal/cli/importer/blackbox"
	"github.com/probe/probe/internal/cli/importer/curl"
	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/cli/importer/gatus"
	"github.com/probe/probe/internal/cli/importer/har"
	"github.com/probe/probe/internal/cli/importer/recorder"
	"github.com/probe/probe/internal/formats/textfile"
)

// Largest is the most that any input may have. Only a HAR may have more than largestText.
const (
	Largest     = 256 << 20
	largestText = curl.Largest
)

// Formats lists the values of Options.Format.
var Formats = []string{"curl", "har", "recorder", "gatus", "blackbox"}

// Input is a file's content, and what errors call it.
type Input struct {
	Name string
	Data []byte
}

// Options is what an input cannot say for itself.
type Options struct {
	// Format is detected if it is empty.
	Format string
	// Hosts are those of a HAR to keep, beyond its own site.
	Hosts []string
	// Targets and Prometheus, a scrape config, say what blackbox_exporter probes.
	Targets    []string
	Prometheus *Input
	// FileSD holds files that Prometheus's file_sd_configs name.
	FileSD []Input
}

// Import converts the input. If nothing could be imported, the result still has the notes that say why.
func Import(in Input, o Options) (draft.Config, error) {
	data, err := textfile.Decode(in.Data)
	if err != nil {
		return draft.Config{}, inFile(in.Name, err)
	}
	format, err := o.formatOf(data)
	if err != nil {
		return draft.Config{}, fmt.Errorf("%s: %w", in.Name, err)
	}
	d := &draft.Draft{}
	var source, text string
	if format != "har" {
		text, err = asText(in.Name, data)
		if err != nil {
			return draft.Config{}, err
		}
	}
	switch format {
	case "har":
		source = "a HAR recording"
		err = inFile(in.Name, har.Import(d, data, o.Hosts))
	case "recorder":
		source = "Chrome's Recorder"
		err = inFile(in.Name, recorder.Import(d, data))
	case "curl":
		source = "curl"
		err = inFile(in.Name, curl.Import(d, text))
	case "gatus":
		source = "Gatus"
		err = gatus.Import(d, in.Name, text)
	default:
		source = "blackbox_exporter"
		err = importBlackbox(d, in.Name, text, o)
	}
	if err != nil {
		return draft.Config{}, err
	}
	written, err := d.Write(source, text)
	return written, inFile(in.Name, err)
}

// inFile puts the name of a file in front of an error, if there is one.
func inFile(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func importBlackbox(d *draft.Draft, name, text string, o Options) error {
	modules, err := blackbox.ReadModules(name, text)
	if err != nil {
		return err
	}
	targets, err := modules.Named(o.Targets)
	if err != nil {
		return err
	}
	if o.Prometheus != nil {
		scraped, err := scrapedTargets(d, o)
		if err != nil {
			return err
		}
		targets = append(targets, scraped...)
	}
	if len(o.Targets) == 0 && o.Prometheus == nil {
		return fmt.Errorf("%s: blackbox_exporter's config has no targets; "+
			"give --prometheus FILE, or --target MODULE=TARGET with one of: %s", name, modules)
	}
	return modules.Import(d, targets)
}

func scrapedTargets(d *draft.Draft, o Options) ([]blackbox.Target, error) {
	var files []*blackbox.TargetFile
	for _, in := range o.FileSD {
		text, err := in.text()
		if err != nil {
			return nil, err
		}
		file, err := blackbox.ReadTargetFile(in.Name, text)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	text, err := o.Prometheus.text()
	if err != nil {
		return nil, err
	}
	return blackbox.Scraped(o.Prometheus.Name, text, files, &d.Notes)
}

func (in Input) text() (string, error) {
	data, err := textfile.Decode(in.Data)
	if err != nil {
		return "", inFile(in.Name, err)
	}
	return asText(in.Name, data)
}

func asText(name string, data []byte) (string, error) {
	if len(data) > largestText {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for all but a HAR; import it in parts", name, largestText>>20)
	}
	return string(data), nil
}
