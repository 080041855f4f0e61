package evidence

import (
	"cmp"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/readiness"
)

// PodOptions says how to run a journey straight at a service's pods.
type PodOptions struct {
	// Sample is how many pods are asked. Zero turns it off.
	Sample int
	// Port is the name or number of the port that customers use, if the Service has several.
	Port   string
	Scheme string
	// Steps names the steps that go to the pod. By default all do, if they share one origin.
	Steps []string
	// Every also asks one pod at this interval while all is well.
	Every time.Duration
	// Listed replaces the pods from Kubernetes. Each has an Address, and may have a ReadinessURL.
	Listed []readiness.Pod
}

// pods returns the service's pods with their addresses. A listed pod is taken as ready unless its readiness says not.
func (in *Investigator) pods(service string) []readiness.Pod {
	var observed []readiness.Pod
	if s := in.services[service]; s != nil {
		observed = s.pods
	}
	return in.options.Services[service].Pods.Resolve(observed)
}

// Resolve gives the pods their addresses, or replaces them with the listed ones.
func (o PodOptions) Resolve(observed []readiness.Pod) []readiness.Pod {
	if len(o.Listed) == 0 {
		pods := slices.Clone(observed)
		for i, p := range pods {
			if port := o.port(p); port != 0 && p.IP != "" {
				pods[i].Address = net.JoinHostPort(p.IP, strconv.Itoa(port))
			}
		}
		return pods
	}
	pods := slices.Clone(o.Listed)
	for i := range pods {
		p := &pods[i]
		p.IP, _, _ = net.SplitHostPort(p.Address)
		at := slices.IndexFunc(observed, func(seen readiness.Pod) bool { return seen.Name == p.Name })
		if at < 0 {
			p.Ready = true
			continue
		}
		p.Ready = observed[at].Ready
		p.Answered = observed[at].Answered
		p.ReadinessURL = observed[at].ReadinessURL
	}
	return pods
}

// port is 0 if it cannot be told which is meant.
func (o PodOptions) port(p readiness.Pod) int {
	if number, err := strconv.Atoi(o.Port); err == nil {
		return number
	}
	for _, port := range p.Ports {
		if port.Name == cmp.Or(o.Port, "http") || o.Port == "" && (len(p.Ports) == 1 || port.Name == "https") {
			return port.Number
		}
	}
	return 0
}

func (in *Investigator) podHosts(service string) []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	var hosts []string
	for _, p := range in.pods(service) {
		if p.IP != "" && !slices.Contains(hosts, p.IP) {
			hosts = append(hosts, p.IP)
		}
	}
	return hosts
}

func askable(pods []readiness.Pod) []readiness.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p readiness.Pod) bool { return !p.Ready || p.Address == "" })
}

// sample picks pods so that as many versions, zones and nodes as possible are among them.
func sample(pods []readiness.Pod, size int) []readiness.Pod {
	pods = slices.Clone(pods)
	rand.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	var chosen []readiness.Pod
	taken := map[string]int{}
	crowding := func(p readiness.Pod) int {
		return 4*taken["version "+p.Version] + 2*taken["zone "+p.Zone] + taken["node "+p.Node]
	}
	for len(chosen) < size && len(pods) > 0 {
		next := slices.MinFunc(pods, func(a, b readiness.Pod) int { return crowding(a) - crowding(b) })
		chosen = append(chosen, next)
		pods = slices.DeleteFunc(pods, func(p readiness.Pod) bool { return p.Name == next.Name })
		taken["version "+next.Version]++
		taken["zone "+next.Zone]++
		taken["node "+next.Node]++
	}
	slices.SortFunc(chosen, func(a, b readiness.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return chosen
}

// ReadyPods returns the service's pods that are ready and have an address.
func (in *Investigator) ReadyPods(service string) []readiness.Pod {
	in.mu.Lock()
	defer in.mu.Unlock()
	return askable(in.pods(service))
}

func (in *Investigator) stepsForPods(service, journey string) []string {
	if in.writes(journey) || in.browses(journey) {
		return nil
	}
	return in.options.Services[service].Pods.StepsOf(in.options.Plan(journey))
}

// StepsOf returns the steps that go to a pod. It is empty if it cannot be told which steps are the service's. A guess
// could send another server's request, and its credentials, to these pods.
func (o PodOptions) StepsOf(plan []checks.PlannedStep) (steps []string) {
	named := o.Steps
	// A verify asks about the whole service, and the ingress may well send it to another.
	plan = slices.DeleteFunc(slices.Clone(plan), func(s checks.PlannedStep) bool { return s.Verify && !slices.Contains(named, s.Name) })
	for _, s := range plan {
		if len(named) == 0 && s.Origin != "" && s.Origin != plan[0].Origin {
			return nil
		}
		if slices.Contains(named, s.Name) || len(named) == 0 && s.Origin != "" {
			steps = append(steps, s.Name)
		}
	}
	return steps
}

// writes reports a journey that is never run at a pod, since each such run would be one more write.
func (in *Investigator) writes(journey string) bool {
	return slices.ContainsFunc(in.options.Plan(journey), func(s checks.PlannedStep) bool { return s.UndoneBy != "" })
}

// browses reports a journey that is never run at a pod, since no pod serves all that a page asks for.
func (in *Investigator) browses(journey string) bool {
	return slices.ContainsFunc(in.options.Plan(journey), func(s checks.PlannedStep) bool { return s.Browser })
}

// aim says which steps of a run go to the pod, and how.
func (o PodOptions) aim(p readiness.Pod, steps []string) checks.Pod {
	return checks.Pod{Name: p.Name, Address: p.Address, Scheme: o.Scheme, Steps: steps}
}

// NextPod picks the pod for a scheduled look: each ready one in turn.
func (in *Investigator) NextPod(service, journey string, turn int) (checks.Pod, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	pods := askable(in.pods(service))
	if len(pods) == 0 {
		return checks.Pod{}, false
	}
	aimed := in.options.Services[service].Pods.aim(pods[turn%len(pods)], in.stepsForPods(service, journey))
	return aimed, len(aimed.Steps) > 0
}
