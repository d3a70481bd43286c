package port_test

import (
	"errors"
	"net"
	"syscall"
	"testing"

	"github.com/berth/berth/tools/sandbox/port"
)

func reserve(t *testing.T) string {
	t.Helper()
	reserved, err := port.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reserved.Release)
	return reserved.String()
}

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

// Linux draws from some 7,000 ports, so without the reservations about 28 of these listeners would get one.
func TestAReservedPortIsNotHandedOut(t *testing.T) {
	reserved := map[string]bool{}
	for range 100 {
		reserved[reserve(t)] = true
	}
	for range 2000 {
		listener := listen(t, "127.0.0.1:0")
		if _ = listener.Close(); reserved[listener.Addr().String()] {
			t.Fatalf("a listener was given %s", listener.Addr())
		}
	}
}

func TestAReservedPortAnswersOnlyWhileAProgramListens(t *testing.T) {
	address := reserve(t)
	for range 2 {
		if _, err := net.Dial("tcp", address); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("without a listener: got %v, want a refusal", err)
		}
		listener := listen(t, address)
		connection, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(connection.Close(), listener.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
