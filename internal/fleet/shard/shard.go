// Package shard splits services among several probes. Each works the split out for itself, so they need not talk.
package shard

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/probe/probe/internal/lazyregexp"
)

// Most is the largest number of shards.
const Most = 1000

// Shard is one of Count probes, numbered from 0. The zero value is a probe that is not sharded.
type Shard struct{ Index, Count int }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

var form = lazyregexp.New(`^(?:[^/]*[^/-]-)?([0-9]{1,9})/([0-9]{1,9})$`)

// Parse reads I/N. I may be the name of a StatefulSet's pod, which ends in its ordinal.
func Parse(text string) (Shard, error) {
	m := form.FindStringSubmatch(text)
	if m == nil {
		return Shard{}, fmt.Errorf("%q is not a shard; write its number and how many there are, such as 0/3 or probe-0/3", text)
	}
	index, _ := strconv.Atoi(m[1]) // the pattern allows only numbers that fit
	count, _ := strconv.Atoi(m[2])
	switch {
	case count < 1 || count > Most:
		return Shard{}, fmt.Errorf("there can be 1 to %d shards, not %d", Most, count)
	case index >= count:
		return Shard{}, fmt.Errorf("there is no shard %d of %d; they are numbered from 0 to %d", index, count, count-1)
	}
	return Shard{index, count}, nil
}

// Service is a service's name, and what ties it to other services.
type Service struct {
	Name string
	// Ties are opaque. Services that have one in common stay together.
	Ties []string
}

// Assign gives each service's shard, by rendezvous hashing: every service bids for every shard, and a group goes where
// its highest bid is. So a new shard only takes groups from the others, and joining two groups moves only one of them.
//
// Probes of different versions run side by side during an upgrade, so the result must never change.
func Assign(services []Service, count int) map[string]int {
	type bid struct {
		score uint64
		shard int
	}
	leaders := group(services)
	best := make([]bid, len(services))
	for i, s := range services {
		for shard := range count {
			sum := sha256.Sum256(fmt.Append(nil, shard, "/", s.Name))
			if score := binary.BigEndian.Uint64(sum[:]); score > best[leaders[i]].score {
				best[leaders[i]] = bid{score, shard}
			}
		}
	}
	shards := make(map[string]int, len(services))
	for i, s := range services {
		shards[s.Name] = best[leaders[i]].shard
	}
	return shards
}

// group joins the services that are tied, however indirectly, by union-find. For each service it returns the index
// of its group's leader.
func group(services []Service) []int {
	leaders := make([]int, len(services))
	find := func(i int) int {
		for leaders[i] != i {
			leaders[i] = leaders[leaders[i]] // shortens the path for the next search
			i = leaders[i]
		}
		return i
	}
	holders := map[string]int{} // for each tie, a service that has it
	for i, s := range services {
		leaders[i] = i
		for _, tie := range s.Ties {
			if holder, held := holders[tie]; held {
				leaders[find(i)] = find(holder)
			}
			holders[tie] = i
		}
	}
	for i := range leaders {
		leaders[i] = find(i)
	}
	return leaders
}
