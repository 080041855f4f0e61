package natsbus

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/probe/probe/internal/fleet/bus"
)

func TestATokenIsRefusedForAnotherLocationAndNeverShown(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	options := hubOptions(t)
	options.Token, options.AgentTokens = "", map[string]string{"eu": "eu-Zq81", "us": "us-Zq81"}
	options.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	hub := ready(t, open(t, options))
	ready(t, open(t, agentOptions(options.Listen, "eu", "eu-Zq81")))

	secondHub := bus.Options{IsHub: true, URLs: []string{"nats://" + options.Listen}, Token: "eu-Zq81"}
	for _, refused := range []bus.Options{
		agentOptions(options.Listen, "us", "eu-Zq81"), agentOptions(options.Listen, "asia", ""), secondHub,
	} {
		refused.Logger = options.Logger
		b := open(t, refused)
		wantProblem(t, b, "refused the token")
		options.Logger.Info("problem", "error", b.Problem())
		b.Close()
	}
	hub.Close()
	if strings.Contains(log.String(), "Zq81") {
		t.Errorf("a token is in the log:\n%s", &log)
	}
}

func TestARefusedAgentGetsInOnceTheHubKnowsIt(t *testing.T) {
	t.Parallel()
	options := hubOptions(t)
	agent := open(t, agentOptions(options.Listen, "eu", "new"))
	wantProblem(t, agent, "cannot reach")
	hub := open(t, options)
	wantProblem(t, agent, "refused the token of agent-eu")
	hub.Close()
	options.Token = "new"
	open(t, options)
	ready(t, agent)
}

// wantAgentRightsOnly checks the server's side of the roles, on the connection of an agent in eu-west.
func wantAgentRightsOnly(t *testing.T, agent bus.Bus) {
	t.Helper()
	conn := must(agent.(*client).current()).conn
	denials := make(chan error, 100)
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denials <- err })
	wantDenial := func(subject string) {
		t.Helper()
		if err := receive(t, denials); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
			t.Fatalf("%s: got %v", subject, err)
		}
	}
	for _, subject := range []string{
		"probe.fresh.us-east", "probe.late.us-east", "probe.orders.us-east", "probe.orders.eu-west",
		"$KV.probe-plans.a", "$KV.probe-hubs.a",
		"$JS.API.STREAM.PURGE.KV_probe-safety", "$JS.API.STREAM.DELETE.KV_probe-safety", "$JS.API.STREAM.UPDATE.KV_probe-safety",
		"$JS.API.STREAM.MSG.GET.KV_probe-hubs", "$JS.API.STREAM.MSG.GET.probe-fresh", "$JS.API.CONSUMER.CREATE.probe-fresh.c",
	} {
		check(t, conn.Publish(subject, nil))
		wantDenial(subject)
	}
	for _, subject := range []string{
		"probe.fresh.*", "probe.orders.us-east", "probe.inbox.us-east.>", hubInbox + ".>", "$KV.probe-hubs.>",
	} {
		must(conn.SubscribeSync(subject))
		wantDenial(subject)
	}
}

func TestTheEmbeddedServerHoldsAnAgentToItsRole(t *testing.T) {
	t.Parallel()
	options := hubOptions(t)
	ready(t, open(t, options))
	wantAgentRightsOnly(t, ready(t, open(t, agentOptions(options.Listen, "eu-west", fleetToken))))
}

func TestAServersReplyIsNeitherAReportNorAnOrder(t *testing.T) {
	t.Parallel()
	options := hubOptions(t)
	hub := ready(t, open(t, options))
	us := ready(t, open(t, agentOptions(options.Listen, "us", fleetToken)))
	orders := hearing(t, hub, us, "us")
	conn := must(ready(t, open(t, agentOptions(options.Listen, "eu", fleetToken))).(*client).current()).conn
	for _, reply := range []string{orderSubject("us"), reportSubject(bus.Fresh, "us")} {
		check(t, conn.PublishRequest(bucketPrefix(bus.Safety)+"a", reply, nil))
	}
	waitUntilStored(t, hub)
	publish(t, us, "true")
	wantReport(t, reading(t, hub, bus.Fresh, bus.Position{}), "us", "true")
	check(t, hub.Tell("us", []byte("true")))
	if got := receive(t, orders); got != "true" {
		t.Errorf("the agent heard %q", got)
	}
}

func TestAValueThatAConsumerDeliversOnAReportsSubjectIsNoReport(t *testing.T) {
	t.Parallel()
	options := hubOptions(t)
	hub := ready(t, open(t, options))
	us := ready(t, open(t, agentOptions(options.Listen, "us", fleetToken)))
	s := must(ready(t, open(t, agentOptions(options.Listen, "eu", fleetToken))).(*client).current())
	must(s.js.PublishMsg(t.Context(), sent(bucketPrefix(bus.Safety)+"a", []byte("false"))))
	consumer := jetstream.ConsumerConfig{Name: "c", AckPolicy: jetstream.AckNonePolicy}
	must(s.js.CreateConsumer(t.Context(), bucketStream(bus.Safety), consumer))
	check(t, s.conn.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+bucketStream(bus.Safety)+".c", reportSubject(bus.Fresh, "us"), nil))
	waitUntilStored(t, hub)
	publish(t, us, "true")
	wantReport(t, reading(t, hub, bus.Fresh, bus.Position{}), "us", "true")
}

func waitUntilStored(t *testing.T, hub bus.Bus) {
	t.Helper()
	eventually(t, func() error {
		if must(hub.End(t.Context(), bus.Fresh)).Sequence == 0 {
			return errors.New("nothing has been stored")
		}
		return nil
	})
}

func TestTLSIsVerifiedBothWaysAndCertificatesRotate(t *testing.T) {
	t.Parallel()
	first, trustsFirst := certificate()
	second, trustsSecond := certificate()
	var served atomic.Pointer[tls.Certificate]
	served.Store(&first)
	options := hubOptions(t)
	options.TLS = func() (*tls.Config, error) {
		return &tls.Config{
			Certificates: []tls.Certificate{*served.Load()}, ClientCAs: trustsFirst, ClientAuth: tls.RequireAndVerifyClientCert,
		}, nil
	}
	hub := ready(t, open(t, options))
	agent := func(settings *tls.Config) bus.Bus {
		o := agentOptions(options.Listen, "eu", fleetToken)
		o.TLS = fixed(settings)
		return open(t, o)
	}
	ready(t, agent(&tls.Config{RootCAs: trustsFirst, Certificates: []tls.Certificate{first}}))
	wantProblem(t, agent(&tls.Config{RootCAs: trustsFirst}), "client certificate")
	early := agent(&tls.Config{RootCAs: trustsSecond, Certificates: []tls.Certificate{first}})
	wantProblem(t, early, "fleet.tls.ca")
	served.Store(&second)
	ready(t, early)

	own := options
	own.IsHub, own.IsInsideHub, own.Location = false, true, "here"
	publish(t, open(t, own), "from inside")
	wantReport(t, reading(t, hub, bus.Fresh, bus.Position{}), "here", "from inside")
}

func TestNoTokenGoesToAServerThatOffersNoTLS(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	agent := open(t, bus.Options{Location: "eu", URLs: []string{"tls://" + listener.Addr().String()}, Token: fleetToken})
	socket := must(listener.Accept())
	must(io.WriteString(socket, "INFO {\"auth_required\":true,\"max_payload\":1048576}\r\n"))
	if got, _ := io.ReadAll(socket); len(got) > 0 {
		t.Errorf("the server was sent %q", got)
	}
	wantProblem(t, agent, "offers no TLS")
}

func TestEveryServerBeyondLoopbackNeedsTLS(t *testing.T) {
	configured := must(configuredServers(bus.Options{URLs: []string{"nats://localhost:1", "nats://hub.example.com:1"}}))
	all := withLearnt(configured, configured[0], []string{"nats://127.0.0.1:2", "nats://192.0.2.1:1"})
	all = withLearnt(all, configured[1], []string{"nats://127.0.0.1:3"})
	for i, want := range []bool{false, true, false, true, true} {
		if all[i].needsTLS != want {
			t.Errorf("got %+v", all[i])
		}
	}
	for _, listen := range []string{":4222", "0.0.0.0:4222", "hub.example.com:4222"} {
		_, err := (&embedded{options: bus.Options{Listen: listen}}).serverOptions()
		if err == nil || !strings.Contains(err.Error(), "fleet.tls") {
			t.Errorf("%s: got %v", listen, err)
		}
	}
}

func TestCredsFilesWorkAndAnotherLocationsAreExplained(t *testing.T) {
	t.Parallel()
	operator, account, system := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	resolver := &server.MemAccResolver{}
	claims := jwt.NewAccountClaims(must(account.PublicKey()))
	claims.Limits.DiskStorage = 1 << 30
	claims.Limits.Streams, claims.Limits.Consumer = -1, -1
	check(t, resolver.Store(claims.Subject, must(claims.Encode(operator))))
	check(t, resolver.Store(must(system.PublicKey()), must(jwt.NewAccountClaims(must(system.PublicKey())).Encode(operator))))
	options := plainServer(t)
	options.Authorization, options.AccountResolver, options.SystemAccount = "", resolver, must(system.PublicKey())
	options.TrustedKeys = []string{must(operator.PublicKey())}
	urls := []string{startServer(t, options).ClientURL()}

	creds := func(publish, subscribe []string) string {
		key, path := must(nkeys.CreateUser()), t.TempDir()+"/probe.creds"
		user := jwt.NewUserClaims(must(key.PublicKey()))
		user.Pub.Allow, user.Sub.Allow = publish, subscribe
		check(t, os.WriteFile(path, must(jwt.FormatUserConfig(must(user.Encode(account)), must(key.Seed()))), 0o600))
		return path
	}
	hub := ready(t, open(t, bus.Options{IsHub: true, URLs: urls, CredsFile: creds(nil, nil)}))
	eu := creds(agentRights("eu"))
	publish(t, open(t, bus.Options{Location: "eu", URLs: urls, CredsFile: eu}), "1")
	wantReport(t, reading(t, hub, bus.Fresh, bus.Position{}), "eu", "1")
	wantProblem(t, open(t, bus.Options{Location: "us", URLs: urls, CredsFile: eu}), "denies agent-us a permission")
	wantProblem(t, open(t, bus.Options{Location: "eu", URLs: urls, CredsFile: eu + ".missing"}), "cannot use fleet.creds")
	check(t, os.WriteFile(eu, []byte("Zq81"), 0o600))
	wantProblem(t, open(t, bus.Options{Location: "eu", URLs: urls, CredsFile: eu}), "cannot use fleet.creds")
}

func TestTheFolderIsPrivateAndATakenPortIsAnError(t *testing.T) {
	t.Parallel()
	options := hubOptions(t)
	open(t, options)
	if mode := must(os.Stat(options.Folder)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the folder has mode %o", mode)
	}
	options.Folder = t.TempDir()
	if _, err := Open(context.Background(), options); err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("got %v", err)
	}
}
