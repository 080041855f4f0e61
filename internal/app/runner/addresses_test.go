package runner_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/testkit/apprig"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
)

// fault is how an address misbehaves.
type fault string

const (
	refuses fault = "refuses"
	hangs   fault = "hangs"
	errs    fault = "answers 500"
	sheds   fault = "answers 503"
	crawls  fault = "is slow"
	flakes  fault = "fails 60% of runs"
)

// farm is a name with several addresses, in memory. Its resolver shuffles them.
type farm struct {
	*apprig.Rig
	t *testing.T

	mu        sync.Mutex
	random    *rand.Rand
	addresses []string
	// answerSize, if set, is how many addresses one lookup gives.
	answerSize int
	// noise is the share of all requests that fail.
	noise  float64
	faults map[string]fault
	dials  []time.Time
}

// farmAddress gives A and AAAA records by turns.
func farmAddress(n int) string {
	if n%2 == 1 {
		return fmt.Sprint("2001:db8::", n+1)
	}
	return fmt.Sprint("192.0.2.", n+1)
}

func shopConfig(settings string) string {
	return `journeys: [{name: shop, addresses: each, proxy: off, steps: [{url: "http://shop.test/"}], ` + settings + "}]"
}

func startFarm(t *testing.T, size int, yaml string) *farm {
	f := &farm{t: t, random: rand.New(rand.NewPCG(1, 2)), faults: map[string]fault{}}
	for n := range size {
		f.addresses = append(f.addresses, farmAddress(n))
	}
	machine := host.Machine{Descriptors: 1024, Dial: f.dial, Lookup: f.lookUp}
	f.Rig = apprig.StartOn(host.With(t.Context(), host.New(machine)), t, yaml)
	return f
}

func (f *farm) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

func (f *farm) set(how fault, addresses ...string) {
	f.change(func() {
		for _, address := range addresses {
			f.faults[address] = how
		}
	})
}

func (f *farm) lookUp(context.Context, string) (found []netip.Addr, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, n := range f.random.Perm(len(f.addresses)) {
		found = append(found, netip.MustParseAddr(f.addresses[n]))
	}
	if f.answerSize > 0 {
		found = found[:f.answerSize]
	}
	return found, nil
}

func (f *farm) dial(ctx context.Context, _, address string) (net.Conn, error) {
	ip, _, _ := net.SplitHostPort(address)
	var how fault
	f.change(func() {
		how = f.faults[ip]
		if luck := f.random.Float64(); how == flakes && luck < 0.6 || luck < f.noise {
			how = errs
		}
		f.dials = append(f.dials, time.Now())
	})
	if how == refuses {
		return nil, syscall.ECONNREFUSED
	}
	if how == hangs {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return memnet.Connect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch how {
		case errs:
			w.WriteHeader(http.StatusInternalServerError)
		case sheds:
			w.WriteHeader(http.StatusServiceUnavailable)
		case crawls:
			time.Sleep(3 * time.Second)
		default:
		}
		_, _ = io.WriteString(w, `{"dry_run": true}`)
	})), nil
}

// outage returns the incident of the service shop, unless there is none or it is only held.
func (f *farm) outage() (alerting.Incident, bool) {
	for _, i := range f.Evaluator.Snapshot().OpenIncidents() {
		if i.Kind == alerting.Availability && i.Subject == "shop" && !i.Held() {
			return i, true
		}
	}
	return alerting.Incident{}, false
}

// await waits for the outage to begin or to end, and returns it as it first was.
func (f *farm) await(open bool, within time.Duration) alerting.Incident {
	f.t.Helper()
	start := time.Now()
	for ; time.Since(start) <= within; time.Sleep(250 * time.Millisecond) {
		if i, isOpen := f.outage(); isOpen == open {
			f.t.Logf("open is %t after %s", open, time.Since(start))
			return i
		}
	}
	f.t.Fatalf("after %s, open is still %t", within, !open)
	return alerting.Incident{}
}

// stays expects the outage neither to begin nor to end, and returns it as it last was.
func (f *farm) stays(open bool, span time.Duration) (latest alerting.Incident) {
	f.t.Helper()
	for start := time.Now(); time.Since(start) < span; time.Sleep(time.Second) {
		i, isOpen := f.outage()
		if isOpen != open || i.Recurrences > 0 {
			f.t.Fatalf("after %s, open is %t: %+v", time.Since(start), isOpen, i)
		}
		latest = i
	}
	return latest
}

func (f *farm) runsSince(since time.Time) []alerting.Run {
	time.Sleep(time.Second) // until they are stored
	runs, err := f.Store.Runs(f.t.Context(), alerting.RunQuery{Journey: "shop", Since: since, Limit: 10000})
	probetest.Must(f.t, err)
	return runs
}

func wantAddresses(t *testing.T, i alerting.Incident, bad string, passing int) {
	t.Helper()
	a := i.Journeys[0].Addresses
	if a == nil || strings.Join(a.Bad, " ") != bad || len(a.Passing) != passing {
		t.Fatalf("want %s bad and %d passing, got %+v: %s", bad, passing, a, i.Detail)
	}
}

func TestOneDeadAddressPagesOnceAndIsNamed(t *testing.T) {
	const every = 10 * time.Second
	for _, size := range []int{2, 4, 8} {
		for n, how := range []fault{refuses, hangs, errs} {
			t.Run(fmt.Sprint("one of ", size, " ", how), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					round := time.Duration(size) * every
					dead := farmAddress(n % size)
					f := startFarm(t, size, shopConfig("every: 10s"))
					f.stays(false, 2*round)

					f.set(how, dead)
					page := f.await(true, round+35*time.Second)
					wantAddresses(t, page, dead, size-1)
					if page.Title != "shop: its journey is failing at "+dead || !strings.Contains(page.Detail, "but passes at") ||
						page.Impact != alerting.PartialOutage {
						t.Errorf("the page is %+v", page)
					}

					since := time.Now()
					later := f.stays(true, 10*round)
					runs := f.runsSince(since)
					failed := slices.DeleteFunc(slices.Clone(runs), func(r alerting.Run) bool { return r.Outcome == checks.Pass })
					if len(runs) > 10*size+2 || len(failed) < 9 || len(failed) > 11 || failed[0].Address != dead {
						t.Errorf("in ten rounds, %d of %d runs failed", len(failed), len(runs))
					}
					if later.Title != page.Title || later.Impact != alerting.PartialOutage {
						t.Errorf("the incident has become %+v", later)
					}

					f.set("", dead)
					f.await(false, round+30*time.Second)
					f.stays(false, 3*round)
				})
			})
		}
	}
}

func TestADeadAddressIsFoundAndHeldUnderEveryRule(t *testing.T) {
	for _, c := range []struct {
		settings string
		how      fault
		every    time.Duration
		// opens and resolves are in intervals.
		opens, resolves int
	}{
		{"every: 10s, alert: {consecutive: 3}", refuses, 10 * time.Second, 11, 11},
		{"every: 10s, alert: {confirm: false}", refuses, 10 * time.Second, 11, 8 + 15},
		{"every: 10s, alert: {tolerate: 10%}", refuses, 10 * time.Second, 12, 11},
		{"every: 10s, slow: 2s", crawls, 10 * time.Second, 12, 11},
		{"every: 10s", sheds, 10 * time.Second, 13, 13},
		{"every: 1m", refuses, time.Minute, 9, 10},
		{"every: 2m", refuses, 2 * time.Minute, 9, 5},
	} {
		t.Run(c.settings+" "+string(c.how), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startFarm(t, 8, shopConfig(c.settings))
				f.stays(false, 3*c.every)
				f.set(c.how, "192.0.2.3")
				f.await(true, time.Duration(c.opens)*c.every)
				latest := f.stays(true, 20*c.every)
				wantAddresses(t, latest, "192.0.2.3", 7)
				if latest.Impact == alerting.MajorOutage {
					t.Error("one address in eight is called a major outage")
				}
				f.set("", "192.0.2.3")
				f.await(false, time.Duration(c.resolves)*c.every)
			})
		})
	}
}

func TestARareJourneyThatWritesSpendsItsFewExtraRunsOnTheDeadAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startFarm(t, 4, `
safety: {allow_undo: true}
journeys:
  - name: shop
    every: 5m
    addresses: each
    proxy: off
    base_url: http://shop.test
    steps: [{url: /}, {method: POST, url: /cart, undone_by: empty}]
    cleanup: [{name: empty, method: DELETE, url: /cart, proof: json.dry_run == true}]
`)
		f.stays(false, 2*time.Minute)
		f.set(refuses, farmAddress(1))
		page := f.await(true, 11*time.Minute)
		if took := page.OpenedAt.Sub(page.Since); took > time.Minute || !strings.Contains(page.Detail, "is not known") {
			t.Errorf("after %s, the page is %+v", took, page)
		}
		wantAddresses(t, f.stays(true, 25*time.Minute), farmAddress(1), 3)
		f.set("", farmAddress(1))
		f.await(false, 30*time.Minute)
	})
}

func TestADeadAddressThatLeavesDNSResolvesItsIncident(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startFarm(t, 4, shopConfig("every: 10s"))
		f.set(refuses, farmAddress(0))
		f.await(true, time.Minute)
		f.stays(true, 5*time.Minute)
		f.change(func() { f.addresses = f.addresses[1:] })
		f.await(false, 40*time.Second)
		f.stays(false, 5*time.Minute)
	})
}

func TestAnOutageOfEveryAddressClaimsNoPassAndLastsUntilTheLastIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startFarm(t, 8, shopConfig("every: 10s"))
		f.stays(false, 3*time.Minute)
		f.set(refuses, f.addresses...)
		page := f.await(true, 20*time.Second)
		if page.Title != "shop: its journey is failing" || strings.Contains(page.Detail, "passes") ||
			page.Impact != alerting.PartialOutage {
			t.Errorf("the page is %+v", page)
		}
		f.stays(true, 3*time.Minute)

		f.set("", f.addresses[1:]...)
		wantAddresses(t, f.stays(true, 10*time.Minute), farmAddress(0), 7)
		f.set("", farmAddress(0))
		f.await(false, 2*time.Minute)
	})
}

func TestEveryAddressRecoversTogetherWithoutWaitingForItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startFarm(t, 8, shopConfig("every: 1m"))
		f.set(refuses, f.addresses...)
		f.await(true, 2*time.Minute)
		f.stays(true, 20*time.Minute)
		f.set("", f.addresses...)
		f.await(false, 2*time.Minute)
	})
}

func TestAnAddressThatSometimesPassesOrIsSometimesNotListedDoesNotFlap(t *testing.T) {
	for how, answerSize := range map[fault]int{flakes: 0, refuses: 3} {
		t.Run(string(how), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startFarm(t, 4, shopConfig("every: 10s"))
				f.change(func() { f.answerSize = answerSize })
				f.set(how, farmAddress(2))
				f.await(true, 10*time.Minute)
				f.stays(true, 30*time.Minute)
			})
		})
	}
}

func TestStrayFailuresAtManyAddressesDoNotAddUp(t *testing.T) {
	for _, rule := range []string{"{confirm: true}", "{confirm: false}", "{consecutive: 3}"} {
		t.Run(rule, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startFarm(t, 8, shopConfig("every: 1s, alert: "+rule))
				f.change(func() { f.noise = 0.005 })
				f.stays(false, 15*time.Minute)
			})
		})
	}
}

func TestReloadsKeepTheTurnsAndTheDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		yaml := shopConfig("every: 10s")
		f := startFarm(t, 4, yaml)
		f.set(refuses, farmAddress(3))
		for range 12 {
			time.Sleep(7 * time.Second)
			f.Configure(yaml)
		}
		for range 20 {
			f.stays(true, 7*time.Second)
			f.Configure(yaml)
		}
		f.set("", farmAddress(3))
		f.Configure(strings.Replace(yaml, "each", "any", 1))
		f.await(false, 40*time.Second)
	})
}

func TestManyJourneysFindADeadAddressWithinTheLoadBudget(t *testing.T) {
	const dryRun = `{method: POST, url: "http://shop.test/", dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}`
	for name, step := range map[string]string{"reads": `{url: "http://shop.test/"}`, "dry runs": dryRun} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const journeys = 20
				yaml := "defaults: {addresses: each, proxy: off, every: 10s, jitter: 0s}\njourneys:\n"
				for n := range journeys {
					yaml += fmt.Sprintf("  - {name: j%d, service: shop, steps: [%s]}\n", n, step)
				}
				f := startFarm(t, 8, yaml)
				f.stays(false, time.Minute)
				f.set(errs, farmAddress(2))
				f.await(true, 3*time.Minute)
				f.stays(true, 5*time.Minute)
				f.set("", farmAddress(2))
				f.await(false, 5*time.Minute)
				f.change(func() {
					for i, at := range f.dials[2*journeys+20:] {
						if at.Sub(f.dials[i]) < 10*time.Second {
							t.Fatalf("over %d runs within 10 s, until %s", 2*journeys+20, at)
						}
					}
				})
			})
		})
	}
}

func TestAnOutageThatSpreadsToEveryAddressPagesAgain(t *testing.T) {
	for name, spread := range map[string]func(*farm){
		"they fail":      func(f *farm) { f.set(errs, farmAddress(1), farmAddress(2)) },
		"they leave DNS": func(f *farm) { f.change(func() { f.addresses = nil }) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startFarm(t, 3, shopConfig("every: 5s")+"\nnotifiers: [{name: hook, webhook: {url: 'http://hook.test/'}}]")
				f.set(refuses, farmAddress(0))
				f.await(true, time.Minute)
				if before := f.stays(true, 3*time.Minute); before.Told[0].Raises != 0 {
					t.Fatalf("one dead address paged again: %+v", before)
				}
				spread(f)
				for _, span := range []time.Duration{time.Minute, 10 * time.Minute} {
					i := f.stays(true, span)
					if i.Told[0].Raises != 1 || i.Impact != alerting.MajorOutage || !strings.Contains(i.Detail, "spread to every address") {
						t.Errorf("after %s, the incident is %+v", span, i)
					}
				}
			})
		})
	}
}
