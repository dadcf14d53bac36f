package record

import (
	"net"
	"syscall"
	"testing"
)

func TestOnlyThisMachineIsLocal(t *testing.T) {
	addresses := map[syscall.Sockaddr]bool{
		&syscall.SockaddrInet4{Port: 80, Addr: [4]byte{127, 0, 0, 9}}: true,
		&syscall.SockaddrInet6{Port: 80, Addr: [16]byte{15: 1}}:       true,
		&syscall.SockaddrUnix{Name: "socket"}:                         true,
		&syscall.SockaddrInet4{Port: 53, Addr: [4]byte{127, 0, 0, 9}}: false,
		&syscall.SockaddrInet4{Port: 80, Addr: [4]byte{192, 0, 2, 1}}: false,
		&syscall.SockaddrInet6{Port: 80, Addr: [16]byte{0x20, 1}}:     false,
	}
	for address, expected := range addresses {
		if isLocal(address) != expected {
			t.Errorf("%v", address)
		}
	}
}

// No connection is made: the stand-in takes the place of the system call.
func TestADialBeyondThisMachineIsNoted(t *testing.T) {
	written := ""
	write = func(line []byte) { written += string(line) }
	connect = func(int, syscall.Sockaddr) error { return syscall.EPERM }
	watchNetwork()
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := net.Dial("tcp", server.Addr().String()); err == nil || written != "" {
		t.Fatalf("the net package has not called the stand-in, or this was noted: %q", written)
	}
	_, _ = net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 9})
	if written != "network\t\n" {
		t.Errorf("%q", written)
	}
}
