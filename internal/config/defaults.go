package config

import (
	"slices"
	"strconv"
)

// defaults is what a journey starts from: the built-in settings, overridden by defaults and then by file_defaults.
type defaults struct {
	settings
	// blocks are where those were written, the nearest to the journey first.
	blocks []value
}

// overriddenByBlock applies a defaults or file_defaults block, if there is one.
func (d defaults) overriddenByBlock(block value) defaults {
	block.object(block.key, func(o *object) {
		d = defaults{d.overriddenBy(o), slices.Concat([]value{block}, d.blocks)}
	})
	return d
}

// addFileDefaults keeps a document's file_defaults for all the documents of its file.
func (s *sections) addFileDefaults(v value) {
	if first, isSet := s.fileDefaults[v.file]; isSet {
		v.problemf("file_defaults is already set at %s; a file has one, which covers all its documents", first.position())
		return
	}
	s.fileDefaults[v.file] = v
}

// readDefaults gives the defaults of each file that has journeys, and gives a cluster those of its resources.
func (s *sections) readDefaults(cluster *Cluster) map[*file]defaults {
	common := defaults{settings: builtIn}.overriddenByBlock(s.single("defaults"))
	if cluster != nil {
		cluster.inherited = common.forResources()
	}
	byFile := map[*file]defaults{}
	for _, journey := range s.lists["journeys"] {
		byFile[journey.file] = common
	}
	for f, block := range s.fileDefaults {
		if _, hasJourneys := byFile[f]; !hasJourneys {
			block.warnf("this file has no journeys, so its file_defaults has no effect; settings for every file go under defaults")
		}
		byFile[f] = common.overriddenByBlock(block)
	}
	return byFile
}

// locateSetting finds the block that gave a journey the setting at path. blocks starts with the journey itself.
func locateSetting(blocks []value, path []string) value {
	if len(path) == 2 && path[0] == "allow_origins" {
		// These lists are joined, where other settings replace each other.
		index, _ := strconv.Atoi(path[1])
		var origins []value
		for _, block := range blocks {
			origins = append(origins, block.member("allow_origins").list()...)
		}
		if index < len(origins) {
			return origins[index]
		}
	}
	// A block replaces these member by member, and any other setting whole.
	length := min(len(path), 1)
	if len(path) > 1 && slices.Contains([]string{"headers", "vars", "resolve", "tls"}, path[0]) {
		length = 2
	}
	for ; length > 0; length-- {
		for _, block := range blocks {
			if _, found := block.find(path[:length]...); found {
				return block.at(path...)
			}
		}
	}
	return blocks[0]
}
