package blackbox

import (
	"fmt"
	"path"
	"path/filepath"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
)

// TargetFile is a file that file_sd_configs name. Prometheus's config is not trusted to choose what is read, and its
// paths are those of another machine, so the user gives each file, and it is matched by its base name.
type TargetFile struct {
	name   string
	groups []*config.Tree
	used   bool
}

// ReadTargetFile reads JSON or YAML.
func ReadTargetFile(name, text string) (*TargetFile, error) {
	documents, err := config.ReadTrees(name, []byte(text))
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 || documents[0].Kind != config.TreeList {
		return nil, fmt.Errorf("%s: this is not a file for file_sd_configs, which is a list of targets and their labels", name)
	}
	return &TargetFile{name: name, groups: documents[0].Children}, nil
}

// targetGroup is targets with their labels. file is what Prometheus calls the file that holds them, if one does.
type targetGroup struct {
	*draft.Section
	file string
}

func targetGroups(job *draft.Section, files []*TargetFile) (groups []targetGroup) {
	for _, static := range job.Sections("static_configs") {
		groups = append(groups, targetGroup{Section: static})
	}
	taken := map[*TargetFile]bool{}
	for _, discovery := range job.Sections("file_sd_configs") {
		for _, pattern := range discovery.Texts("files") {
			found := false
			for _, f := range files {
				base := filepath.Base(f.name)
				if matches, _ := path.Match(path.Base(pattern), base); !matches { // a broken pattern matches nothing
					continue
				}
				found = true
				if !taken[f] {
					groups = append(groups, f.read(path.Join(path.Dir(pattern), base), job.Notes)...)
				}
				taken[f] = true
			}
			if !found {
				job.Notef("job %s: the targets in %s are left out; give each such file with --file-sd", job.Text("job_name"), pattern)
			}
		}
	}
	return groups
}

func (f *TargetFile) read(as string, notes *draft.Notes) (groups []targetGroup) {
	f.used = true
	for _, group := range f.groups {
		groups = append(groups, targetGroup{draft.NewSection(group, notes), as})
	}
	return groups
}
