package guard

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Origin is a scheme, host and port in one spelling, so that origins compare with ==.
type Origin struct {
	Scheme string
	// Address is host:port.
	Address string
}

// OriginOf returns the origin of an http or https URL.
func OriginOf(u *url.URL) (Origin, error) {
	scheme := strings.ToLower(u.Scheme)
	host := u.Hostname()
	if scheme != "http" && scheme != "https" {
		return Origin{}, errors.New("it must start with http:// or https://")
	}
	if host == "" {
		return Origin{}, errors.New("it has no host")
	}
	port := cmp.Or(u.Port(), defaultPort(scheme))
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return Origin{}, fmt.Errorf("port %s is not between 1 and 65535", port)
	}
	if host, err = SpellHost(host); err != nil {
		return Origin{}, fmt.Errorf("its host is not valid: %w", err)
	}
	return Origin{scheme, net.JoinHostPort(host, strconv.FormatUint(number, 10))}, nil
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

// IsSecure reports whether the origin is reached over TLS.
func (o Origin) IsSecure() bool { return o.Scheme == "https" || o.Scheme == "tls" }

func (o Origin) String() string {
	return o.Scheme + "://" + strings.TrimSuffix(o.Address, ":"+defaultPort(o.Scheme))
}

// IsZero reports whether no origin is set.
func (o Origin) IsZero() bool { return o == Origin{} }
