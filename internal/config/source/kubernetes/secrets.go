package kubernetes

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
)

// secretData is one Secret's values, by key.
type secretData = map[string][]byte

// secrets has the marked Secrets, by NAMESPACE/NAME.
type secrets map[string]secretData

// named returns those of a namespace's Secrets that exist, by name.
func (all secrets) named(namespace string, names []string) map[string]secretData {
	found := map[string]secretData{}
	for _, name := range names {
		if data, exists := all[namespace+"/"+name]; exists {
			found[name] = data
		}
	}
	return found
}

func (s *Source) namespacesWithSecrets() map[string]bool {
	namespaces := map[string]bool{}
	for _, e := range s.entries {
		if e.latest.refersToSecrets() || e.good.refersToSecrets() {
			namespaces[e.namespace] = true
		}
	}
	return namespaces
}

// followSecrets asks for no Secret that no resource could need, since probe may not have been given that permission.
func (s *Source) followSecrets(needed map[string]bool) {
	l := s.link
	if l == nil || !l.hasJourneys {
		return
	}
	scopes := slices.DeleteFunc(slices.Clone(l.scopes), func(scope string) bool {
		return len(needed) == 0 || scope != cluster.AllNamespaces && !needed[scope]
	})
	if !slices.Equal(scopes, l.secretScopes) {
		l.secretScopes = scopes
		l.secrets.SetNamespaces(scopes...)
	}
}

// takeSecrets forgets a Secret that is still needed only if a whole list lacks it.
func (s *Source) takeSecrets(settings *config.Cluster, seen *sight) {
	path := ""
	if settings.IsOn() && settings.SecretCache != "" {
		path = filepath.Join(settings.SecretCache, "secrets.json")
	}
	s.cache.moveTo(path)
	if s.secrets == nil {
		s.secrets = s.cache.read(s.options.Logger)
	}
	needed := s.namespacesWithSecrets()
	s.followSecrets(needed)
	maps.DeleteFunc(s.secrets, func(key string, _ secretData) bool {
		namespace, _, _ := strings.Cut(key, "/")
		return !needed[namespace] || seen.hasListedSecrets(namespace)
	})
	maps.Copy(s.secrets, seen.secrets)
}

// secretsInUse has only what a restart would need.
func (s *Source) secretsInUse() secrets {
	used := secrets{}
	for _, e := range s.entries {
		if e.good == nil {
			continue
		}
		for name, data := range e.good.secrets {
			used[e.namespace+"/"+name] = data
		}
	}
	return used
}

// secretCache is the one file that keeps Secrets across a restart. Without a path it keeps nothing.
type secretCache struct {
	path    string
	written []byte
	failed  bool
}

func (c *secretCache) moveTo(path string) {
	if path == c.path {
		return
	}
	if c.path != "" {
		_ = os.Remove(c.path) // it may never have been written
	}
	*c = secretCache{path: path}
}

func (c *secretCache) read(logger *slog.Logger) secrets {
	kept := secrets{}
	if c.path == "" {
		return kept
	}
	text, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return kept
	}
	// An error of decoding is left out, since it may quote the text.
	if err != nil || json.Unmarshal(text, &kept) != nil || kept == nil {
		logger.Warn("kubernetes.secret_cache cannot be read, so journeys with Secrets wait for the API server", "file", c.path)
		return secrets{}
	}
	return kept
}

func (c *secretCache) keep(used secrets, logger *slog.Logger) {
	if c.path == "" {
		return
	}
	text, _ := json.Marshal(used) // maps of bytes always encode
	if bytes.Equal(text, c.written) {
		return
	}
	err := replaceFile(c.path, text)
	if err == nil {
		c.written, c.failed = text, false
		return
	}
	_ = os.Remove(c.path) // no cache is better than one with a Secret that has been taken away
	if !c.failed {
		logger.Warn("kubernetes.secret_cache cannot be written, so a restart will need the API server", "error", err)
	}
	c.written, c.failed = nil, true
}

// replaceFile leaves the old text or the new one, for its owner alone.
func replaceFile(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".secrets-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // it is gone if all went well
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
