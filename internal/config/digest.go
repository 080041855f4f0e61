package config

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/secret"
)

// localKeys say how one location reaches a server, and may well differ at another.
var localKeys = []string{"proxy", "resolve", "tls", "locations"}

// digests tells whether two probes have written a journey alike. Variables stay unfilled, since they hold secrets and what
// differs by location. Comments, quotes and the order of keys make no difference.
type digests struct {
	// known spares the work for defaults and anchors, which many journeys share.
	known map[*yaml.Node]string
}

// of takes a journey and its blocks of defaults, the nearest first, and its steps with the shared ones written out.
// The digest is short, so that it cannot confirm a guess at a secret that was typed where none is expected.
func (d digests) of(blocks []value, steps []placedStep) string {
	parts := []string{d.mapping(blocks[0].node, localKeys)}
	for _, block := range blocks[1:] {
		if d.known[block.node] == "" {
			d.known[block.node] = d.mapping(block.node, localKeys)
		}
		parts = append(parts, d.known[block.node])
	}
	for _, step := range steps {
		parts = append(parts, d.node(step.node))
	}
	return hashOf(parts)[:6]
}

func (d digests) node(n *yaml.Node) string {
	switch n.Kind {
	case yaml.AliasNode:
		if _, isKnown := d.known[n.Alias]; !isKnown {
			d.known[n.Alias] = "" // an anchor may contain itself
			d.known[n.Alias] = d.node(n.Alias)
		}
		return d.known[n.Alias]
	case yaml.MappingNode:
		return d.mapping(n, nil)
	case yaml.SequenceNode:
		var items []string
		for _, item := range n.Content {
			items = append(items, d.node(item))
		}
		return hashOf(items)
	default:
		return secret.HideNamed(urlPassword.ReplaceAllString(n.Value, "${1}@"))
	}
}

func (d digests) mapping(n *yaml.Node, leftOut []string) string {
	var members []string
	for pair := range slices.Chunk(n.Content, 2) {
		key, member := pair[0].Value, pair[1]
		switch {
		case slices.Contains(leftOut, key):
		case member.Kind == yaml.ScalarNode && (secret.IsName(key) || key == "bearer"):
			members = append(members, key)
		default:
			members = append(members, key+": "+d.node(member))
		}
	}
	slices.Sort(members)
	return hashOf(members)
}

func hashOf(parts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}
