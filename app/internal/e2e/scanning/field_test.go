package scanning

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
)

const password = "Zq8v#Lm2&w9Rt"

func serveFiles(t *testing.T, h *harness.Home) *harness.Client {
	t.Helper()
	return h.Config(harness.Server("files", need.NodeProgram(t, "mcp-server-filesystem"), h.Files)).Serve().AwaitTool("read_text_file")
}

func firstText(r harness.Reply) string { return r.Get("result.content.0.text").String() }

func holdsText(t *testing.T, path, want string) {
	t.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

func TestNoPartOfAFileShowsWhatTheWholeHides(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	client := serveFiles(t, h)
	noise := make([]byte, 26*48)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var lines []string
	for i := range 26 {
		lines = append(lines, base64.StdEncoding.EncodeToString(noise[i*48:][:48]))
	}
	key := h.Write("notes.txt", "-----BEGIN "+"PRIVATE KEY-----\n"+strings.Join(lines, "\n")+"\n-----END PRIVATE KEY-----\n")
	table := h.Write("users.csv", "name,password\nada,tiger123\nbob,lion4567\n")
	var seen string
	for _, args := range []object{{"path": key, "head": 3}, {"path": key, "tail": 3}, {"path": key}, {"path": table, "tail": 2}, {"path": table}} {
		reply := client.Call("read_text_file", args)
		has(t, reply, "SPINE_SECRET_")
		seen += reply.String()
	}
	client.Close()
	seen += trail(h)
	for _, secret := range append(lines, "tiger123", "lion4567") {
		if strings.Contains(seen, secret) {
			t.Errorf("%s is shown", secret)
		}
	}
}

func TestAPlaceholderOnDiskIsShownAndRepaired(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	client, content := serveFiles(t, h), "password: \""+password+"\"\n"
	path := h.Write("app.yaml", content)
	first := client.Call("read_text_file", object{"path": path})
	has(t, first, "Your own write")
	masked := firstText(first)
	stand := placeholder.FindString(masked)

	for _, repair := range []func() harness.Reply{
		func() harness.Reply { return client.Call("write_file", object{"path": path, "content": masked}) },
		func() harness.Reply {
			return client.Call("edit_file", object{"path": path, "edits": []object{{"oldText": stand, "newText": stand}}})
		},
	} {
		h.Write("app.yaml", masked) // as the client's own tool would
		read := client.Call("read_text_file", object{"path": path})
		has(t, read, "damage", "To repair it")
		if firstText(read) != masked || strings.Contains(read.String(), "Your own write") {
			t.Fatalf("the model sees %s", read)
		}
		repair()
		holdsText(t, path, content)
	}
	client.Close()

	h.Write("app.yaml", masked)
	later := h.Serve().AwaitTool("read_text_file")
	has(t, later.Call("read_text_file", object{"path": path}), stand, "damage", "version control")
	later.Call("write_file", object{"path": path, "content": masked + "port: 1\n"})
	holdsText(t, path, masked+"port: 1\n")
}

func TestAPasswordThatNamesAFolderLeavesPathsAlone(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	client := serveFiles(t, h)
	has(t, client.Call("read_text_file", object{"path": h.Write("db.yaml", "password: shop2024\n")}), "SPINE_SECRET_")
	page := h.Write("shop2024/index.txt", "hello")
	has(t, client.Call("list_directory", object{"path": h.Files}), "[DIR] shop2024")
	has(t, client.Call("directory_tree", object{"path": h.Files}), "shop2024")
	has(t, client.Call("search_files", object{"path": h.Files, "pattern": "**/index*"}), filepath.Base(filepath.Dir(page)))
	has(t, client.Call("write_file", object{"path": filepath.Join(h.Files, "shop2024", "new.txt"), "content": "text"}), "Successfully", "shop2024")
}

func TestATextFileInABlobIsScanned(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	client := serveFiles(t, h)
	for _, content := range []string{"pwd=" + password, "host=db\npassword=" + password + "\n" + strings.Repeat("名前=値\n", 50)} {
		path := h.Write("db.conf", content)
		reply := client.Call("read_media_file", object{"path": path})
		blob := reply.Get("result.content.0.resource.blob").String()
		masked, err := base64.StdEncoding.DecodeString(blob)
		if err != nil || placeholder.ReplaceAllLiteralString(string(masked), password) != content || strings.Contains(string(masked), password) ||
			reply.Get("result.structuredContent.content.0.resource.blob").String() != blob {
			t.Fatalf("the model sees %q in %s", masked, reply)
		}
		client.Call("write_file", object{"path": path, "content": string(masked) + "\n"})
		holdsText(t, path, content+"\n")
	}
	client.Close()
	if strings.Contains(trail(h), base64.StdEncoding.EncodeToString([]byte("pwd=" + password))[:20]) {
		t.Errorf("the trail has the blob: %s", trail(h))
	}
}

func TestLinksOpenAndTheTrailKeepsNoPassword(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	client := h.Config(h.Mock("m", mock.Script{})).Serve()
	signature, id := strings.Repeat("9f86d081884c7d65", 4), "AKIA"+"Q7ZL2XW4NB6RT3YD"
	link := fmt.Sprintf("https://b.s3.amazonaws.com/a.pdf?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=%s%%2F20270102%%2Fus-east-1%%2Fs3%%2Faws4_request"+
		"&X-Amz-Expires=900&X-Amz-Security-Token=IQoJb3JpZ2lu%s%%2B&X-Amz-Signature=%s", id, strings.Repeat("a1B2c3", 12), signature)
	for _, text := range []string{link, `{"url":"` + link + `"}`, "Ready:\n[a.pdf](" + link + ")\n", "https://a.blob.core.windows.net/c/a?se=2027-01-03&sr=b&sig=" + strings.Repeat("a1B2c3", 7) + "%3D"} {
		if got := firstText(client.Call("read_file", object{"path": h.Write(fmt.Sprint(len(text), ".txt"), text)})); got != text {
			t.Errorf("the link became %s", got)
		}
	}
	has(t, client.Call("echo", object{"text": link + "&password=hunter22"}), signature, "password=SPINE_SECRET_")
	client.Call("echo", object{"text": "INSERT INTO users(name, password) VALUES ('ada', 'tigerlily'), ('bob', 'lionheart')"})
	client.Close()
	for _, secret := range []string{signature, id, "a1B2c3", "tigerlily", "lionheart"} {
		if strings.Contains(trail(h), secret) {
			t.Errorf("the trail has %s", secret)
		}
	}
}

func TestClaudeCodeShowsTheModelWhatAPlaceholderIs(t *testing.T) {
	t.Parallel()
	a := agent.New(t, harness.NewHome(t), agent.ClaudeCode)
	a.Add("files", need.NodeProgram(t, "mcp-server-filesystem"), a.Project)
	a.Setup()
	path := filepath.Join(a.Project, "app.yaml")
	if err := os.WriteFile(path, []byte("password: \""+password+"\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	seen := a.Run(agent.Call("read_text_file", object{"path": path})).Result(0).Text
	if !placeholder.MatchString(seen) || !strings.Contains(seen, "Your own write") || strings.Contains(seen, "Zq8v") {
		t.Errorf("the model sees %s", seen)
	}
}
