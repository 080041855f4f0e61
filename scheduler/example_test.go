package scheduler_test

import (
	"context"
	"fmt"
	"time"

	"github.com/probe/probe/scheduler"
)

// A scheduler runs its jobs until its context ends. Runs of one job never overlap, so the counter needs no lock.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	runs := 0
	jobs := scheduler.New(scheduler.Options{})
	jobs.Set([]scheduler.Job{{
		Name:     "price-lookup",
		Schedule: scheduler.Every(100 * time.Millisecond),
		// At most two jobs of the group run at once, however slow the shop becomes.
		Group:      "shop",
		GroupLimit: 2,
		Run: func(ctx context.Context, _ scheduler.Start) {
			if ctx.Err() != nil {
				return
			}
			runs++
			fmt.Println("run", runs)
			if runs == 3 {
				stop()
			}
		},
	}})
	jobs.Run(ctx)
	// Output:
	// run 1
	// run 2
	// run 3
}

func ExampleCron() {
	weekdayMornings, err := scheduler.Cron("30 9 * * MON-FRI", time.UTC)
	if err != nil {
		panic(err)
	}
	fridayNoon := time.Date(2027, time.January, 29, 12, 0, 0, 0, time.UTC)
	fmt.Println(weekdayMornings.Next(fridayNoon).Format(time.RFC1123))
	// Output: Mon, 01 Feb 2027 09:30:00 UTC
}
