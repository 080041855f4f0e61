package manifests

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/lazyregexp"
)

type secret struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Data       map[string][]byte `json:"data"`
	StringData map[string]string `json:"stringData"`
}

func (s *set) addSecret(o object, asJSON []byte) error {
	var read secret
	err := json.Unmarshal(asJSON, &read)
	s.secrets[o.namespace+"/"+o.name] = read
	return err
}

var secretReference = lazyregexp.New(`\$\$\{|\$\{secret:([^/}]+)/([^}]+)\}`)

// giveSecrets returns the references for which it has made up a value.
func (s *set) giveSecrets(j *journey) (madeUp []string) {
	j.Secrets = map[string]map[string][]byte{}
	for _, name := range j.SecretNames() {
		written, isWritten := s.secrets[j.Namespace+"/"+name]
		if isWritten && written.Metadata.Labels[config.SecretLabel] != "true" {
			continue // probe would not see it
		}
		keys := map[string][]byte{}
		maps.Copy(keys, written.Data)
		for key, text := range written.StringData {
			keys[key] = []byte(text)
		}
		maps.Copy(keys, s.Secrets[name])
		for _, m := range secretReference.FindAllStringSubmatch(string(j.Spec), -1) {
			if _, has := keys[m[2]]; m[1] == name && !has && !isWritten && s.StandIns {
				keys[m[2]] = []byte("stand-in")
				madeUp = append(madeUp, m[0])
			}
		}
		if isWritten || len(keys) > 0 {
			j.Secrets[name] = keys
		}
	}
	return madeUp
}

// adviseOnSecrets says what to do about each Secret that a journey did not get.
func (s *set) adviseOnSecrets(j journey) (advice config.Problems) {
	for _, name := range j.SecretNames() {
		if _, isGiven := j.Secrets[name]; isGiven {
			continue
		}
		message := fmt.Sprintf("the Secret %s is not among the manifests; give it with --secret %s/KEY=VARIABLE", name, name)
		if written, isWritten := s.objects["Secret/"+j.Namespace+"/"+name]; isWritten {
			message = fmt.Sprintf(`the Secret %s at %s needs the label %s: "true"`, name, written.at(""), config.SecretLabel)
		}
		advice = append(advice, config.Problem{Position: config.Position{File: "spec"}, Message: message})
	}
	return advice
}

// refersTo reports whether a field's text, or that of a field directly in it, has one of the references.
func (o object) refersTo(field string, references []string) bool {
	value := o.find(field)
	text := value.Value
	if strings.HasSuffix(field, ".tls") { // a certificate and its key are judged together
		for _, child := range value.Content {
			text += child.Value
		}
	}
	return slices.ContainsFunc(references, func(reference string) bool { return strings.Contains(text, reference) })
}
