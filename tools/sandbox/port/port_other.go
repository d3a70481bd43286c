//go:build !linux

package port

import (
	"net"
	"net/netip"
)

// ReserveOn picks a free port of an IPv4 address.
func ReserveOn(ip netip.Addr) (Reservation, error) {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, 0)))
	if err != nil {
		return Reservation{}, err
	}
	number := uint16(listener.Addr().(*net.TCPAddr).Port)
	return Reservation{netip.AddrPortFrom(ip, number), func() {}}, listener.Close()
}
