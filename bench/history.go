package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/apijson"
)

// repeats is how often a page is fetched. The first time counts too.
const repeats = 5

func (b *bench) pagesWithHistory(ctx context.Context) error {
	l := load{Journeys: 10 * b.journeys, PerService: b.perService, Every: 10 * b.every}
	return b.try(ctx, b.ours(seedOneService), l, b.timeAdminPages)
}

func (b *bench) timeAdminPages(t *trial) error {
	paths, err := adminPages(t)
	if err != nil {
		return err
	}
	if err := sleep(t.ctx, t.settle); err != nil {
		return err
	}
	var rows [][]string
	var slowest time.Duration
	var slowestPath string
	for _, path := range paths {
		took, size, err := timeDownloads(t.ctx, t.admin+path)
		if err != nil {
			return err
		}
		worst := percentile(took, 1)
		rows = append(rows, []string{
			"`" + path + "`", formatMilliseconds(percentile(took, 0.5)), formatMilliseconds(worst), inKilobytes.format(float64(size)),
		})
		// An export is a download of everything, not a page.
		if worst > slowest && !strings.HasSuffix(path, ".csv") {
			slowest = worst
			slowestPath = path
		}
	}
	about := fmt.Sprintf("%s, with %d days of history for one service. Each page is fetched %d times.", t.load, b.days, repeats)
	b.report.table("Pages at ten times the size", about, []string{"", "Median", "Slowest", "Size"}, rows)
	b.report.atMost("Slowest page at ten times the size: `"+slowestPath+"`", milliseconds(slowest), 100, inMilliseconds)
	return nil
}

// timeDownloads fetches a page several times, and returns how long each took, fastest first.
func timeDownloads(ctx context.Context, url string) (took []time.Duration, size int64, err error) {
	for range repeats {
		start := time.Now()
		size, err = download(ctx, url, false, io.Discard)
		if err != nil {
			return nil, 0, err
		}
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	return took, size, nil
}

// adminPages lists the pages whose cost could grow with the journeys or their history. Lists get their largest limit.
func adminPages(t *trial) ([]string, error) {
	service := serviceName(0)
	journey := journeyName(0)
	incident := incidentID(0, 0)
	runs := "/api/v1/journeys/" + journey + "/runs"
	latest, err := getJSON[apijson.RunList](t.ctx, t.admin+runs+"?limit=1")
	if err != nil {
		return nil, err
	}
	if len(latest.Runs) == 0 {
		return nil, errors.New("it does not show the seeded runs")
	}
	paths := []string{
		"/", "/?q=" + journey, "/incidents", "/incident?id=" + incident, fmt.Sprintf("/run?id=%d", latest.Runs[0].ID), "/publish",
	}
	for _, span := range []string{"15m", "6h", "7d", "90d"} {
		paths = append(paths, "/service?name="+service+"&range="+span)
	}
	return append(paths,
		"/api/v1/services", "/api/v1/services?limit=1000", "/api/v1/services?q="+journey, "/api/v1/services/"+service,
		"/api/v1/services/"+service+"/history?range=6h", "/api/v1/services/"+service+"/history?range=90d",
		"/api/v1/incidents?limit=1000", "/api/v1/incidents?kind=safety", runs+"?limit=1000", runs+"?limit=1000&only=bad", runs+".csv",
	), nil
}
