package manifests

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

const (
	journeyKind    = "Journey"
	journeyVersion = "probe.monitoring/v1alpha1"
)

// object is one manifest, and where it was written.
type object struct {
	file                  string
	node                  *yaml.Node
	kind, namespace, name string
	namesNamespace        bool
}

func (s *set) addDocument(document source.Document) {
	roots, problem := config.ParseYAML(document)
	if problem != nil {
		s.problems = append(s.problems, *problem)
	}
	for _, root := range roots {
		if root.Tag == "!!null" {
			continue // a template that gave nothing
		}
		o := object{file: document.Name, node: root}
		asJSON, err := toJSON(root)
		if err != nil {
			s.problems = append(s.problems, o.problem("", "kubectl could not read this: "+humanize.Line(err.Error(), 200)))
			continue
		}
		s.add(o, asJSON)
	}
}

// toJSON reads YAML as kubectl does. It sorts keys and takes no and on for booleans, and so must a check of the manifest.
func toJSON(node *yaml.Node) ([]byte, error) {
	text, err := yaml.Marshal(node)
	if err != nil {
		return nil, err
	}
	asJSON, err := kubeyaml.YAMLToJSON(text)
	if err != nil {
		return nil, errors.New(quotedValue.ReplaceAllString(err.Error(), "value"))
	}
	return asJSON, nil
}

// quotedValue is how the reader of YAML repeats a value that does not fit its tag. It could be a Secret's.
var quotedValue = lazyregexp.New("(?s)`.*`")

func (s *set) add(o object, asJSON []byte) {
	var head struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	if json.Unmarshal(asJSON, &head) != nil || head.Kind == "" {
		s.problems = append(s.problems, o.problem("", "this is no Kubernetes manifest, since it has no kind; a config goes after --config"))
		return
	}
	o.kind = head.Kind
	isOurs := head.Kind == journeyKind || strings.HasPrefix(head.APIVersion, "probe.monitoring")
	isSecret := head.APIVersion == "v1" && head.Kind == "Secret"
	var err error
	switch {
	case strings.HasSuffix(head.Kind, "List") && o.find("items").Kind == yaml.SequenceNode:
		err = s.addItems(o, asJSON)
	case isOurs && (head.Kind != journeyKind || head.APIVersion != journeyVersion):
		s.problems = append(s.problems, o.problem("apiVersion", "write apiVersion: "+journeyVersion+" and kind: "+journeyKind))
	case !isOurs && !isSecret && !s.routes.Takes(head.APIVersion, head.Kind), !s.identify(&o, asJSON):
	case isOurs:
		s.addJourney(o, asJSON)
	case isSecret:
		err = s.addSecret(o, asJSON)
	default:
		err = s.routes.Add(o.kind, o.namespace, asJSON)
	}
	if err != nil {
		s.problems = append(s.problems, o.problem("", "the API server would refuse this: "+humanize.Line(err.Error(), 200)))
	}
}

func (s *set) addItems(list object, asJSON []byte) error {
	var read struct{ Items []json.RawMessage }
	err := json.Unmarshal(asJSON, &read)
	for i, item := range read.Items {
		s.add(object{file: list.file, node: list.find(fmt.Sprintf("items[%d]", i))}, item)
	}
	return err
}

var objectName = lazyregexp.New(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

// identify fills in the names, and reports whether they are usable.
func (s *set) identify(o *object, asJSON []byte) bool {
	var read struct {
		Metadata struct{ Namespace, Name string }
	}
	if json.Unmarshal(asJSON, &read) != nil || !objectName.MatchString(read.Metadata.Name) {
		if o.kind == journeyKind { // other kinds may have a generateName, or be judged by other tools
			s.problems = append(s.problems, o.problem("metadata.name", "give it a name of lower-case letters, digits, hyphens and dots"))
		}
		return false
	}
	o.name, o.namespace, o.namesNamespace = read.Metadata.Name, s.namespaceOr(read.Metadata.Namespace), read.Metadata.Namespace != ""
	key := o.kind + "/" + o.namespace + "/" + o.name
	if first, isTaken := s.objects[key]; isTaken && o.kind == journeyKind {
		s.problems = append(s.problems, o.problem("metadata.name", fmt.Sprintf("it would replace the one at %s; rename one", first.at(""))))
		return false
	}
	s.objects[key] = *o
	return true
}

func (s *set) addJourney(o object, asJSON []byte) {
	for i := 0; i < len(o.node.Content); i += 2 {
		if key := o.node.Content[i].Value; !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "status", "<<"}, key) {
			s.problems = append(s.problems, o.problem(humanize.Cut(key, 60), "a Journey has no such key; the journey goes under spec"))
		}
	}
	s.refuseRepeatedKeys(o, o.node)
	var read struct{ Spec json.RawMessage }
	_ = json.Unmarshal(asJSON, &read) // any JSON fits
	s.journeys = append(s.journeys, journey{config.Resource{Namespace: o.namespace, Name: o.name, Spec: read.Spec}, o})
}

// refuseRepeatedKeys finds the values that would be lost on the way to the cluster.
func (s *set) refuseRepeatedKeys(o object, node *yaml.Node) {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if seen[child.Value] {
				at := config.Position{File: o.file, Line: child.Line, Column: child.Column}
				message := fmt.Sprintf("%q is given twice; keep one", child.Value)
				s.problems = append(s.problems, config.Problem{Position: at, Message: message})
			}
			seen[child.Value] = true
		}
		s.refuseRepeatedKeys(o, child)
	}
}

// problem names the object and the field too, since a line of helm template's output is in no file of the chart.
func (o object) problem(field, message string) config.Problem {
	if field != "" {
		message = field + ": " + message
	}
	if o.name != "" {
		message = fmt.Sprintf("%s %s/%s: %s", o.kind, o.namespace, o.name, message)
	}
	return config.Problem{Position: o.at(field), Message: message}
}

func (o object) at(field string) config.Position {
	start, _ := o.walk(field)
	return config.Position{File: o.file, Line: start.Line, Column: start.Column}
}

// find returns the value of a field such as spec.steps[0].url, or the closest one that is there.
func (o object) find(field string) *yaml.Node {
	_, value := o.walk(field)
	return value
}

var fieldPart = lazyregexp.New(`\["(?:[^"\\]|\\.)*"\]|\[\d+\]|[^.\[]+`)

// walk also returns where the field starts, which in a mapping is its key.
func (o object) walk(field string) (start, value *yaml.Node) {
	start, value = o.node, o.node
	for _, part := range fieldPart.FindAllString(field, -1) {
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		part = strings.Trim(part, "[]")
		if key, err := strconv.Unquote(part); err == nil {
			part = key
		}
		name, child := childOf(value, part)
		if child == nil {
			break
		}
		start, value = name, child
	}
	return start, value
}

func childOf(parent *yaml.Node, part string) (start, value *yaml.Node) {
	for i, child := range parent.Content {
		switch {
		case parent.Kind == yaml.SequenceNode && strconv.Itoa(i) == part:
			return child, child
		case parent.Kind == yaml.MappingNode && i%2 == 0 && child.Value == part:
			return child, parent.Content[i+1]
		}
	}
	return nil, nil
}
