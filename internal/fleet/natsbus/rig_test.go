package natsbus

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/host/loopback"
)

// patience is long enough for an election on a busy machine. Only a test that fails waits for so long.
const patience = 60 * time.Second

const fleetToken = "fleet-token-Zq81"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func eventually(t testing.TB, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func wantProblem(t testing.TB, b bus.Bus, words string) {
	t.Helper()
	eventually(t, func() error {
		if problem := b.Problem(); problem == nil || !strings.Contains(problem.Error(), words) {
			return errors.Join(errors.New("want a problem with: "+words), problem)
		}
		return nil
	})
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}

func freeAddress() string { return must(loopback.FreeAddress()) }

func open(t testing.TB, options bus.Options) bus.Bus {
	t.Helper()
	b, err := Open(t.Context(), options)
	check(t, err)
	t.Cleanup(b.Close)
	return b
}

// ready returns a bus once its streams can be used.
func ready(t testing.TB, b bus.Bus) bus.Bus {
	t.Helper()
	eventually(t, func() error {
		if _, err := b.Bucket(bus.Safety).Get(t.Context(), "none"); !errors.Is(err, bus.ErrNoKey) {
			return err
		}
		return b.Problem()
	})
	return b
}

func hubOptions(t testing.TB) bus.Options {
	return bus.Options{IsHub: true, Listen: freeAddress(), Folder: t.TempDir() + "/nats", Token: fleetToken}
}

func agentOptions(address, location, token string) bus.Options {
	return bus.Options{Location: location, URLs: []string{"nats://" + address}, Token: token}
}

// startServer runs a NATS server that is not probe's own.
func startServer(t testing.TB, options *server.Options) *server.Server {
	t.Helper()
	options.NoSigs, options.NoLog = true, true
	s, err := server.NewServer(options)
	check(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	return s
}

func plainServer(t testing.TB) *server.Options {
	return &server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: fleetToken,
		JetStream: true, StoreDir: t.TempDir(), JetStreamMaxStore: 1 << 30,
	}
}

func inTest(t testing.TB, work func(context.Context)) {
	var done sync.WaitGroup
	done.Go(func() { work(t.Context()) })
	t.Cleanup(done.Wait)
}

func reading(t testing.TB, b bus.Bus, lane bus.Lane, after bus.Position) <-chan bus.Delivery {
	deliveries := make(chan bus.Delivery, 1000)
	inTest(t, func(ctx context.Context) { b.Read(ctx, lane, after, func(d bus.Delivery) { deliveries <- d }) })
	return deliveries
}

func wantReport(t testing.TB, from <-chan bus.Delivery, location, data string) bus.Delivery {
	t.Helper()
	d := receive(t, from)
	if d.Location != location || string(d.Data) != data {
		t.Fatalf("got %.40q from %q, want %.40q from %q", d.Data, d.Location, data, location)
	}
	return d
}

// publish sends a report, whose text is its id, until the stream has it.
func publish(t testing.TB, b bus.Bus, text string) {
	t.Helper()
	eventually(t, func() error { return b.Publish(t.Context(), bus.Fresh, text, []byte(text)) })
}

// sight is one call of a watcher: "all a=1 b=2", "a=1" or "a gone".
type sight struct{ bucket, text string }

func watching(t testing.TB, b bus.Bucket, prefix string) <-chan sight {
	sights := make(chan sight, 1000)
	show := func(e bus.Entry) string {
		if e.Deleted {
			return e.Key + " gone"
		}
		return e.Key + "=" + string(e.Value)
	}
	inTest(t, func(ctx context.Context) {
		b.Watch(ctx, prefix, bus.Watcher{
			All: func(id string, entries []bus.Entry) {
				words := []string{"all"}
				for _, e := range entries {
					words = append(words, show(e))
				}
				sights <- sight{id, strings.Join(words, " ")}
			},
			Changed: func(e bus.Entry) { sights <- sight{text: show(e)} },
		})
	})
	return sights
}

func wantSight(t testing.TB, from <-chan sight, text string) sight {
	t.Helper()
	s := receive(t, from)
	if s.text != text {
		t.Fatalf("the watcher got %q, want %q", s.text, text)
	}
	return s
}

// hearing returns an agent's orders once it hears its hub.
func hearing(t testing.TB, hub, agent bus.Bus, location string) <-chan string {
	t.Helper()
	orders, isHeard := make(chan string, 100), make(chan bool, 1000)
	inTest(t, func(ctx context.Context) {
		agent.Listen(ctx, func(data []byte) {
			if string(data) == "hello" {
				isHeard <- true
			} else {
				orders <- string(data)
			}
		})
	})
	eventually(t, func() error {
		if len(isHeard) > 0 {
			return nil
		}
		return errors.Join(errors.New("the agent hears nothing"), hub.Tell(location, []byte("hello")))
	})
	return orders
}

// certificate is for 127.0.0.1, and is its own authority.
func certificate() (tls.Certificate, *x509.CertPool) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	pool := x509.NewCertPool()
	pool.AddCert(must(x509.ParseCertificate(der)))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, pool
}

func fixed(settings *tls.Config) func() (*tls.Config, error) {
	return func() (*tls.Config, error) { return settings, nil }
}
