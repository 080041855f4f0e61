package blackbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// Scraped returns the targets that a Prometheus config has the exporter probe.
func Scraped(name, text string, files []*TargetFile, notes *draft.Notes) ([]Target, error) {
	documents, err := draft.Documents(name, text, "scrape_configs")
	if err != nil {
		return nil, err
	} else if len(documents) == 0 {
		return nil, fmt.Errorf("%s: this is not a Prometheus config with scrape_configs", name)
	}
	var targets []Target
	for _, document := range documents {
		top := draft.NewSection(document, notes)
		top.Lacks("scrape_config_files", "give those files as --prometheus, one at a time")
		global := top.Section("global")
		for _, job := range top.Sections("scrape_configs") {
			if !strings.HasSuffix(job.Text("metrics_path"), "/probe") {
				if draft.Child(job.Get("params"), "module") != nil {
					notes.Notef("job %s is left out: it names a module, but its metrics_path is not /probe", job.Text("job_name"))
				}
				continue
			}
			usual := Target{
				Every:   cmp.Or(job.Duration("scrape_interval"), global.Duration("scrape_interval"), time.Minute),
				Timeout: cmp.Or(job.Duration("scrape_timeout"), global.Duration("scrape_timeout"), 10*time.Second),
			}
			usual.Timeout = min(usual.Timeout, usual.Every)
			targets = append(targets, jobTargets(job, files, usual)...)
			if len(targets) > draft.MostSteps {
				return nil, fmt.Errorf("%s: %w", name, draft.ErrTooManySteps)
			}
		}
	}
	for _, f := range files {
		if !f.used {
			return nil, fmt.Errorf("%s: no job that probes has a file of this name in its file_sd_configs; rename it", f.name)
		}
	}
	if len(targets) == 0 {
		notes.Notef("%s has no job with metrics_path: /probe and targets that are listed", name)
	}
	return targets, nil
}

func jobTargets(job *draft.Section, files []*TargetFile, usual Target) (targets []Target) {
	name := job.Text("job_name")
	for _, key := range job.Keys() {
		if strings.HasSuffix(key, "_sd_configs") && key != "file_sd_configs" {
			job.Notef("job %s: the targets of %s are not looked up; give them with --target", name, key)
		}
	}
	rules, err := readRules(job)
	if err != nil {
		job.Notef("job %s is left out: %v", name, err)
		return nil
	}
	shared := map[string]string{"job": name}
	params := job.Section("params")
	for _, key := range []string{"module", "target", "hostname"} {
		shared["__param_"+key] = cmp.Or(params.Texts(key)...)
	}
	for _, group := range targetGroups(job, files) {
		own := maps.Clone(shared)
		own["__meta_filepath"] = group.file
		for _, f := range group.Fields("labels") {
			own[f.Name] = f.Value
			if !strings.HasPrefix(f.Name, "__") && f.Name != "module" {
				job.Notef("job %s: the targets' labels are not carried over; a service can have labels", name)
			}
		}
		for _, address := range group.Texts("targets") {
			labels := maps.Clone(own)
			target := usual
			labels["__address__"] = address
			if !relabel(labels, rules) {
				continue
			}
			target.Module = cmp.Or(labels["__param_module"], usualModule)
			target.Address = labels["__param_target"]
			target.Hostname = labels["__param_hostname"]
			if labels["__scrape_interval__"]+labels["__scrape_timeout__"] != "" {
				job.Notef("job %s: a target's own interval and timeout are not carried over; it has the job's", name)
			}
			if target.Address == "" {
				job.Notef("job %s: targets that relabel_configs give no __param_target are left out", name)
				continue
			}
			targets = append(targets, target)
			if len(targets) > draft.MostSteps {
				return targets
			}
		}
	}
	return targets
}

// rule is one of relabel_configs.
type rule struct {
	action, separator, target, replacement string
	sources                                []string
	pattern                                *regexp.Regexp
}

func readRules(job *draft.Section) ([]rule, error) {
	const most = 200
	var rules []rule
	for _, s := range job.Sections("relabel_configs") {
		text := func(key, fallback string) string {
			if s.Has(key) {
				return s.Text(key)
			}
			return fallback
		}
		r := rule{
			action: strings.ToLower(text("action", "replace")), separator: text("separator", ";"), target: s.Text("target_label"),
			replacement: text("replacement", "$1"), sources: s.Texts("source_labels"),
		}
		var err error
		r.pattern, err = regexp.Compile("^(?s:" + text("regex", "(.*)") + ")$")
		switch {
		case r.action == "labeldrop" || r.action == "labelkeep" || r.action == "labelmap":
			job.Notef("job %s: %s in relabel_configs is not applied", job.Text("job_name"), r.action)
			continue
		case err != nil || len(rules) == most || !slices.Contains([]string{"replace", "keep", "drop", "lowercase", "uppercase"}, r.action):
			return nil, errors.New("its relabel_configs go beyond replace, keep, drop, lowercase and uppercase; " +
				"give its targets with --target")
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// relabel reports whether Prometheus keeps the target.
func relabel(labels map[string]string, rules []rule) bool {
	const longest = 8 << 10 // rules that each double a label would soon fill the memory
	for _, r := range rules {
		values := make([]string, len(r.sources))
		for i, source := range r.sources {
			values[i] = labels[source]
		}
		value := strings.Join(values, r.separator)
		if len(value) > longest {
			labels["__param_target"] = ""
			return true
		}
		match := r.pattern.FindStringSubmatchIndex(value)
		switch {
		case r.action == "keep" && match == nil, r.action == "drop" && match != nil:
			return false
		case r.action == "lowercase":
			labels[r.target] = strings.ToLower(value)
		case r.action == "uppercase":
			labels[r.target] = strings.ToUpper(value)
		case r.action == "replace" && match != nil:
			target := string(r.pattern.ExpandString(nil, r.target, value, match))
			labels[target] = string(r.pattern.ExpandString(nil, r.replacement, value, match))
		}
	}
	return true
}
