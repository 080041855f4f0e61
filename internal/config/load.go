package config

import (
	"cmp"
	"fmt"
	"os"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config/source"
	"github.com/probe/probe/internal/config/source/files"
)

// Load reads a file, or every YAML file under a folder. Its error is [Problems].
func Load(path string) (*Config, error) {
	c, _, err := Origin{Path: path}.Load()
	return c, err
}

// Parse reads text as if it were in a file of that name.
func Parse(name string, text []byte, lookUpEnv func(string) (string, bool)) (*Config, error) {
	reading := files.FromText(name, text)
	return newSections(name, reading.Folder, reading.Documents, lookUpEnv).config()
}

// LoadProcess reads only what is needed to find a running probe, so it works without the journeys' secrets.
func LoadProcess(path string) (Process, error) {
	reading := files.Read(path)
	s := newSections(path, reading.Folder, reading.Documents, os.LookupEnv)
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

// newSections takes the documents of any source. path names them as a whole, and folder is where the database goes.
func newSections(path, folder string, documents []source.Document, lookUpEnv func(string) (string, bool)) *sections {
	s := &sections{
		decoder:      &decoder{lookUpEnv: lookUpEnv, spoiled: map[*yaml.Node]bool{}},
		path:         path,
		folder:       folder,
		lists:        map[string][]value{},
		singles:      map[string]value{},
		fileDefaults: map[*file]value{},
	}
	for _, document := range documents {
		s.addFile(document)
	}
	return s
}

func (s *sections) addFile(document source.Document) {
	var roots []*yaml.Node
	f, problem := newFile(document)
	if problem == nil {
		roots, problem = f.parse()
	}
	if problem != nil {
		s.problems = append(s.problems, *problem)
		s.unreadable = true
	}
	for _, node := range roots {
		root := value{decoder: s.decoder, file: f, node: node, key: "the config"}
		if !root.isNull() {
			root.object("the config", s.addDocument)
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
