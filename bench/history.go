package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/apijson"
)

// repeats is how often a page is fetched. The first time counts too.
const repeats = 5

func (b *bench) pagesWithHistory(ctx context.Context) error {
	l := load{Journeys: 10 * b.journeys, PerService: b.perService, Every: 10 * b.every}
	return b.try(ctx, b.ours(seedOneService), l, func(t *trial) error {
		paths, err := adminPages(t)
		if err := errors.Join(err, sleep(t.ctx, t.settle)); err != nil {
			return err
		}
		var rows [][]string
		var slowest time.Duration
		var slowestPath string
		for _, path := range paths {
			took := make([]time.Duration, repeats)
			var size int64
			for i := range took {
				start := time.Now()
				if size, err = download(t.ctx, t.admin+path, false, io.Discard); err != nil {
					return err
				}
				took[i] = time.Since(start)
			}
			slices.Sort(took)
			rows = append(rows, []string{
				"`" + path + "`", formatMilliseconds(percentile(took, 0.5)), formatMilliseconds(percentile(took, 1)), inKilobytes.format(float64(size)),
			})
			// An export is a download of everything, not a page.
			if worst := percentile(took, 1); worst > slowest && !strings.HasSuffix(path, ".csv") {
				slowest, slowestPath = worst, path
			}
		}
		b.report.table("Pages at ten times the size", fmt.Sprintf("%s, with %d days of history for one service. Each page is fetched %d times.", l, b.days, repeats),
			[]string{"", "Median", "Slowest", "Size"}, rows)
		b.report.atMost("Slowest page at ten times the size: `"+slowestPath+"`", milliseconds(slowest), 100, inMilliseconds)
		return nil
	})
}

// adminPages lists the pages whose cost could grow with the journeys or their history. Lists are asked for their most.
func adminPages(t *trial) ([]string, error) {
	service, journey, incident := serviceName(0), journeyName(0), incidentID(0, 0)
	runs := "/api/v1/journeys/" + journey + "/runs"
	latest, err := getJSON[apijson.RunList](t.ctx, t.admin+runs+"?limit=1")
	if err != nil {
		return nil, err
	}
	if len(latest.Runs) == 0 {
		return nil, errors.New("it does not show the seeded runs")
	}
	paths := []string{"/", "/?q=" + journey, "/incidents", "/incident?id=" + incident, fmt.Sprintf("/run?id=%d", latest.Runs[0].ID), "/publish"}
	for _, span := range []string{"15m", "6h", "7d", "90d"} {
		paths = append(paths, "/service?name="+service+"&range="+span)
	}
	return append(paths,
		"/api/v1/services", "/api/v1/services?limit=1000", "/api/v1/services?q="+journey, "/api/v1/services/"+service,
		"/api/v1/services/"+service+"/history?range=6h", "/api/v1/services/"+service+"/history?range=90d",
		"/api/v1/incidents?limit=1000", "/api/v1/incidents?kind=safety", runs+"?limit=1000", runs+"?limit=1000&only=bad", runs+".csv",
	), nil
}
