package config

// Gate is where a caller of the gate may have a service's journeys sent, besides its pods and its usual canary Services.
type Gate struct {
	// Canaries are Kubernetes Services in the namespace of its readiness. Each of Addresses is a host and port.
	Canaries, Addresses []string
}

// readGate must come after readReadiness.
func (d *serviceDraft) readGate(o *object, ofNamespace bool) {
	o.get("gate", mapping, "Where the gate may send its journeys.").object("gate", func(o *object) {
		canaries := o.get("canaries", scalars, "Kubernetes Services besides NAME-canary and NAME-preview.")
		d.Gate.Canaries = each(canaries, value.canaryName)
		if canaries.present() && d.Kubernetes == nil && !ofNamespace {
			canaries.problemf("probe has no way to find these Services; add readiness.kubernetes, or use gate.addresses")
		}
		d.Gate.Addresses = each(o.get("addresses", scalars, "Each is a host and port.", "[10.0.0.9:8080]"), value.podAddress)
	})
}

func (v value) canaryName() string {
	name := v.name()
	if !kubernetesName.MatchString(name) {
		v.problemf("%s is not the name of a Kubernetes Service; a host and port goes under addresses", v.typed())
	}
	return name
}
