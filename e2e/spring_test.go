//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestRecipeForADryRunInSpring(t *testing.T) {
	const page = "../docs/recipes.md"
	classes, port := t.TempDir(), freePort()
	classPath := classes
	for jar := range strings.FieldsSeq(`spring3-core spring3-beans spring3-context spring3-aop spring3-expression ` +
		`spring3-web spring3-web.servlet
		commons-logging servlet-api jackson-core jackson-databind jackson-annotations
		jetty9-server jetty9-servlet jetty9-security jetty9-http jetty9-io jetty9-util`) {
		classPath += ":/usr/share/java/" + jar + ".jar"
	}
	controller := writeFile(t, filepath.Join(classes, "CheckoutController.java"), probetest.CodeBlock(t, page, "Spring Boot", "java"))
	mustRun(t, "javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classPath, "-d", classes, controller, "testdata/SpringShop.java")
	start(t, nil, "java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classPath, "SpringShop", fmt.Sprint(port))
	url := fmt.Sprint("http://127.0.0.1:", port)
	awaitOK(t, http.DefaultClient, url+"/orders")

	p := probetest.New(t, probetest.CodeBlock(t, page, "Add a dry run to a checkout", "yaml"))
	p.Env = []string{"SHOP_URL=" + url}
	p.Expect("check", 0, "json.total_cents is 3998")
	_, typo := probetest.Fetch(t, http.MethodPost, url+"/checkout", `{"sku":"typo"}`, "Content-Type", "application/json", "X-Dry-Run", "")
	_, receipt := probetest.Fetch(t, http.MethodPost, url+"/checkout", `{"sku":"real","quantity":1}`, "Content-Type", "application/json")
	_, orders := probetest.Fetch(t, http.MethodGet, url+"/orders", "")
	if orders != `["real 1999"]` || !strings.Contains(typo, `"dry_run":true`) || !strings.Contains(receipt, `"dry_run":false`) {
		t.Errorf("the orders are %s, after the answers %s and %s", orders, typo, receipt)
	}
}
