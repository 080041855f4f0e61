package kubernetes

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/testkit/kubetest"
)

const killed = `{"terminated":{"reason":"OOMKilled","exitCode":137,"finishedAt":"2027-01-01T12:00:00Z"}}`

// inspectPods has count pods, of which the first ready are ready. rest gives the JSON of a pod after its metadata.
func inspectPods(t *testing.T, count, ready int, labels string, rest func(n int) string) (pods []readiness.Pod, requests int64) {
	t.Helper()
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		var items []string
		for n := range count {
			name := fmt.Sprint("p", n)
			if r.FormValue("fieldSelector") == "metadata.name="+name || r.FormValue("labelSelector") == "pod-template-hash=abc" {
				items = append(items, fmt.Sprintf(`{"metadata":{"name":%q,"labels":{%s}},%s}`, name, labels, rest(n)))
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
	}))
	t.Cleanup(server.Close)
	for n := range count {
		pods = append(pods, readiness.Pod{Name: fmt.Sprint("p", n), Ready: n < ready, Ports: []readiness.Port{{Number: 8080}}})
	}
	pods, err := Source{Place: Place{Kubeconfig: kubetest.Kubeconfig(t, server.URL, "{}")}}.Inspect(t.Context(), pods)
	if err != nil {
		t.Fatal(err)
	}
	return pods, asked.Load()
}

func TestRestartsAreFoundAmongManyPods(t *testing.T) {
	lastTenKilled := func(n int) string {
		if n < 90 {
			return `"status":{}`
		}
		return `"status":{"containerStatuses":[{"name":"app","lastState":` + killed + `}]}`
	}
	for name, c := range map[string]struct {
		labels              string
		ready               int
		inspected, requests int
	}{
		"by their revision":      {`"pod-template-hash":"abc"`, 100, 100, 2},
		"by name, unready first": {"", 90, mostRequests, mostRequests},
	} {
		pods, requests := inspectPods(t, 100, c.ready, c.labels, lastTenKilled)
		inspected, restarted := 0, 0
		for _, p := range pods {
			if !p.InspectedAt.IsZero() {
				inspected++
			}
			if p.RestartReason == "OOMKilled" {
				restarted++
			}
		}
		if restarted != 10 || inspected != c.inspected || int(requests) != c.requests {
			t.Errorf("%s: %d requests found %d restarts in %d pods", name, requests, restarted, inspected)
		}
	}
}

func TestEveryContainerThatWasKilledCountsButNotOneThatHasDoneItsJob(t *testing.T) {
	const spec = `"spec":{"initContainers":[{"name":"migrate"},{"name":"proxy","restartPolicy":"Always"}]},`
	statuses := []struct{ status, want string }{
		{`"initContainerStatuses":[{"name":"proxy","lastState":` + killed + `}]`, "OOMKilled in its sidecar proxy"},
		{`"initContainerStatuses":[{"name":"migrate","state":` + strings.Replace(killed, "OOMKilled", "Completed", 1) + `}]`, ""},
		{`"containerStatuses":[{"name":"app","state":` + killed + `}]`, "OOMKilled"},
	}
	pods, _ := inspectPods(t, len(statuses), 0, "", func(n int) string { return spec + `"status":{` + statuses[n].status + `}` })
	for n, p := range pods {
		if p.RestartReason != statuses[n].want || p.RestartedAt.IsZero() != (p.RestartReason == "") {
			t.Errorf("pod %d restarted at %s for %q, want %q", n, p.RestartedAt, p.RestartReason, statuses[n].want)
		}
	}
}

func TestTheCPULimitIsThatOfTheContainerThatServes(t *testing.T) {
	const half, two = `"resources":{"limits":{"cpu":"500m"}}`, `"resources":{"limits":{"cpu":"2"}}`
	specs := []struct {
		spec string
		want float64
	}{
		{`"containers":[{` + half + `}]`, 0.5},
		{`"containers":[{}]`, 0},
		{`"containers":[{}],` + two, 2},
		{`"containers":[{` + two + `},{"ports":[{"containerPort":8080}],` + half + `}]`, 0.5},
		{`"containers":[{` + two + `},{` + half + `}]`, readiness.UnknownLimit},
	}
	pods, _ := inspectPods(t, len(specs), 0, "", func(n int) string { return `"spec":{` + specs[n].spec + `}` })
	for n, p := range pods {
		if p.CPULimit != specs[n].want {
			t.Errorf("%s has the limit %v", specs[n].spec, p.CPULimit)
		}
	}
}

func TestAPodWithDualStackIsAskedAtTheFamilyThatProbeCanReach(t *testing.T) {
	at := func(ip string) endpointSlice {
		e := podEndpoint{Addresses: []string{ip}}
		e.TargetRef.UID = "a"
		return endpointSlice{Endpoints: []podEndpoint{e}}
	}
	for _, ips := range [][2]string{{"127.0.0.1", "::1"}, {"::1", "127.0.0.1"}} {
		pods := podsOf([]endpointSlice{at(ips[0]), at(ips[1])})
		if len(pods) != 1 || pods[0].IP != "127.0.0.1" {
			t.Errorf("with both families, %v gives %+v", ips, pods)
		}
		onlyIPv6 := familyChoice{hasRoute: netip.Addr.Is6}
		if pod := onlyIPv6.merge(readiness.Pod{IP: ips[0]}, readiness.Pod{IP: ips[1]}); pod.IP != "::1" {
			t.Errorf("with only IPv6, %v gives %s", ips, pod.IP)
		}
	}
}
