// Package checkpoints holds the one figure that the store and the benchmark must agree on.
package checkpoints

import "time"

// Every is how often the store writes its rollups to disk. It also does so when it closes.
const Every = 5 * time.Minute
