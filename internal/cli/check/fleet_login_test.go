package check

import (
	"crypto/tls"
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/natsbus"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestCheckReachesTheServerInsideItsHub(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // for its certificate and its port
	donor.Close()
	serverTLS := func() (*tls.Config, error) {
		return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: donor.TLS.Certificates}, nil
	}
	for name, options := range map[string]bus.Options{
		"the fleet's token":       {Token: "a-token"},
		"tokens by location, TLS": {AgentTokens: map[string]string{"eu": "a-token"}, TLS: serverTLS},
	} {
		t.Run(name, func(t *testing.T) {
			options.IsHub, options.Listen, options.Folder = true, donor.Listener.Addr().String(), t.TempDir()
			hub, err := natsbus.Open(t.Context(), options)
			probetest.Must(t, err)
			defer hub.Close()
			if _, err := hub.Bucket(bus.Safety).Get(t.Context(), "key"); !errors.Is(err, bus.ErrNoKey) {
				t.Fatal(err)
			}
			guest, err := natsbus.Open(t.Context(), guestOptions(options))
			probetest.Must(t, err)
			defer guest.Close()
			_, err = guest.Bucket(bus.Safety).Swap(t.Context(), "key", []byte("value"), 0)
			probetest.Must(t, err)
		})
	}
}
