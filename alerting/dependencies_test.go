package alerting

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

func TestWorkOnThousandsOfFailingDependenciesIsLinear(t *testing.T) {
	const size = 3000
	random := rand.New(rand.NewPCG(1, 1))
	below := func(i int) int { return i - 1 - random.IntN(min(i, 100)) }
	for name, dependsOn := range map[string]func(int) []int{
		"chain":  func(i int) []int { return []int{i - 1} },
		"layers": func(i int) []int { return []int{below(i), below(i), below(i)} },
	} {
		t.Run(name, func(t *testing.T) {
			services := make([]Service, size)
			for i := range services {
				services[i] = service(fmt.Sprint("s", i), fmt.Sprint("s", i))
				if i == 0 {
					continue
				}
				for _, d := range dependsOn(i) {
					services[i].DependsOn = append(services[i].DependsOn, fmt.Sprint("s", d))
				}
			}
			r := newRig(t, Options{Services: services})
			for range 3 {
				for _, s := range services {
					r.Observe(checks.Result{Journey: s.Name, StartedAt: r.now, Outcome: checks.Fail}, false, r.now)
				}
				r.wait(5 * time.Second)
			}
			if affected := r.expect("slack opened s0 ready_but_failing")[0].Incident.Affected; len(affected) != size-1 {
				t.Errorf("the page names %d affected services", len(affected))
			}
			listed := 0
			for _, i := range r.Open() {
				listed += len(i.Affected)
			}
			if extra := len(r.ExtraRuns()); extra > 10*size || listed > 40*size {
				t.Errorf("%d extra runs were asked for, and %d services are listed as affected", extra, listed)
			}
		})
	}
}

func TestIndirectDependencyExplainsAFailureThroughAHealthyOne(t *testing.T) {
	checkout, cart := service("checkout", "pay"), service("cart", "add")
	checkout.DependsOn, cart.DependsOn = []string{"cart"}, []string{"pricing"}
	r := newRig(t, Options{Services: []Service{checkout, cart, service("pricing", "price")}})
	r.play("pay=FFFFFFFF", "add=........", "price=.FFFFFFF")
	if affected := r.expect(pricingOpened)[0].Incident.Affected; len(affected) != 1 || affected[0] != "checkout" {
		t.Errorf("affected: %v", affected)
	}
}

func TestDependencyThatHasLongBeenPassingDoesNotSwallowAPage(t *testing.T) {
	r := shop(t)
	runs := oneIn(20, 2) + passes(10*time.Minute)
	r.play("price="+runs+"...", "pay="+strings.Repeat(".", len(runs))+"FFF")
	r.expect(pricingOpened, opened)
}

func TestDependencyThatRecoversUntoldDoesNotSwallowAPage(t *testing.T) {
	checkout, cart := service("checkout", "pay"), service("cart", "add")
	checkout.DependsOn, cart.DependsOn = []string{"cart"}, []string{"pricing"}
	r := newRig(t, Options{Services: []Service{checkout, cart, service("pricing", "price")}})
	// cart passes once, and then lacks the runs to resolve.
	r.play("price=FFFFFFFFFFFF........", "add=FFFFFFFFFFFF. . . . ", "pay=FFFFFFFFFFFFFFFFFFFF")
	r.expect(pricingOpened, "slack resolved pricing ready_but_failing", opened)
}
