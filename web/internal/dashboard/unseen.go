package dashboard

import (
	"context"
	"net/url"
	"time"

	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/record"
)

// unseen is what customers are being told that probe does not see. More counts what is left out.
type unseen struct {
	Told []link
	More int
}

// unseenOf is for one service, or for all if that is "".
func (d *Dashboard) unseenOf(ctx context.Context, service string) unseen {
	const shown = 5
	kept, err := d.Records.Record(ctx)
	if err != nil {
		return unseen{} // the overview must work while the history cannot be read
	}
	entries, more := firstOf(notify.Unseen(kept.Entries(), service, time.Now()), shown)
	found := unseen{More: more}
	for _, e := range entries {
		told := link{Text: notify.UnseenLine(e), Address: "entry?id=" + url.QueryEscape(e.Subject)}
		if e.Kind == record.Override {
			told.Address = "publish#states"
		}
		found.Told = append(found.Told, told)
	}
	return found
}
