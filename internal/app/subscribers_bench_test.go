package app

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/subscribers/journal"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/smtptest"
	"github.com/probe/probe/store"
)

// pageTimes is a notifier that says when each service was paged for.
type pageTimes map[string]chan time.Time

func (p pageTimes) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	for _, n := range batch {
		select {
		case p[n.Incident.Service] <- time.Now():
		default:
		}
	}
	return nil, nil
}

func storeSubscribers(b *testing.B, path string, count int) {
	db, err := store.Open(b.Context(), store.Options{Path: path})
	probetest.Must(b, err)
	for n := range count {
		document := fmt.Appendf(nil, `{"id": "%032d", "address": "user%[1]d@example.com"}`, n)
		db.Internal(insider.Key{}).SaveSubscriptions(journal.Entry{Kind: "subscriber", ID: fmt.Sprintf("%032d", n), Document: document})
	}
	probetest.Must(b, db.Close(b.Context()))
}

// BenchmarkPagesBesideMail fails one job after another while an incident is mailed, through real sockets and SQLite.
// It times how long the failed run takes to reach the disk, and its page to reach the notifier.
func BenchmarkPagesBesideMail(b *testing.B) {
	for _, count := range []int{0, 10_000} {
		b.Run(fmt.Sprint("subscribers=", count), func(b *testing.B) {
			for b.Loop() {
				pageBesideMail(b, count)
			}
		})
	}
}

func pageBesideMail(b *testing.B, count int) {
	const jobs = 100
	relay := smtptest.Start(b, smtptest.Options{})
	yaml := fmt.Sprintf(`
listen: {admin: off, public: "127.0.0.1:0"}
status_page: {url: "https://status.test", subscriptions: {email: {host: 127.0.0.1, port: %d, from: status@shop.test}}}
journeys:
`, relay.Server.Port)
	pager := pageTimes{}
	for n := range jobs {
		yaml += fmt.Sprintf("  - {name: job%d, every: 24h, check_in: {}}\n", n)
		pager[fmt.Sprint("job", n)] = make(chan time.Time, 1)
	}
	c, err := config.Parse("probe.yaml", []byte(yaml), func(string) (string, bool) { return "", false })
	probetest.Must(b, err)
	c.Storage.Path = filepath.Join(b.TempDir(), "probe.db")
	c.Destinations = []alerting.Destination{{Name: "pager", Notifier: pager}}
	storeSubscribers(b, c.Storage.Path, count)
	m, err := Start(b.Context(), c, slog.New(slog.DiscardHandler))
	probetest.Must(b, err)
	defer func() { probetest.Must(b, m.Stop(b.Context())) }()

	time.Sleep(time.Second)
	_, err = m.PublicRecord().Change("", record.Act{What: "post"}, func(e *record.Entry, _ time.Time) error {
		e.Kind, e.Title = record.Posted, "Checkout is unavailable"
		e.Updates = []record.Update{{Stage: "investigating", Body: "We are looking into it."}}
		return nil
	})
	probetest.Must(b, err)
	sent := func() int { return int(m.Subscribers().Status().Sent) }
	probetest.Eventually(b, "the first mail", func() bool { return sent() >= min(1, count) })
	began := time.Now()

	var writes, pages []time.Duration
	for n := 0; n < jobs && (count == 0 || sent() < count); n++ {
		time.Sleep(50 * time.Millisecond)
		failedAt := time.Now()
		probetest.Must(b, m.CheckIn(b.Context(), checks.Result{Journey: fmt.Sprint("job", n), Outcome: checks.Fail}))
		writes = append(writes, time.Since(failedAt))
		pages = append(pages, (<-pager[fmt.Sprint("job", n)]).Sub(failedAt))
	}
	for name, times := range map[string][]time.Duration{"write": writes, "page": pages} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-median-ms")
		b.ReportMetric(times[len(times)-1].Seconds()*1000, name+"-max-ms")
	}
	b.ReportMetric(float64(len(pages)), "pages")
	probetest.Eventually(b, "all mail", func() bool { return sent() == count })
	b.ReportMetric(float64(count)/time.Since(began).Seconds(), "mails/s")
}
