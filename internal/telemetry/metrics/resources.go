package metrics

import "github.com/probe/probe/internal/config/source/kubernetes/journeystatus"

var (
	resourcesRunning = describe("probe_resources_running", "Kubernetes resources that run, as they stand or in their last good version.")
	resourceRefused  = describe("probe_resource_refused", "1 for each Kubernetes resource that does not run as it stands.", "resource")
	resourcesCurrent = describe("probe_resources_up_to_date", "0 while probe cannot follow its resources in Kubernetes.")
)

func collectResources(out sink, report *journeystatus.Report) {
	if report == nil {
		return
	}
	out.gauge(resourcesRunning, float64(report.Running))
	out.flag(resourcesCurrent, report.Lost == "")
	for _, r := range report.Refused {
		out.gauge(resourceRefused, 1, r.Name)
	}
}
