package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/probe/probe/checks"
)

// A run's browser log is stored with the answer of its step at fault, and so shares that answer's bounds and its end.

// storedBrowser is a browser log as an answers row has it.
type storedBrowser struct {
	Log        textRef `json:"log"`
	Screenshot textRef `json:"screenshot"`
}

func (k *answerKeeper) storeBrowser(ctx context.Context, tx preparedTx, a *queuedAnswers, log checks.BrowserLog) (*storedBrowser, error) {
	if int64(len(log.Screenshot)) > k.journeyBudget()/4 { // it would push the answers out
		log.Screenshot, log.NoScreenshot = nil, "storage.max_size leaves no room for it"
	}
	var stored storedBrowser
	var err error
	if stored.Log, err = k.storeText(ctx, tx, a, compactDocument(log)); err != nil {
		return nil, err
	}
	// A picture has no words to differ in, so it is shared only if it is the same.
	picture := compactDocument(log.Screenshot)
	digest := sha256.Sum256(fmt.Append(nil, k.periodOf(a), picture))
	const same = `SELECT id FROM answer_texts WHERE journey = ? AND shape = ?`
	err = tx.QueryRowContext(ctx, same, a.journey, digest[:]).Scan(&stored.Screenshot.ID)
	if errors.Is(err, sql.ErrNoRows) {
		stored.Screenshot, err = k.insertText(ctx, tx, a, digest[:], picture)
	}
	return &stored, err
}

// read returns nil for a step without a browser log.
func (b *storedBrowser) read(text func(textRef) []byte) (*checks.BrowserLog, error) {
	if b == nil {
		return nil, nil
	}
	var log checks.BrowserLog
	err := errors.Join(json.Unmarshal(text(b.Log), &log), json.Unmarshal(text(b.Screenshot), &log.Screenshot))
	return &log, err
}
