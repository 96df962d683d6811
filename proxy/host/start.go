package host

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"spine/ipc"
)

// Command is the hidden command of spine that passes its argument to Run.
const Command = "host"

// lockPatience is how long a window waits for another to start the host. That one may have been suspended.
const lockPatience = 15 * time.Second

// reach connects to the host at address, and starts it if there is none.
func reach(ctx context.Context, address string, env []string) (net.Conn, error) {
	conn, err := ipc.DialSocket(address)
	if err == nil {
		return conn, nil
	}
	if err := ipc.Dir(filepath.Dir(address)).Create(); err != nil {
		return nil, err
	}
	// A lock file cannot be removed safely, so all addresses share sixteen of them.
	lock := flock.New(filepath.Join(filepath.Dir(address), filepath.Base(address)[:1]+".lock"))
	defer lock.Close()
	waiting, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 2*time.Millisecond); ctx.Err() != nil {
		return nil, err
	}
	conn, err = ipc.DialSocket(address)
	if err == nil {
		return conn, nil
	}
	if err := start(address, env); err != nil {
		return nil, fmt.Errorf(`starting its host (share = "none" does without): %w`, err)
	}
	return ipc.DialSocket(address)
}

// listening is what a host prints once it can be reached.
const listening = "listening\n"

// start returns when a new host listens.
func start(address string, env []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	err = detach([]string{self, Command, address}, env, input)
	input.Close()
	if err != nil {
		return err
	}
	said, _ := io.ReadAll(output) // the host closes it
	if string(said) != listening {
		return fmt.Errorf("it said %q", strings.TrimSpace(string(said)))
	}
	return nil
}
