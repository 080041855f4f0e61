// Shop is the practice service of docs/getting-started.md. Pressing Enter breaks its checkout, or mends it.
// It also stands in for Slack, and prints each message that is posted to /pager.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

var broken atomic.Bool

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the address to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatalf("%v; choose another address with -listen", err)
	}
	http.HandleFunc("GET /ready", ready)
	http.HandleFunc("GET /bestseller", bestseller)
	http.HandleFunc("POST /checkout", checkout)
	http.HandleFunc("POST /pager", pager)

	fmt.Printf("The shop is open at http://%s. Press Enter to break it.\n", listener.Addr())
	go toggleOnEnter()
	server := http.Server{ReadTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}

func toggleOnEnter() {
	for keyboard := bufio.NewScanner(os.Stdin); keyboard.Scan(); {
		broken.Store(!broken.Load())
		if broken.Load() {
			fmt.Println("Checkout is broken. Press Enter to mend it.")
		} else {
			fmt.Println("Checkout works again.")
		}
	}
}

// ready knows nothing of the checkout, like many real readiness endpoints.
func ready(w http.ResponseWriter, _ *http.Request) { answer(w, map[string]string{"status": "UP"}) }

func bestseller(w http.ResponseWriter, _ *http.Request) { answer(w, map[string]string{"sku": "A1"}) }

type receipt struct {
	Total  float64 `json:"total"`
	DryRun bool    `json:"dry_run"`
	Error  string  `json:"error,omitempty"`
}

func checkout(w http.ResponseWriter, r *http.Request) {
	bill := receipt{Total: 19.99}
	if broken.Load() {
		bill = receipt{Error: "price database: connection refused"}
	}
	bill.DryRun = len(r.Header.Values("X-Dry-Run")) > 0
	if !bill.DryRun {
		fmt.Println("A real order was placed.")
	}
	answer(w, bill)
}

func pager(w http.ResponseWriter, r *http.Request) {
	var message struct{ Text string }
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		http.Error(w, "invalid_payload", http.StatusBadRequest)
		return
	}
	fmt.Printf("--- alert ---\n%s\n", html.UnescapeString(message.Text)) // Slack's text has &lt;, &gt; and &amp;
	_, _ = fmt.Fprint(w, "ok")
}

func answer(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}
