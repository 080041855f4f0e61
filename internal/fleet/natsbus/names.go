package natsbus

import (
	"net/url"
	"strings"

	"github.com/probe/probe/internal/fleet/bus"
)

// The names in this file are in operators' NATS configs, and in probes of other versions. They must not change.

const (
	hubUser     = "hub"
	agentPrefix = "agent-"
	hubInbox    = "probe.hub-inbox"

	// sentHeader is on every report and order. A server can be asked to send its reply to any subject, but puts no such header on it.
	sentHeader = "Probe-Sent"
)

var (
	lanes   = []bus.Lane{bus.Fresh, bus.Late}
	buckets = []bus.BucketName{bus.Safety, bus.Plans, bus.Hubs}
)

// subjectToken writes a location so that it is one part of a subject, no wildcard, and unlike that of any other location.
func subjectToken(location string) string {
	return strings.ReplaceAll(url.QueryEscape(location), ".", "%2E")
}

// locationOf undoes [subjectToken], and refuses any other spelling.
func locationOf(token string) (location string, ok bool) {
	location, err := url.QueryUnescape(token)
	return location, err == nil && location != "" && subjectToken(location) == token
}

func laneStream(lane bus.Lane) string { return "probe-" + string(lane) }
func lanePrefix(lane bus.Lane) string { return "probe." + string(lane) + "." }

// A bucket is named as NATS names its key-value stores, so that its tools can show it.
func bucketStream(name bus.BucketName) string { return "KV_probe-" + string(name) }
func bucketPrefix(name bus.BucketName) string { return "$KV.probe-" + string(name) + "." }

func reportSubject(lane bus.Lane, location string) string {
	return lanePrefix(lane) + subjectToken(location)
}
func orderSubject(location string) string { return "probe.orders." + subjectToken(location) }
func agentInbox(location string) string   { return "probe.inbox." + subjectToken(location) }

// identity is the user as whom a probe logs in, and the subject under which it gets answers.
func identity(options bus.Options) (user, inbox string) {
	if options.IsHub || options.IsInsideHub {
		return hubUser, hubInbox
	}
	return agentPrefix + subjectToken(options.Location), agentInbox(options.Location)
}

// agentRights lists all the subjects that an agent needs. deploy/nats/cluster.conf has the same.
func agentRights(location string) (publish, subscribe []string) {
	publish = []string{reportSubject(bus.Fresh, location), reportSubject(bus.Late, location), bucketPrefix(bus.Safety) + ">"}
	for _, stream := range []string{bucketStream(bus.Safety), bucketStream(bus.Plans)} {
		publish = append(publish,
			"$JS.API.STREAM.INFO."+stream,
			"$JS.API.STREAM.MSG.GET."+stream,
			"$JS.API.CONSUMER.CREATE."+stream+".>",
			"$JS.API.CONSUMER.MSG.NEXT."+stream+".*",
		)
	}
	return publish, []string{orderSubject(location), agentInbox(location) + ".>"}
}
