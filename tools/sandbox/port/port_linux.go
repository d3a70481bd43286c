package port

import (
	"fmt"
	"net/netip"
	"os"
	"syscall"
)

// ReserveOn picks a free port of an IPv4 address.
func ReserveOn(ip netip.Addr) (Reservation, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return Reservation{}, fmt.Errorf("reserve a port of %s: %w", ip, err)
	}
	socket := os.NewFile(uintptr(fd), "reservation")
	release := func() { _ = socket.Close() }
	number, err := bind(fd, ip)
	if err != nil {
		release()
		return Reservation{}, fmt.Errorf("reserve a port of %s: %w", ip, err)
	}
	return Reservation{netip.AddrPortFrom(ip, number), release}, nil
}

// bind does not listen. Linux then shares the port with a socket that has SO_REUSEADDR too, as Go's listeners do.
func bind(fd int, ip netip.Addr) (uint16, error) {
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: ip.As4()}); err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(fd)
	if err != nil {
		return 0, err
	}
	return uint16(bound.(*syscall.SockaddrInet4).Port), nil
}
