package config

import (
	"gopkg.in/yaml.v3"

	"github.com/probe/probe/checks"
)

// resolveUses follows each written entry of resolve to the journeys that inherit it. A mistyped host is otherwise
// ignored without a word, and the journey goes to the very server that the entry was meant to avoid.
type resolveUses map[*yaml.Node]*resolveUse

type resolveUse struct {
	at     value
	isUsed bool
}

// follow takes blocks that start with the journey itself, and end with defaults.
func (uses resolveUses) follow(j *checks.Journey, blocks []value) {
	for _, block := range blocks {
		for _, e := range block.member("resolve").entries() {
			use := uses[e.name.node]
			if use == nil {
				use = &resolveUse{at: e.name}
				uses[e.name.node] = use
			}
			use.isUsed = use.isUsed || j.Reaches(e.name.text())
		}
	}
}

func (uses resolveUses) warn() {
	for _, use := range uses {
		if !use.isUsed {
			use.at.warnf("resolve names %s, where none of its journeys goes, so it has no effect; check the spelling and the port",
				use.at.typed())
		}
	}
}
