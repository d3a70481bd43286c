// Package port reserves a TCP port for a program that is told its address and listens later.
//
// A port that was only found free can go to the next socket that asks for any, in this process or another.
package port

import "net/netip"

// Reservation keeps the system from handing out a port. A program that names the port can still listen on it,
// stop, and listen again. While none does, connections to it are refused.
//
// Only Linux can hold a port in this way. Elsewhere it was free when it was reserved.
type Reservation struct {
	netip.AddrPort
	// Release gives the port back.
	Release func()
}

// Reserve picks a free port of 127.0.0.1.
func Reserve() (Reservation, error) { return ReserveOn(netip.AddrFrom4([4]byte{127, 0, 0, 1})) }
