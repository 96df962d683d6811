// Package pg runs PostgreSQL for tests, on loopback and in a temporary folder.
package pg

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"spine/testdata/need"
)

// Server is a running PostgreSQL.
type Server struct {
	t         testing.TB
	bin, dir  string
	port      int
	databases atomic.Int32
}

// Start starts a server, which ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, bin: programs(t)}
	dir, err := os.MkdirTemp("", "spine-pg")
	s.check(err)
	s.dir = dir
	t.Cleanup(func() { os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		s.check(exec.Command("chown", "nobody", dir).Run())
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.port = listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	s.run("initdb", "-U", "spine", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	s.Resume()
	t.Cleanup(func() { _ = s.command("pg_ctl", "stop", "-m", "immediate").Run() })
	return s
}

// programs finds the folder of initdb, which Debian keeps off PATH.
func programs(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return filepath.Dir(need.Program(t, "initdb"))
}

// Crash ends the server as a crash would.
func (s *Server) Crash() { s.run("pg_ctl", "stop", "-m", "immediate") }

// Resume starts the server again, and waits until it takes connections.
func (s *Server) Resume() {
	_, measured := s.t.(*testing.B) // otherwise a recovery need not flush every file of every database
	options := fmt.Sprintf("-h 127.0.0.1 -p %d -c unix_socket_directories= -c fsync=%t", s.port, measured)
	s.run("pg_ctl", "start", "-w", "-l", filepath.Join(s.dir, "log"), "-o", options)
}

// Database makes an empty database, and returns its URL.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("team", s.databases.Add(1))
	url := func(name string) string {
		return fmt.Sprintf("postgres://spine@127.0.0.1:%d/%s?sslmode=disable", s.port, name)
	}
	conn, err := pgx.Connect(t.Context(), url("postgres"))
	if err == nil {
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	}
	if err != nil {
		t.Fatal(err)
	}
	return url(name)
}

// command runs as nobody where the test is root, which PostgreSQL refuses.
func (s *Server) command(program string, args ...string) *exec.Cmd {
	words := append([]string{filepath.Join(s.bin, program), "-D", filepath.Join(s.dir, "data")}, args...)
	if os.Geteuid() == 0 {
		words = append([]string{"setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"}, words...)
	}
	command := exec.Command(words[0], words[1:]...)
	command.Dir = s.dir
	return command
}

func (s *Server) run(program string, args ...string) {
	s.t.Helper()
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.t.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
