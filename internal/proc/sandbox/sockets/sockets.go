// Package sockets lists the sockets that listen, from Linux's /proc. Elsewhere it finds none.
package sockets

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Listener is a TCP socket that listens.
type Listener struct {
	Address netip.AddrPort
	// Inode tells it from a later socket on the same address.
	Inode string
}

// HostListeners returns the sockets that listen in our own network.
func HostListeners() []Listener { return listenersOf("self") }

// ListenersOf returns those that listen in the network of a process.
func ListenersOf(pid int) []Listener { return listenersOf(strconv.Itoa(pid)) }

func listenersOf(pid string) (listeners []Listener) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile("/proc/" + pid + "/net/" + name)
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) > inode && fields[state] == listening {
				listeners = append(listeners, Listener{parseAddress(fields[local]), fields[inode]})
			}
		}
	}
	return listeners
}

// parseAddress reads the kernel's form: hexadecimal, with the address in little-endian words.
func parseAddress(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	bytes, _ := hex.DecodeString(host)
	for word := range slices.Chunk(bytes, 4) {
		slices.Reverse(word)
	}
	address, _ := netip.AddrFromSlice(bytes)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(number))
}

// Owner is a process that has a socket open, and the Unix session that it is in.
type Owner struct{ Pid, Session int }

// Owners returns those of the socket's owners that we may look into.
func (l Listener) Owners() (owners []Owner) {
	const sessionField = 3 // of those that follow the program's name
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil || !l.isOpenIn("/proc/"+process.Name()+"/fd/") {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + process.Name() + "/stat")
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > sessionField {
			session, _ := strconv.Atoi(fields[sessionField])
			owners = append(owners, Owner{pid, session})
		}
	}
	return owners
}

func (l Listener) isOpenIn(dir string) bool {
	files, _ := os.ReadDir(dir)
	return slices.ContainsFunc(files, func(file os.DirEntry) bool {
		target, _ := os.Readlink(dir + file.Name())
		return target == fmt.Sprintf("socket:[%s]", l.Inode)
	})
}

// HostPaths returns the paths of the Unix sockets that are bound in our own network.
func HostPaths() []string {
	var paths []string
	table, _ := os.ReadFile("/proc/self/net/unix")
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(line, " /"); ok {
			paths = append(paths, "/"+strings.TrimSuffix(path, "\n"))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
