package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"gopkg.in/yaml.v3"
)

// Load reads a file, or every YAML file under a folder. Its error is [Problems].
func Load(path string) (*Config, error) {
	s, err := read(path, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	c, err := s.config()
	if err == nil {
		c.Origin = Origin{path, s.included}
	}
	return c, err
}

// Parse reads text as if it were in a file of that name.
func Parse(name string, text []byte, lookUpEnv func(string) (string, bool)) (*Config, error) {
	s := newSections(name, filepath.Dir(name), lookUpEnv)
	s.addFile(name, text)
	return s.config()
}

// LoadProcess reads only what is needed to find a running probe, so it works without the journeys' secrets.
func LoadProcess(path string) (Process, error) {
	s, err := read(path, os.LookupEnv)
	if err != nil {
		return Process{}, err
	}
	if !s.unreadable {
		s.problems = nil
	}
	process := s.process()
	if len(s.problems) > 0 {
		return Process{}, s.problems.tidy()
	}
	return process, nil
}

// sections gathers the top-level keys of every document. Lists add up; anything else may be given once.
type sections struct {
	*decoder
	path, folder string
	lists        map[string][]value
	singles      map[string]value
	fileDefaults map[*file]value
	unreadable   bool // some file is not YAML, so whatever seems to be missing may be in it
}

var (
	listSections   = []string{"services", "journeys", "shared_steps", "notifiers", "routes", "maintenance", "controls"}
	singleSections = []string{"location", "listen", "storage", "defaults", "heartbeat", "status_page", "tracing", "metrics"}
)

func newSections(path, folder string, lookUpEnv func(string) (string, bool)) *sections {
	return &sections{
		decoder: &decoder{lookUpEnv: lookUpEnv, spoiled: map[*yaml.Node]bool{}, contents: map[string][]byte{}},
		path:    path, folder: folder, lists: map[string][]value{}, singles: map[string]value{}, fileDefaults: map[*file]value{},
	}
}

func read(path string, lookUpEnv func(string) (string, bool)) (*sections, error) {
	names, err := listFiles(path)
	if err != nil {
		return nil, Problems{fileProblem(path, err)}
	}
	s := newSections(path, path, lookUpEnv)
	if names[0] == path {
		s.folder = filepath.Dir(path)
	}
	for _, name := range names {
		if text, err := readLimited(name, largestFile); err != nil {
			s.problems, s.unreadable = append(s.problems, fileProblem(name, err)), true
		} else {
			s.addFile(name, text)
		}
	}
	return s, nil
}

func (s *sections) addFile(name string, text []byte) {
	var documents []*yaml.Node
	f, problem := newFile(name, text)
	if problem == nil {
		documents, problem = f.parse()
	}
	if problem != nil {
		s.problems, s.unreadable = append(s.problems, *problem), true
	}
	for _, node := range documents {
		if document := (value{decoder: s.decoder, file: f, node: node, key: "the config"}); !document.isNull() {
			document.object("the config", s.addDocument)
		}
	}
}

func (s *sections) addDocument(o *object) {
	for _, key := range listSections {
		s.lists[key] = append(s.lists[key], o.get(key).list()...)
	}
	for _, key := range singleSections {
		v := o.get(key)
		if first := s.single(key); v.present() && first.present() {
			advice := "keep it in one place"
			if key == "defaults" && first.file != v.file {
				advice += ", or write file_defaults for the journeys of this file alone"
			}
			v.problemf("%s is already set at %s; %s", key, first.position(), advice)
		} else if v.present() {
			s.singles[key] = v
		}
	}
	s.addFileDefaults(o.get("file_defaults"))
}

func (s *sections) single(key string) value {
	return cmp.Or(s.singles[key], value{decoder: s.decoder, key: key})
}

func (s *sections) config() (*Config, error) {
	if s.unreadable {
		return nil, s.problems.tidy()
	}
	if len(s.lists["journeys"]) == 0 && len(s.problems) == 0 {
		s.problems = append(s.problems, Problem{Position{File: s.path},
			"the config has no journeys; add one, such as journeys: [{name: home, steps: [{url: https://shop.example.com/}]}]"})
	}
	c := &Config{Process: s.process(), Location: s.single("location").name()}
	services := s.readServices(c)
	s.readJourneys(c, services)
	services.finish(c)
	notifiers := s.readNotifiers(c)
	s.readRoutes(c, services, notifiers)
	s.readMaintenance(c, services)
	s.readSelfChecks(c)
	s.readStatusPage(c)
	s.readTracing(c)
	s.single("metrics").object("metrics", func(o *object) {
		c.MetricsPerService = choice(o.get("per"), "journey", "journey", "service") == "service"
	})
	if len(s.problems) > 0 {
		return nil, s.problems.tidy()
	}
	c.Warnings = s.warnings.tidy()
	return c, nil
}

// names finds two things of one kind with the same name.
type names map[string]Position

func (n names) claim(kind string, v value) string { return n.claimAs(kind, v.name(), v) }

func (n names) claimAs(kind, name string, v value) string {
	if name == "" {
		return ""
	}
	if first, taken := n[name]; taken {
		where := fmt.Sprint(" at ", first)
		if first == v.position() {
			where = ", through the same anchor or matrix"
		}
		v.problemf("another %s is also named %q%s; give each its own name", kind, name, where)
		return ""
	}
	n[name] = v.position()
	return name
}
