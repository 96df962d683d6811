//go:build unix

package transport

import (
	"errors"
	"io"
	"os"
	"testing"
)

// A client may still write while spine stops. To read that from a pipe that
// blocks again would stop the only thread, for good.
func TestNothingIsReadOnceAPipeBlocksAgain(t *testing.T) {
	in, client, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	defer client.Close()
	reader := quick[io.Reader](in)
	restoreBlocking(in)
	if _, err := client.WriteString("late"); err != nil {
		t.Fatal(err)
	}
	if n, err := reader.Read(make([]byte, 8)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read %d bytes, with error %v", n, err)
	}
}
