package discovery

import "encoding/json"

// Manifests gathers routes that are in no cluster yet. The zero value is empty.
type Manifests struct {
	ingresses []ingress
	routes    []httpRoute
	gateways  []gateway
}

// Takes reports whether [Manifests.Add] has a use for a kind.
func (*Manifests) Takes(apiVersion, kind string) bool {
	isOfGateways := apiVersion == gatewayGroup+"/v1" || apiVersion == gatewayGroup+"/v1beta1"
	return apiVersion == "networking.k8s.io/v1" && kind == ingressKind || isOfGateways && (kind == "HTTPRoute" || kind == "Gateway")
}

// Add takes an object as JSON, and puts it in the namespace.
func (m *Manifests) Add(kind, namespace string, object []byte) error {
	switch kind {
	case ingressKind:
		in := ingress{}
		err := json.Unmarshal(object, &in)
		in.Metadata.Namespace = namespace
		m.ingresses = append(m.ingresses, in)
		return err
	case "HTTPRoute":
		h := httpRoute{}
		err := json.Unmarshal(object, &h)
		h.Metadata.Namespace = namespace
		m.routes = append(m.routes, h)
		return err
	}
	g := gateway{}
	err := json.Unmarshal(object, &g)
	g.Metadata.Namespace = namespace
	m.gateways = append(m.gateways, g)
	return err
}

// Listing has the routes so far. A Gateway that is not among them counts as one that cannot be read.
func (m *Manifests) Listing() Listing {
	find := func(namespace, name string) (gateway, error) { return gatewayAmong(m.gateways, namespace, name) }
	return Listing{newAtlas(routesOf(m.ingresses, m.routes, find))}
}
