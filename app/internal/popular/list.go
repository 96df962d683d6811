package popular

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spine/testdata/need"
)

// Command returns the program and arguments that start the server on stdio, in
// an empty home folder, with an environment of its own and no network.
func (s Server) Command(t testing.TB) []string {
	t.Helper()
	need.Program(t, "node")
	home := t.TempDir()
	command := []string{need.Program(t, "unshare"), "--map-root-user", "--net", "--wd", home, "env", "-i", "HOME=" + home, "PATH=" + os.Getenv("PATH"), "DO_NOT_TRACK=1"}
	for variable := range strings.FieldsSeq(s.env) {
		if !strings.Contains(variable, "=") {
			variable += "=made-up-credential"
		}
		command = append(command, variable)
	}
	return append(append(command, need.Peer(t, s.program)), strings.Fields(s.args)...)
}

type object = map[string]any

// Listing is what a server says of itself.
type Listing struct {
	Instructions string
	Tools        []json.RawMessage
}

// List returns the server's listing. It is kept under $TEST_PEERS until the server is installed again.
func (s Server) List(t testing.TB) Listing {
	t.Helper()
	installed, err := os.Stat(need.Peer(t, s.program))
	if err != nil {
		t.Fatal(err)
	}
	version := sha256.Sum256(fmt.Append(nil, s, installed.ModTime().Unix()))
	path := filepath.Join(need.Peer(t, "popular"), fmt.Sprintf("%s-%x.json", s.Name(), version[:4]))
	var listing Listing
	if kept, err := os.ReadFile(path); err == nil && json.Unmarshal(kept, &listing) == nil {
		return listing
	}
	listing = s.ask(t)
	encoded, err := json.Marshal(listing)
	if err := errors.Join(err, os.WriteFile(path, encoded, 0o600)); err != nil {
		t.Fatal(err)
	}
	return listing
}

func (s Server) ask(t testing.TB) (listing Listing) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	argv := s.Command(t)
	server := exec.CommandContext(ctx, argv[0], argv[1:]...)
	server.Stderr, server.WaitDelay = t.Output(), time.Second
	in, _ := server.StdinPipe() // these fail only after Start
	out, _ := server.StdoutPipe()
	defer func() {
		cancel()
		_ = server.Wait() // it was killed
	}()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 16<<20)
	id := 0
	request := func(method string, params object) gjson.Result {
		id++
		_ = json.NewEncoder(in).Encode(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}) // a failure shows as no answer
		for lines.Scan() {
			if result := gjson.Get(lines.Text(), "result"); result.Exists() {
				return result
			}
		}
		t.Fatalf("%s gave no answer to %s", s.Package, method)
		return gjson.Result{}
	}
	hello := request("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"}})
	listing.Instructions = hello.Get("instructions").String()
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	params := object{}
	for params["cursor"] != "" {
		page := request("tools/list", params)
		for _, tool := range page.Get("tools").Array() {
			listing.Tools = append(listing.Tools, json.RawMessage(tool.Raw))
		}
		params["cursor"] = page.Get("nextCursor").String()
	}
	if len(listing.Tools) == 0 {
		t.Fatalf("%s lists no tools", s.Package)
	}
	return listing
}
