//go:build !windows

package ipc

import (
	"errors"
	"net"
	"os/user"
	"strconv"
)

// peerAccount asks the kernel whose process is at the other end of conn.
func peerAccount(conn net.Conn) (string, error) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return "", err
	}
	var uid uint32
	var denied error
	err = raw.Control(func(fd uintptr) { uid, denied = peerUID(int(fd)) })
	if err := errors.Join(err, denied); err != nil {
		return "", err
	}
	id := strconv.FormatUint(uint64(uid), 10)
	if account, err := user.LookupId(id); err == nil {
		return account.Username, nil
	}
	return "uid " + id, nil
}
