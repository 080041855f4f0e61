package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func awaitReloads(t *testing.T, p *probetest.Probe, n int) {
	t.Helper()
	probetest.Eventually(t, fmt.Sprint(n, " reloads"), func() bool { return strings.Count(p.Log.String(), "the config was reloaded") >= n })
}

func TestReloadKeepsIncidentsAndSchedulesAndRefusesABadConfig(t *testing.T) {
	const hourly, search = "  - {name: hourly, every: 1h, steps: [{url: /hourly}]}\n", "  - {name: search, steps: [{url: /search}]}\n"
	p, target, slack := startShop(t, hourly+search)
	p.AwaitVerdict("hourly", alerting.Healthy)
	target.Set(probetest.Broken, "/checkout")
	target.Set(probetest.Drops, "/search") // in another way, so that it has its own page
	awaitMessage(t, slack, headline)
	awaitMessage(t, slack, "search: its journey is failing")

	var reloading sync.WaitGroup
	for range 4 {
		reloading.Go(func() { p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK) })
	}
	reloading.Wait()
	p.Signal(syscall.SIGHUP)
	awaitReloads(t, p, 5)

	p.Configure(shopConfig(target, slack) + "  - {name: broken, evry: 1s")
	probetest.Eventually(t, "the dashboard to say why", func() bool { return strings.Contains(p.Text("/"), "this is not valid YAML") })
	wantText(t, p.Text("/metrics"), "probe_config_last_reload_successful 0")
	p.AwaitRuns("search", 2)
	p.Configure(shopConfig(target, slack) + "storage: {path: other.db}")
	wantText(t, p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusConflict), "restart it")

	p.Configure(shopConfig(target, slack) + hourly + "  - {name: added, steps: [{url: /added}]}\nstatus_page: {title: Renamed}")
	awaitMessage(t, slack, "search is no longer in the config")
	p.AwaitVerdict("added", alerting.Healthy)
	awaitPublic(t, p, "/", "Renamed", true)
	target.Set(probetest.Up, "/checkout")
	awaitMessage(t, slack, "checkout has recovered")
	metrics := p.Text("/metrics")
	wantText(t, metrics, "probe_config_last_reload_successful 1")
	if strings.Contains(metrics, `"search"`) || len(slack.Messages()) != 4 || target.Requests("/hourly") != 1 {
		t.Errorf("messages %q, %d hourly runs", posted(slack), target.Requests("/hourly"))
	}
	p.Stop()
}

func TestQuarantineOutlivesARenameByReload(t *testing.T) {
	const clock = "  - {name: clock, steps: [{url: /clock}]}"
	p, target, slack := startShop(t, clock)
	target.Set(probetest.PlacesOrders, "/checkout")
	awaitMessage(t, slack, "is quarantined")
	p.Configure(strings.ReplaceAll(shopConfig(target, slack), "dry-run-checkout", "renamed") + clock)
	awaitReloads(t, p, 1)
	p.AwaitRuns("clock", 10)
	j := probetest.Get[apijson.Service](p, "/services/checkout").Journeys[0]
	if !j.Quarantined || target.Orders() != 1 || len(slack.Messages()) != 1 {
		t.Errorf("journey %+v, %d orders, messages %q", j, target.Orders(), posted(slack))
	}
}

func TestSecretThatRotatesAsInAKubernetesVolumeIsPickedUp(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	p := probetest.New(t, shopConfig(target, slacktest.Start(t))+`  - {name: secret, steps: [{url: "/${file:secret}"}]}`)
	rotate := func(value string) {
		in := func(names ...string) string { return filepath.Join(append([]string{p.Folder}, names...)...) }
		probetest.Must(t, os.Mkdir(in(".."+value), 0o750))
		probetest.Must(t, os.WriteFile(in(".."+value, "secret"), []byte(value+"\n"), 0o600))
		probetest.Must(t, os.Symlink(".."+value, in("..new")))
		probetest.Must(t, os.Rename(in("..new"), in("..data")))
	}
	rotate("first")
	probetest.Must(t, os.Symlink("..data/secret", filepath.Join(p.Folder, "secret")))
	p.Start()
	probetest.Eventually(t, "the first secret", func() bool { return target.Requests("/first") > 0 })
	rotate("other")
	probetest.Eventually(t, "the other secret", func() bool { return target.Requests("/other") > 0 })
}
