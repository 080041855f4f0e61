package simulation

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"testing/synctest"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/store"
)

// flushTime is how long the store may take to try its writes again.
const flushTime = time.Second

func (w *world) databasePath() string { return filepath.Join(w.folder, "data", "probe.db") }

// storedDebts reads what a kill at this moment would leave. It is called under the world's lock.
func (w *world) storedDebts() []checks.Debt {
	if w.caller != nil {
		return nil // in a fleet, only the carts say whether a debt was kept
	}
	var err error
	if w.database == nil {
		w.database, err = store.OpenShared(context.Background(), w.databasePath())
	}
	var debts []checks.Debt
	if err == nil {
		debts, err = w.database.Debts(context.Background())
	}
	if err != nil {
		w.t.Errorf("read the debts: %v", err)
	}
	return debts
}

func (w *world) closeDatabase() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.database != nil {
		w.must(w.database.Close())
		w.database = nil
	}
}

// fillDisk fails every transaction with a run or a debt in it, for a while.
func (w *world) fillDisk(length time.Duration) {
	var fill, mend string
	for i, change := range []string{"INSERT ON runs", "INSERT ON debts", "DELETE ON debts"} {
		fill += fmt.Sprintf("CREATE TRIGGER full%d BEFORE %s BEGIN SELECT RAISE(ABORT, 'the disk is full'); END;", i, change)
		mend += fmt.Sprintf("DROP TRIGGER full%d;", i)
	}
	w.alterDatabase(fill)
	time.Sleep(length)
	w.alterDatabase(mend)
	time.Sleep(flushTime)
}

func (w *world) alterDatabase(statements string) {
	synctest.Wait() // until probe is in no transaction
	db, err := sql.Open("sqlite", w.databasePath())
	w.must(err)
	_, err = db.Exec(statements)
	w.must(err)
	w.must(db.Close())
}
