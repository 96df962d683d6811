package guards

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/popular"
	"spine/configs"
	"spine/ipc"
	"spine/proxy/wire"
	"spine/testdata/need"
)

// A profile names exactly the tools that the real server lists, and only
// arguments and values that their schemas have.
func TestProfilesFitTheRealServers(t *testing.T) {
	t.Parallel()
	servers := append(popular.OtherProfiled(), popular.Servers()...)
	for _, profile := range configs.Default().Profiles() {
		if len(profile.Tools) == 0 { // it is only for the login to a hosted server
			continue
		}
		t.Run(profile.Name, func(t *testing.T) {
			t.Parallel()
			at := slices.IndexFunc(servers, func(s popular.Server) bool { return slices.Contains(profile.Packages, s.Package) })
			if at < 0 {
				t.Fatal("no real server is installed for it")
			}
			command := servers[at].Command(t)
			program := command[slices.IndexFunc(command, func(word string) bool { return strings.HasPrefix(word, os.Getenv("TEST_PEERS")) })]
			if found := configs.Default().ProfileOf(&configs.Server{Command: program}); found != profile {
				t.Errorf("%s is not recognised", program)
			}
			properties := map[string][]byte{}
			for _, definition := range servers[at].List(t).Tools {
				name := wire.Text(wire.Get(definition, "name"))
				properties[name] = wire.Get(definition, "inputSchema", "properties")
				if entry, _ := profile.Tool(name); entry == nil {
					t.Errorf("it lacks %s", name)
				}
			}
			for _, entry := range profile.Tools {
				for _, name := range entry.Names {
					checkEntry(t, entry, name, properties)
				}
			}
		})
	}
}

func checkEntry(t *testing.T, entry configs.ProfileTool, name string, properties map[string][]byte) {
	declared, listed := properties[name]
	if !listed {
		t.Errorf("the server has no %s", name)
	}
	for argument := range entry.Arguments {
		if wire.Get(declared, argument) == nil {
			t.Errorf("%s takes no %s", name, argument)
		}
	}
	for argument, value := range entry.When {
		schema := string(wire.Get(declared, argument))
		if !strings.Contains(schema, `"`+value+`"`) && (value != "true" || !strings.Contains(schema, `"boolean"`)) {
			t.Errorf("the %s of %s cannot be %s", argument, name, value)
		}
	}
}

const confirmDestructive = "[approvals]\nconfirm_destructive = true\nwait_seconds = 0\n"

func TestOnlyWhatDestroysIsHeld(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	sqlite := harness.Server("db", need.Peer(t, "python-old/bin/mcp-server-sqlite"), "--db-path", filepath.Join(h.Files, "a.db"))
	client := h.Config(fileServer(t, h.Files), sqlite, confirmDestructive).Serve().AwaitTool("write_file").AwaitTool("write_query")
	path := filepath.Join(h.Files, "new.txt")
	edits := []object{{"oldText": "one", "newText": "two"}}

	succeeds(t, client.Call("write_file", object{"path": path, "content": "one"}))
	succeeds(t, client.Call("edit_file", object{"path": path, "edits": edits, "dryRun": true}))
	fails(t, client.Call("edit_file", object{"path": path, "edits": edits}), "confirm_destructive")
	fails(t, client.Call("write_file", object{"path": path, "content": "two"}), "it overwrites")
	holds(t, path, "one")

	succeeds(t, client.Call("create_table", object{"query": "CREATE TABLE t (a TEXT)"}))
	succeeds(t, client.Call("write_query", object{"query": "INSERT INTO t(a) VALUES ('drop table t')"}))
	fails(t, client.Call("write_query", object{"query": "DROP TABLE t"}), "its SQL runs DROP")

	var tools []ipc.Tool
	if err := json.Unmarshal([]byte(h.Run("tools", "--json").Stdout), &tools); err != nil || len(tools) == 0 {
		t.Fatal(err)
	}
	for _, tool := range tools {
		if tool.Source != "profile" || tool.Profile != "filesystem" && tool.Profile != "sqlite" {
			t.Errorf("%+v", tool)
		}
	}
}

func TestAnApprovalOfANewFileDoesNotCoverAnOverwrite(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	client := h.Config(fileServer(t, h.Files), confirmWrites, "[approvals]\nwait_seconds = 0").Serve().AwaitTool("write_file")
	path := filepath.Join(h.Files, "new.txt")
	args := object{"path": path, "content": "the model's"}
	approve(t, h, heldID(t, client.Call("write_file", args)))
	h.Write("new.txt", "the user's")
	heldID(t, client.Call("write_file", args))
	holds(t, path, "the user's")
}

func TestAProfileOfTheUsersOwn(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	own := h.Write(filepath.Join(h.Dir, "profiles", "mine.toml"), "[[tools]]\nnames = ['list_directory']\neffect = 'destructive'")
	client := h.Config(fileServer(t, h.Files, h.Dir), fmt.Sprintf("profile = %q", "mine"), confirmDestructive).Serve().AwaitTool("write_file")
	fails(t, client.Call("list_directory", object{"path": h.Files}), "the profile mine")
	fails(t, client.Call("write_file", object{"path": own, "content": ""}), "spine's own")
}
