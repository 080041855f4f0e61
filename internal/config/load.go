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
	s.skipsPeople = true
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
	unreadable   bool    // some file is not YAML, so whatever seems to be missing may be in it
	running      Running // nil but for a reload
}

// topLevelKeys declares the sections. Unlike other keys, they are gathered from every file before any is read.
var topLevelKeys = []struct {
	key         string
	shape       shape
	description string
}{
	{"journeys", mappings, "What customers do."},
	{"defaults", mapping, "Settings for every journey."},
	{"file_defaults", mapping, "Settings for the journeys of this file alone, on top of defaults."},
	{"shared_steps", mappings, "Steps that journeys take in with use."},
	{"safety", mapping, "What journeys may do beyond reading."},
	{"browser", mapping, "The browser of browser steps."},
	{"kubernetes", mapping, "Journeys that come from a cluster, and what its namespaces may do."},
	{"services", mappings, "What journeys test."},
	{"notifiers", mappings, "Where alerts go. Each has a name, and one kind of destination."},
	{"routes", mappings, "Which alerts go to which notifiers. One that matches no route goes to all."},
	{"maintenance", mappings, "Windows in which failures page nobody."},
	{"controls", scalars, "URLs outside your system. If they all fail too, probe blames its own network."},
	{"heartbeat", scalar | mapping, "A URL to call while journeys are running."},
	{"location", scalar, "Where this probe runs. It labels runs, metrics and alerts."},
	{"fleet", mapping, "Joins probes in several locations, which then give one verdict."},
	{"listen", mapping, "The listeners."},
	{"storage", mapping, "The database."},
	{"status_page", mapping, "The look of the status page."},
	{"metrics", mapping, "What /metrics has."},
	{"tracing", mapping, "Traces."},
}

// newSections takes the documents of any source. path names them as a whole, and folder is where the database goes.
func newSections(path, folder string, documents []source.Document, lookUpEnv func(string) (string, bool)) *sections {
	return newSectionsInPieces(path, folder, documents, lookUpEnv, pieceSizeFor(documents))
}

func newSectionsInPieces(path, folder string, documents []source.Document, lookUpEnv func(string) (string, bool), pieceSize int) *sections {
	s := &sections{
		decoder:      &decoder{lookUpEnv: lookUpEnv, spoiled: map[*yaml.Node]bool{}},
		path:         path,
		folder:       folder,
		lists:        map[string][]value{},
		singles:      map[string]value{},
		fileDefaults: map[*file]value{},
	}
	for _, document := range documents {
		s.addFile(document, pieceSize)
	}
	return s
}

func (s *sections) addFile(document source.Document, pieceSize int) {
	var roots []*yaml.Node
	f, problem := newFile(document)
	if problem == nil && pieceSize > 0 {
		roots = f.parseInPieces(pieceSize)
	}
	if problem == nil && roots == nil {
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
	for _, section := range topLevelKeys {
		v := o.get(section.key, section.shape, section.description)
		switch {
		case !v.present():
		case section.shape.has(list):
			s.lists[v.key] = append(s.lists[v.key], v.list()...)
		case v.key == "file_defaults":
			s.addFileDefaults(v)
		default:
			s.addSingle(v)
		}
	}
}

func (s *sections) addSingle(v value) {
	first := s.single(v.key)
	if !first.present() {
		s.singles[v.key] = v
		return
	}
	advice := "keep it in one place"
	if v.key == "defaults" && first.file != v.file {
		advice += ", or write file_defaults for the journeys of this file alone"
	}
	v.problemf("%s is already set at %s; %s", v.key, first.position(), advice)
}

func (s *sections) single(key string) value {
	return cmp.Or(s.singles[key], value{decoder: s.decoder, key: key})
}

func (s *sections) config() (*Config, error) {
	if s.unreadable {
		return nil, s.problems.tidy()
	}
	cluster := s.readCluster()
	isHub := s.single("fleet").member("role").word() == "hub" // it can learn the journeys from its agents
	if len(s.lists["journeys"]) == 0 && !cluster.IsOn() && !isHub && len(s.problems) == 0 {
		s.problems = append(s.problems, Problem{Position{File: s.path},
			"the config has no journeys; add one, such as journeys: [{name: home, steps: [{url: https://shop.example.com/}]}]"})
	}
	s.collectSecrets()
	c := &Config{Process: s.process(), Location: s.single("location").name(), Cluster: cluster, secrets: s.secrets}
	c.Fleet = s.readFleet(c)
	services := s.readServices(c)
	s.readJourneys(c, services)
	services.finish(c)
	notifiers := s.readNotifiers(c)
	s.readRoutes(c, services, notifiers)
	s.readMaintenance(c, services)
	s.readSelfChecks(c)
	s.readStatusPage(c)
	s.readTracing(c)
	s.readBrowserOptions(c)
	if c.IsAgent() {
		s.quietenAgent(c)
	}
	s.single("metrics").object("metrics", func(o *object) {
		per := o.get("per", scalar, "With service, its journeys are added up, which makes far fewer series.", "journey", "service")
		c.MetricsPerService = choice(per, "journey", "journey", "service") == "service"
	})
	if len(s.problems) > 0 {
		return nil, s.problems.tidy()
	}
	c.Warnings = s.warnings.tidy()
	return c, nil
}

// names finds two things of one kind with the same name.
type names map[string]Position

// claim returns "" for a name that is missing or taken.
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
