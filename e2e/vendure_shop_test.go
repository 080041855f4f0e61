//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	vendureCustomer = "probe@example.test"
	vendurePassword = "Qx7-only-for-the-shop"
)

// PostgreSQL refuses root. In a user namespace it has another name, and can still read its folder in root's home.
var asPostgres = []string{"--map-user=nobody", "--map-group=nogroup"}

// vendureShop is a Vendure on a PostgreSQL of its own. It sells a mug, and has one customer.
type vendureShop struct {
	t            *testing.T
	url          string
	data         string
	databasePort string
}

func vendureProgram(name string) string { return filepath.Join(os.Getenv("VENDURE"), "bin", name) }

func startVendure(t *testing.T) *vendureShop {
	t.Helper()
	port := freePort()
	s := &vendureShop{t: t, url: fmt.Sprint("http://127.0.0.1:", port), data: t.TempDir(), databasePort: strconv.Itoa(freePort())}
	mustRun(t, "unshare", s.postgres("initdb", "--auth=trust", "--username=postgres", "--no-sync")...)
	t.Cleanup(func() { _ = exec.Command("unshare", s.postgres("pg_ctl", "stop", "--mode=immediate")...).Run() })
	s.startDatabase()

	start(t, []string{
		"VENDURE_DISABLE_TELEMETRY=true", fmt.Sprint("SHOP_PORT=", port), "PGPORT=" + s.databasePort,
		"NODE_PATH=" + filepath.Join(os.Getenv("VENDURE"), "shop", "node_modules"),
	}, vendureProgram("node"), "testdata/vendure/server.js")
	awaitOK(t, http.DefaultClient, s.url+"/health")

	register := fmt.Sprintf(`mutation { registerCustomerAccount(input: {emailAddress: %q, password: %q}) { __typename } }`,
		vendureCustomer, vendurePassword)
	_, answer := probetest.Fetch(t, http.MethodPost, s.url+"/shop-api", fmt.Sprintf(`{"query": %q}`, register),
		"Content-Type", "application/json")
	if !strings.Contains(answer, `"Success"`) {
		t.Fatal("the customer was not registered: ", answer)
	}
	return s
}

// postgres gives the arguments for unshare that run one of PostgreSQL's programs on the shop's data.
func (s *vendureShop) postgres(program string, args ...string) []string {
	return slices.Concat(asPostgres, []string{vendureProgram(program), "--pgdata=" + s.data}, args)
}

func (s *vendureShop) startDatabase() {
	s.t.Helper()
	options := "--options=-c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off -p " + s.databasePort
	mustRun(s.t, "unshare", s.postgres("pg_ctl", "start", "--log="+filepath.Join(s.data, "log"), options)...)
}

func (s *vendureShop) stopDatabase() {
	s.t.Helper()
	mustRun(s.t, "unshare", s.postgres("pg_ctl", "stop", "--mode=fast")...)
}

// sql runs a statement, and returns its rows with a space between the columns.
func (s *vendureShop) sql(statement string) string {
	s.t.Helper()
	return strings.TrimSpace(mustRun(s.t, vendureProgram("psql"), "--host=127.0.0.1", "--port="+s.databasePort, "--username=postgres",
		"--no-psqlrc", "--no-align", "--tuples-only", "--field-separator= ", "--command="+statement))
}

// rows counts the rows of every table.
func (s *vendureShop) rows() map[string]int {
	s.t.Helper()
	const counts = `
		SELECT table_name, (xpath('/row/c/text()', query_to_xml(format('SELECT count(*) c FROM %I', table_name), false, true, '')))[1]
		FROM information_schema.tables WHERE table_schema = 'public'`
	rows := map[string]int{}
	for line := range strings.Lines(s.sql(counts)) {
		table, count, _ := strings.Cut(line, " ")
		rows[table] = decode[int](s.t, count)
	}
	return rows
}
