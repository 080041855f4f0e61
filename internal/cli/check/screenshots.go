package check

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/lazyregexp"
)

var unfitForFileName = lazyregexp.New(`[^\pL\pN]+`)

// SaveScreenshots writes those of the failed runs to a folder, and notes each file in its check.
func (r Report) SaveScreenshots(folder string) error {
	const longestName = 50
	taken := map[string]int{}
	for i, c := range r {
		if !apijson.HasScreenshot(c.Result) {
			continue
		}
		name := fmt.Sprintf("%.*s", longestName, unfitForFileName.ReplaceAllString(c.name(), "-"))
		if taken[name]++; taken[name] > 1 {
			name += fmt.Sprint(".", taken[name])
		}
		path := filepath.Join(folder, name+".jpg")
		if err := os.WriteFile(path, c.Result.Browser.Screenshot, 0o600); err != nil {
			return fmt.Errorf("cannot save the screenshot of %s: %w", c.name(), err)
		}
		r[i].screenshot = path
	}
	return nil
}

// ScreenshotLines say where each screenshot is, or why there is none.
func (r Report) ScreenshotLines() (lines []string) {
	for _, c := range r {
		if c.screenshot != "" {
			lines = append(lines, "Screenshot of "+c.name()+": "+c.screenshot)
		} else if b := c.Result.Browser; b != nil && b.NoScreenshot != "" {
			lines = append(lines, "No screenshot of "+c.name()+": "+b.NoScreenshot)
		}
	}
	return lines
}

func (c Check) asJSON() apijson.Run {
	run := apijson.FromResult(c.Result)
	if run.Browser != nil {
		run.Browser.Screenshot = c.screenshot
	}
	return run
}
