package config

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config/source/files"
	"github.com/probe/probe/internal/humanize"
)

// LoadToCheck is [Load] for running the named journeys once. If a variable or a secret file is missing, it does without
// all that these journeys do not need, and the config has only them, the storage, the location and the fleet.
func LoadToCheck(path string, journeys []string) (*Config, error) {
	reading := files.Read(path)
	whole := newSections(path, reading.Folder, reading.Documents, os.LookupEnv)
	c, err := whole.config()
	if err == nil || len(journeys) == 0 || !whole.lacksSecret {
		return c, err
	}
	reading = files.Read(path)
	return newSections(path, reading.Folder, reading.Documents, os.LookupEnv).configOf(journeys)
}

// configOf reads the other journeys too, and sets their problems aside. The name of a group of dry runs can depend on
// them, and quarantines are stored under that name.
func (s *sections) configOf(wanted []string) (*Config, error) {
	c := &Config{Process: s.processWithoutListeners(), Location: s.single("location").name()}
	ofFleet := s.aside(func() { c.Fleet = s.readFleet(c) })
	common := defaults{settings: builtIn}.overriddenByBlock(s.single("defaults"))
	r := s.newJourneyReader(c, map[*file]defaults{})
	ofFile := map[*file]Problems{}
	found := map[string]bool{}
	var ofUnknownSteps Problems // any of those steps could give its name to the group of a later dry run
	for v := range s.takeJourneys() {
		if _, known := r.defaults[v.file]; !known {
			ofFile[v.file] = s.aside(func() { r.defaults[v.file] = s.withFileDefaults(common, v.file) })
		}
		expandMatrix(v, func(v value, combination string) {
			var j Journey
			var name string
			problems := s.aside(func() {
				v.object("a journey", func(o *object) { j, name, _ = r.readJourney(o, combination) })
			})
			if name != "" && (slices.Contains(wanted, name) || j.Matrix != "" && slices.Contains(wanted, j.Matrix)) {
				found[name], found[j.Matrix] = true, true
				s.problems = slices.Concat(s.problems, ofFile[v.file], problems)
				c.Journeys = append(c.Journeys, j)
				if len(j.dryRunGroups) > 0 {
					s.problems = append(s.problems, ofUnknownSteps...)
				}
				if len(j.dryRunGroups) > 0 || j.Journey != nil && j.Writes() { // it takes turns with the fleet
					s.problems = append(s.problems, ofFleet...)
				}
			}
			if j.lacksSteps {
				ofUnknownSteps = append(ofUnknownSteps, problems...)
			}
		})
		if s.expanded > mostNodes {
			v.refuseExpansion()
			break
		}
	}
	for _, name := range wanted {
		if !found[name] && len(s.problems) == 0 {
			hint := humanize.DidYouMean(name, slices.Sorted(maps.Keys(r.taken)), "")
			s.problems = append(s.problems, Problem{Position{File: s.path}, fmt.Sprintf("there is no journey named %q%s", name, hint)})
		}
	}
	if len(s.problems) > 0 {
		return nil, s.problems.tidy()
	}
	if len(ofFleet) > 0 {
		c.Fleet = nil
	}
	return c, nil
}

func (s *sections) processWithoutListeners() Process {
	delete(s.singles, "listen")
	return s.process()
}

func (s *sections) withFileDefaults(common defaults, f *file) defaults {
	if block, isSet := s.fileDefaults[f]; isSet {
		return common.overriddenByBlock(block)
	}
	return common
}

// aside returns the problems that read meets, without reporting them. A value that read finds unusable is reported again
// by whatever shares it.
func (d *decoder) aside(read func()) Problems {
	problems, spoiled := d.problems, d.spoiled
	defer func() { d.problems, d.spoiled = problems, spoiled }()
	d.problems = nil
	d.spoiled = map[*yaml.Node]bool{}
	read()
	return d.problems
}
