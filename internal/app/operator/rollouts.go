package operator

import (
	"time"

	"github.com/probe/probe/alerting"
)

// byKubernetes stands in a marker that nobody sent.
const byKubernetes = "Kubernetes"

// MarkRollout notes a rollout that probe has seen itself. revision tells it from others of the same version.
// It does not wait for the disk.
func (a *Actions) MarkRollout(service, version, revision string) {
	if marker, isNew := a.options.Deploys.markRollout(service, version, revision); isNew {
		a.options.Logger.Info("deploy marked", "service", service, "version", marker.Version, "by", marker.By)
	}
}

func (d *Deploys) markRollout(service, version, revision string) (marker alerting.Deploy, isNew bool) {
	if known := d.Recent(service); len(known) > 0 {
		latest := known[len(known)-1]
		if d.match(latest) {
			return latest, false
		}
		if latest.Version == version && version != revision {
			version += " (" + revision + ")"
		}
	}
	marker, _ = d.mark(alerting.Deploy{Service: service, Version: version, By: byKubernetes})
	return marker, true
}

// match reports whether a pipeline's marker has announced the rollout that is seen now. A marker announces only one.
func (d *Deploys) match(marker alerting.Deploy) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if marker.By == byKubernetes || time.Since(marker.At) >= repeatWindow || d.matched[marker.Service].Equal(marker.At) {
		return false
	}
	d.matched[marker.Service] = marker.At
	return true
}
