package app

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/testkit/kubetest"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
)

// teams is a cluster whose namespaces have Journey resources, and the servers that those test. Time is virtual.
type teams struct {
	t   *testing.T
	api kubetest.Server

	mu       sync.Mutex
	journeys map[string]*teamJourney // by NAMESPACE/NAME
	serial   int
	events   map[string]string // messages, by name
	patches  int
	// fault decides on each request to the API server, and may be nil.
	fault  func(kubetest.Request) kubetest.Fault
	broken []string // paths
	visits []visit
}

type teamJourney struct {
	uid, generation int
	spec            string
	status          journeystatus.Status
}

type visit struct {
	at            time.Time
	path, request string // the request is its method, its path and its bearer token
}

func withTeams(t *testing.T, test func(*testing.T, *teams)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := &teams{t: t, journeys: map[string]*teamJourney{}, events: map[string]string{}}
		c.api.SetFaults(c.answerWrites)
		test(t, c)
	})
}

// gets is the spec of a journey that asks for a path every ten seconds. more is further members, such as `"a":1,`.
func gets(path, more string) string {
	return fmt.Sprintf(`{%s"every":"10s","steps":[{"url":"http://web%s"}]}`, more, path)
}

func (c *teams) apply(key, spec string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.journeys[key] == nil {
		c.serial++
		c.journeys[key] = &teamJourney{uid: c.serial}
	}
	c.journeys[key].generation++
	c.journeys[key].spec = spec
	c.publish(key)
}

// publish gives the metadata a second time, which a decoder merges with the stand-in's.
func (c *teams) publish(key string) {
	j := c.journeys[key]
	status, _ := json.Marshal(j.status)
	namespace, name, _ := strings.Cut(key, "/")
	c.api.Put("journeys", namespace, name, nil, fmt.Sprintf(
		`"metadata":{"uid":"%d","generation":%d},"spec":%s,"status":%s`, j.uid, j.generation, j.spec, status))
}

func (c *teams) remove(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.journeys, key)
	namespace, name, _ := strings.Cut(key, "/")
	c.api.Delete("journeys", namespace, name)
}

func (c *teams) setSecret(name, token string) {
	data, _ := json.Marshal(map[string][]byte{"token": []byte(token)})
	c.api.Put("secrets", "shop", name, map[string]string{config.SecretLabel: "true"}, `"data":`+string(data))
}

func (c *teams) answerWrites(asked kubetest.Request) kubetest.Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fault != nil && c.fault(asked) != nil {
		return c.fault(asked)
	}
	if asked.Verb != http.MethodPatch && asked.Verb != http.MethodPost {
		return nil
	}
	return func(w http.ResponseWriter, r *http.Request) {
		var sent struct {
			Metadata struct{ Name string }
			Message  string
			Status   journeystatus.Status
		}
		if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
			c.t.Error(err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		key := asked.Namespace + "/" + strings.TrimSuffix(asked.Name, "/status")
		if asked.Resource == "events" {
			c.events[sent.Metadata.Name] = sent.Message
		} else if c.journeys[key] != nil {
			c.patches++
			c.journeys[key].status = sent.Status
			c.publish(key)
		}
		_, _ = w.Write([]byte("{}"))
	}
}

func (c *teams) setFault(fault func(kubetest.Request) kubetest.Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = fault
}

func unavailable(kubetest.Request) kubetest.Fault {
	return kubetest.Refuse(http.StatusInternalServerError, 0, "etcd is away")
}

func (c *teams) writes() (patches, events int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.patches, len(c.events)
}

// wantStatus takes the observed and the running generation, the verdict, the reason of Accepted, and its message's start.
func (c *teams) wantStatus(key, want string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.journeys[key].status
	got := fmt.Sprint(s.ObservedGeneration, s.RunningGeneration, " ", s.Verdict)
	if len(s.Conditions) > 0 {
		got += " " + s.Conditions[0].Reason + " " + s.Conditions[0].Message
	}
	if !strings.HasPrefix(got, want) {
		c.t.Errorf("the status of %s is %q, want %q", key, got, want)
	}
}

func (c *teams) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer")
	c.visits = append(c.visits, visit{time.Now(), r.URL.Path, r.Method + " " + r.URL.Path + token})
	w.Header().Set("Content-Type", "application/json")
	if slices.Contains(c.broken, r.URL.Path) {
		w.WriteHeader(http.StatusInternalServerError)
	}
	_, _ = w.Write([]byte(`{"items":0,"access_token":"issued","token_type":"Bearer","expires_in":86400}`))
}

func (c *teams) setBroken(paths ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.broken = paths
}

func (c *teams) visitsOver(d time.Duration) []visit {
	c.mu.Lock()
	before := len(c.visits)
	c.mu.Unlock()
	time.Sleep(d)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.visits[before:])
}

// wantRequests gives a change two seconds, and then checks which requests come in the next fifteen.
func (c *teams) wantRequests(want ...string) {
	c.t.Helper()
	time.Sleep(2 * time.Second)
	var got []string
	for _, v := range c.visitsOver(15 * time.Second) {
		got = append(got, v.request)
	}
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, want) {
		c.t.Errorf("the servers got %q, want %q", got, want)
	}
}

// follower is a whole probe that takes its journeys from the teams.
type follower struct {
	*Monitor
	teams  *teams
	folder string
	shard  shard.Shard
	// network is what its journeys reach.
	network http.Handler
	log     probetest.Output

	mu   sync.Mutex
	told []string
}

const followsJourneys = "kubernetes: {journeys: true}\n"

func (c *teams) follow(yaml string) *follower { return c.followAs(shard.Shard{}, c, yaml) }

func (c *teams) followAs(own shard.Shard, network http.Handler, yaml string) *follower {
	f := &follower{teams: c, folder: c.t.TempDir(), shard: own, network: network}
	f.start(yaml)
	c.t.Cleanup(f.stop)
	return f
}

func (f *follower) load(yaml string) *config.Config {
	c, err := config.Parse(filepath.Join(f.folder, "probe.yaml"), []byte(yaml), func(string) (string, bool) { return "", false })
	probetest.Must(f.teams.t, err)
	c.Listen.Admin, c.Listen.Public = "", ""
	c.Destinations = []alerting.Destination{{Name: "pager", Notifier: f}}
	return c.ForShard(f.shard)
}

func (f *follower) start(yaml string) {
	api := f.teams.api.Cluster()
	ctx := memnet.With(f.teams.t.Context(), f.network)
	m, err := start(ctx, f.load(yaml), slog.New(slog.NewTextHandler(&f.log, nil)), func(cluster.Address) *cluster.Cluster { return api })
	probetest.Must(f.teams.t, err)
	f.Monitor = m
}

func (f *follower) stop() {
	if f.Ready() {
		probetest.Must(f.teams.t, f.Stop(context.WithoutCancel(f.teams.t.Context())))
	}
}

func (f *follower) reload(yaml string) {
	probetest.Must(f.teams.t, f.apply(f.teams.t.Context(), f.load(yaml)))
}

func (f *follower) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, n := range batch {
		f.told = append(f.told, strings.TrimSpace(fmt.Sprint(n.Event, " ", n.Incident.Subject, " ", n.Incident.Resolution)))
	}
	return make([]string, len(batch)), nil
}

// wantTold checks how each notification since the last call begins.
func (f *follower) wantTold(want ...string) {
	f.teams.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.EqualFunc(f.told, want, strings.HasPrefix) {
		f.teams.t.Errorf("the pager was told %q, want %q", f.told, want)
	}
	f.told = nil
}

func (f *follower) wantOnPage(path string, texts ...string) {
	f.teams.t.Helper()
	page := serve(f.pages.Load().admin, http.MethodGet, "http://localhost"+path, "").Body.String()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			f.teams.t.Errorf("%s lacks %q:\n%.3000s", path, text, page)
		}
	}
}
