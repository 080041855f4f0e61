package shard

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"0/1": "0/1", "2/3": "2/3", "probe-2/3": "2/3", "eu-1-probe-10/12": "10/12",
		"3/3": "numbered from 0 to 2", "probe-3/3": "numbered from 0 to 2", "0/0": "1 to 1000", "0/1001": "1 to 1000",
		"": "not a shard", "1": "not a shard", "-1/3": "not a shard", "probe/3": "not a shard", "probe2/3": "not a shard",
		"$(POD_NAME)/3": "not a shard", "1/2/3": "not a shard", "99999999999999999999/3": "not a shard",
	} {
		s, err := Parse(text)
		if err == nil && s.String() != want || err != nil && (strings.Contains(want, "/") || !strings.Contains(err.Error(), want)) {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, s, err, want)
		}
	}
}

func loners(n int) []Service {
	services := make([]Service, n)
	for i := range services {
		services[i].Name = fmt.Sprint("service-", i)
	}
	return services
}

// The figures were worked out apart from this package, with Python's hashlib.
func TestAssignmentIsTheSameInEveryVersion(t *testing.T) {
	got := Assign([]Service{{Name: "checkout"}, {Name: "pricing"}, {Name: "search"}, {Name: "login"}, {Name: "catalog"}}, 5)
	if want := (map[string]int{"checkout": 4, "pricing": 2, "search": 4, "login": 4, "catalog": 0}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSharesAreEvenAndANewShardOnlyTakes(t *testing.T) {
	services := loners(3000)
	before := Assign(services, 1)
	for count := 2; count <= 8; count++ {
		after, sizes := Assign(services, count), make([]int, count)
		for name, shard := range after {
			sizes[shard]++
			if shard != before[name] && shard != count-1 {
				t.Fatalf("%s moved from shard %d to %d when shard %d was added", name, before[name], shard, count-1)
			}
		}
		if even := len(services) / count; slices.Min(sizes) < even*85/100 || slices.Max(sizes) > even*115/100 {
			t.Errorf("the shards have %v services", sizes)
		}
		before = after
	}
}

func TestATieJoinsTwoGroupsAndMovesAtMostOne(t *testing.T) {
	random, services := rand.New(rand.NewPCG(1, 2)), loners(60)
	var pairs [][2]string
	for tie := range 50 {
		before := Assign(services, 4)
		a, b := &services[random.IntN(len(services))], &services[random.IntN(len(services))]
		a.Ties, b.Ties = append(a.Ties, fmt.Sprint(tie)), append(b.Ties, fmt.Sprint(tie))
		pairs = append(pairs, [2]string{a.Name, b.Name})
		after := Assign(services, 4)
		for _, pair := range pairs {
			if after[pair[0]] != after[pair[1]] {
				t.Fatalf("%v are tied, but apart", pair)
			}
		}
		if after[a.Name] != before[a.Name] && after[b.Name] != before[b.Name] {
			t.Fatalf("both %s and %s moved", a.Name, b.Name)
		}
		random.Shuffle(len(services), func(i, j int) { services[i], services[j] = services[j], services[i] })
		if !maps.Equal(Assign(services, 4), after) {
			t.Fatal("the order of the services matters")
		}
	}
}
