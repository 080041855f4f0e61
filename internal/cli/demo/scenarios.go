package demo

import (
	"time"

	"github.com/probe/probe/internal/cli/demo/shop"
)

// Scenario is a way to break the shop. probe is told nothing of it.
type Scenario struct {
	Name, Story string
	conditions  shop.Conditions
	// cause is the code of the finding that probe should lead with, for the demo to check. It is empty if none can be seen.
	cause string
}

// Scenarios lists them, with the default first.
var Scenarios = []Scenario{
	{
		"saturation", "Pricing now takes 5 s for a quote instead of 80 ms, and checkout's threads wait for it.",
		shop.Conditions{PricingDelay: 5 * time.Second}, "threads_exhausted",
	},
	{
		"after-fix", "Pricing now takes 5 s, but checkout has had its fix: a 1.5 s timeout, and a bulkhead of a quarter of its threads.",
		shop.Conditions{PricingDelay: 5 * time.Second, Fixed: true}, "slow_dependency",
	},
	{
		"fleet", "The datastore hangs. Checkout calls it with no timeout, and its readiness depends on it.",
		shop.Conditions{DatastoreStuck: true}, "pods_dropping",
	},
	{"bad-pod", "checkout-1 starts to answer 500, and stays ready.", shop.Conditions{Broken: []string{"checkout-1"}}, "one_pod"},
	{
		"bad-version", "The pods of version 1.5 start to answer 500, and stay ready.",
		shop.Conditions{Broken: []string{"1.5"}}, "one_version",
	},
	{"ingress", "The ingress loses its route to checkout. The pods are fine.", shop.Conditions{IngressBroken: true}, "in_front"},
	{"wrong-price", "Checkout starts to give a total of 0, with status 200.", shop.Conditions{WrongPrice: true}, ""},
	{"expired-certificate", "The ingress's certificate expires.", shop.Conditions{CertificateExpired: true}, "tls"},
	{"ignored-dry-run", "A deploy makes checkout ignore the dry-run header.", shop.Conditions{IgnoresDryRun: true}, "dry_run_ignored"},
	{
		"canary", "A broken canary of version 1.6 starts to take half of the checkouts. It is not in probe's list of pods.",
		shop.Conditions{Canary: true}, "failures_share",
	},
	{
		"database-down", "The database stops. Checkout says so in its answers, and stays ready.",
		shop.Conditions{DatabaseDown: true}, "server_says",
	},
	{
		"bot-challenge", "A new firewall rule takes probe for a bot. Customers still check out.",
		shop.Conditions{ChallengesBots: true}, "probe_blocked",
	},
	{
		"broken-bundle", "A deploy cuts the storefront's script short. Every answer is still 200, so it takes a browser to see it.",
		shop.Conditions{BundleBroken: true}, "script_error",
	},
	{
		"one-region", "The ingress loses its route to checkout, at first only for eu-west. Agents watch from three regions.",
		shop.Conditions{BrokenRegion: "eu-west"}, "in_front",
	},
}
