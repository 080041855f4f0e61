package natsbus

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
)

var (
	errNotYetConnected = errors.New("there is no connection to the fleet yet")
	errClosed          = errors.New("the connection to the fleet has been closed")
	errLost            = errors.New("the connection was lost")
	errNoLeader        = errors.New("a stream has no leader")
)

// The codes of JetStream's errors that the client library does not name.
const (
	codeNoPeers       jetstream.ErrorCode = 10005
	codeUnavailable   jetstream.ErrorCode = 10008
	codeNoResources   jetstream.ErrorCode = 10023
	codeNoStorage     jetstream.ErrorCode = 10047
	codeStoreFailed   jetstream.ErrorCode = 10077
	codeWriteInFlight jetstream.ErrorCode = 10164
)

func codeOf(err error) jetstream.ErrorCode {
	if answer, ok := errors.AsType[*jetstream.APIError](err); ok {
		return answer.ErrorCode
	}
	return 0
}

// unreachableError says that a server did not answer, as against one that refused.
type unreachableError struct {
	address string
	cause   error
}

func (e unreachableError) Error() string {
	cause := e.cause
	if dial, ok := errors.AsType[*net.OpError](cause); ok {
		cause = dial.Err // without the addresses, one of which changes with each attempt
	}
	return fmt.Sprintf("cannot reach the fleet's NATS server at %s (%v); check that it runs, and that the network lets this probe through",
		e.address, cause)
}

func isUnreachable(err error) bool {
	_, ok := errors.AsType[unreachableError](err)
	return ok
}

// explainRefusal says why a server that took the connection did not let the probe in.
func explainRefusal(err error, options bus.Options, t target) error {
	user, _ := identity(options)
	text := strings.ToLower(err.Error())
	isRefused := strings.Contains(text, "authorization violation") || strings.Contains(text, "authentication")
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isUntrusted:
		return fmt.Errorf("cannot trust the NATS server at %s (%w); set fleet.tls.ca or fleet.tls.server_name to match its certificate",
			t.address, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("the NATS server at %s offers no TLS, so it was sent no credentials; give it a certificate", t.address)
	case errors.Is(err, nats.ErrTLS) || strings.Contains(text, "tls: "):
		return fmt.Errorf("the NATS server at %s broke off TLS; if it asks for a client certificate, check fleet.tls.cert", t.address)
	case isRefused && options.CredsFile != "":
		return fmt.Errorf("the NATS server at %s refused the credentials in %s; check that they are its own and have not expired",
			t.address, options.CredsFile)
	case isRefused:
		return fmt.Errorf("the NATS server at %s refused the token of %s; check fleet.token, and that it is this location's",
			t.address, user)
	case strings.Contains(text, "nkey") || strings.Contains(text, "jwt"):
		return explainCreds(err)
	}
	return unreachableError{t.address, err}
}

func explainCreds(err error) error {
	return fmt.Errorf("cannot use fleet.creds (%w); give it the path of a NATS credentials file", err)
}

// explainTrouble says why a server that let the probe in cannot keep its reports. It returns nil for nil.
func explainTrouble(err error, options bus.Options, t target) error {
	switch code := codeOf(err); {
	case err == nil:
		return nil
	case errors.Is(err, jetstream.ErrStreamNotFound) && !options.IsHub:
		return fmt.Errorf("no hub has made the fleet's streams at %s yet; start a hub that uses the same NATS account", t.address)
	case errors.Is(err, nats.ErrNoResponders), code == jetstream.JSErrCodeJetStreamNotEnabled,
		code == jetstream.JSErrCodeJetStreamNotEnabledForAccount:
		return fmt.Errorf("the NATS server at %s has no JetStream for this account; turn it on, or see whether its disk is full", t.address)
	case code == codeNoStorage, code == codeNoResources:
		return fmt.Errorf("the NATS server at %s has no room for the fleet's streams (%w); allow JetStream 1 GiB of files", t.address, err)
	case code == codeUnavailable, errors.Is(err, errNoLeader), errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("JetStream does not answer at %s; if that lasts, check that most of the cluster's servers are up and connected",
			t.address)
	}
	return fmt.Errorf("the NATS server at %s cannot keep the fleet's streams: %w", t.address, err)
}
