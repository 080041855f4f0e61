// The rest of the shop whose checkout handler is in docs/recipes.md. It prints its URL, and a line for each order.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
)

func quote(_ context.Context, c cart) (int64, error) { return 1999 * int64(c.Quantity), nil }

func placeOrder(_ context.Context, c cart, total int64) (string, error) {
	_, err := fmt.Println("order", c.SKU, total)
	return "o-1", err
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("http://" + listener.Addr().String())
	http.HandleFunc("POST /checkout", checkout)
	log.Fatal(http.Serve(listener, nil))
}
