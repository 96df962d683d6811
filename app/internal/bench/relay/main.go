// Relay is the baseline of the benchmark: it starts a server, and only copies
// bytes between the pipes.
package main

import (
	"io"
	"log"
	"os"
	"os/exec"
)

func main() {
	server := exec.Command(os.Args[1], os.Args[2:]...)
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	go func() {
		relay(in, os.Stdin)
		in.Close()
	}()
	relay(os.Stdout, out)
	_ = server.Wait()
}

// relay hides the files from io.Copy, so that it reads and writes as any proxy must.
func relay(to io.Writer, from io.Reader) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 64<<10))
}
