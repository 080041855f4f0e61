package host

import (
	"errors"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func failedDial(ip string, errno syscall.Errno) error {
	return &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(ip), Port: 9}, Err: os.NewSyscallError("connect", errno)}
}

func TestAShortageIsToldFromAServiceThatIsDown(t *testing.T) {
	for _, c := range []struct {
		err  error
		want Resource
	}{
		{failedDial("127.0.0.1", syscall.EMFILE), Descriptors},
		{failedDial("127.0.0.1", syscall.ENFILE), Descriptors},
		{failedDial("127.0.0.1", syscall.ENOBUFS), Buffers},
		{failedDial("127.0.0.1", syscall.ENOMEM), Memory},
		{failedDial("127.0.0.1", syscall.EADDRNOTAVAIL), Ports},
		{failedDial("fe80::1", syscall.EADDRNOTAVAIL), ""}, // without a zone, there is no address to send from
		{failedDial("127.0.0.1", syscall.ECONNREFUSED), ""},
		{&net.DNSError{Err: "dial udp 127.0.0.1:53: socket: " + syscall.EMFILE.Error()}, Descriptors},
		{&net.DNSError{Err: "no such host", IsNotFound: true}, ""},
	} {
		if got := New(Machine{}).blameDial(t.Context(), c.err, "shop.test:9", time.Now()); lackOf(got) != c.want {
			t.Errorf("%v became %v, want a lack of %q", c.err, got, c.want)
		}
	}
}

func TestNoSuchHostIsNotBelievedJustAfterDescriptorsRanOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, notFound := New(Machine{}), &net.DNSError{Err: "no such host", IsNotFound: true}
		_ = h.blameDial(t.Context(), failedDial("127.0.0.1", syscall.EMFILE), "127.0.0.1:9", time.Now())
		time.Sleep(time.Second)
		if err := h.blameDial(t.Context(), notFound, "shop.test:9", time.Now()); lackOf(err) != Descriptors {
			t.Errorf("a second later: %v", err)
		}
		time.Sleep(resolverMemory)
		if err := h.blameDial(t.Context(), notFound, "shop.test:9", time.Now()); IsLack(err) {
			t.Errorf("once the resolver has read its files again: %v", err)
		}
	})
}

func TestALookupWithoutAnyDescriptorIsALack(t *testing.T) {
	h := New(Machine{})
	warm, err := net.Listen("tcp", "127.0.0.1:0") // the poller takes its descriptors at first use
	if err != nil {
		t.Fatal(err)
	}
	_ = warm.Close()
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	setErr := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: limit.Max})
	_, withHost := Dial(With(t.Context(), h), &net.Dialer{Timeout: time.Minute}, "tcp", "localhost:9")
	_, without := Dial(t.Context(), &net.Dialer{Timeout: time.Minute}, "tcp", "localhost:9")
	if err := errors.Join(setErr, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)); err != nil {
		t.Fatal(err)
	}
	if lackOf(withHost) != Descriptors || lackOf(without) != Descriptors {
		t.Errorf("with a host: %v; without: %v", withHost, without)
	}
}
