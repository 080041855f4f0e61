package difference

import (
	"maps"
	"slices"

	"github.com/probe/probe/internal/lazyregexp"
)

var (
	// noisyHeader matches the headers that differ between any two answers, or that only follow from the body.
	noisyHeader = lazyregexp.New(`^(date|age|expires|etag|last-modified|set-cookie|connection|keep-alive|vary|accept-ranges|nel|` +
		`report-to|reporting-endpoints|transfer-encoding|content-(length|type|md5|digest|security-policy.*)|server-timing|cf-ray|` +
		`x-varnish|x-cache-hits|x-served-by|x-amz-id-2|x-azure-ref)$|(request|trace|correlation|span|cf|transaction)-?id|trace|nonce|` +
		`time(r|stamp)?(-ms)?$|latency|duration|rate-?limit-(remaining|reset|used)`)
	noisyValue = lazyregexp.New(`[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|\d\d:\d\d:\d\d|\b\d{10,}\b|[0-9a-fA-F]{16}`)
	// A build is often named by a hash, which looks like an id.
	buildHeader = lazyregexp.New(`version|build|commit|revision|release|deploy`)
)

func headerChanges(before, after map[string]string) []Change {
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	var changed, cameOrWent []Change
	for _, name := range slices.Compact(names) {
		c := Change{Kind: Header, Name: name, Before: before[name], After: after[name]}
		switch {
		case c.Before == c.After, noisyHeader.MatchString(name):
		case c.Before == "" || c.After == "":
			cameOrWent = append(cameOrWent, c)
		case buildHeader.MatchString(name) || !noisyValue.MatchString(c.Before):
			changed = append(changed, c)
		}
	}
	return append(changed, cameOrWent...)
}
