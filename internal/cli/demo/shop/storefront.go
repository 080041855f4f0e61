package shop

import (
	"io"
	"net/http"
	"strings"
)

const productPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Demo Shop</title>
<link rel="icon" href="data:,">
<style>body { font: 20px/1.5 sans-serif; margin: 4em auto; max-width: 30em } button { font: inherit; padding: .4em 1em }</style>
<h1>Demo Shop</h1>
<main>Loading…</main>
<script src="/app.js"></script>
`

const bundle = `const main = document.querySelector("main");
fetch("/price?sku=A1").then((answer) => answer.json()).then(({ sku, price }) => {
  main.innerHTML = "<h2>Blue mug</h2><p></p><button>Pay now</button>";
  main.querySelector("p").textContent = "Total: " + price;
  main.querySelector("button").onclick = async () => {
    const body = JSON.stringify({ sku, quantity: 1 });
    const answer = await fetch("/checkout", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    main.textContent = answer.ok ? "Thank you for your order." : "That did not work.";
  };
});
`

// serveStorefront reports whether the request was for one of the storefront's files.
func (s *Shop) serveStorefront(w http.ResponseWriter, r *http.Request) bool {
	switch r.URL.Path {
	case "/":
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, productPage)
	case "/app.js":
		script := bundle
		if s.conditions.Load().BundleBroken {
			script = strings.TrimSuffix(bundle, "});\n")
		}
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = io.WriteString(w, script)
	default:
		return false
	}
	return true
}
