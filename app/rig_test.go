package app

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/changes"
	"spine/views"
	"spine/views/widget"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

// rig is a cockpit on a real store and config, in fake time, with proxies that the test plays.
type rig struct {
	*testing.T
	home    string
	config  string
	store   *store.Store
	changes *changes.Store
	model   *model
	program *tea.Program

	backend  backend
	sink     ipc.Sink
	mu       sync.Mutex
	commands []ipc.Command // with the proxy's id in Via
	raw      string
	messages int
	paused   bool

	setPaused func() error // if set, it stands in for SetPaused
}

// inRig runs test at 14:30 on a day of fake time. The cockpit starts with open.
func inRig(t *testing.T, config string, test func(r *rig)) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("SPINE_HOME", filepath.Join(home, "spine"))
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 3, 9, 14, 30, 0, 0, time.UTC)))
		r := &rig{T: t, home: home}
		if config != "" {
			r.config = r.write("spine/spine.toml", config)
		}
		var err error
		r.store, err = store.Open(configs.Default())
		if err != nil {
			t.Fatal(err)
		}
		r.changes = changes.Open(configs.Default().Changes)
		// After the cockpit has ended, or its next refresh opens a store again.
		t.Cleanup(func() {
			r.changes.Close()
			r.store.Close()
		})
		test(r)
	})
}

func (r *rig) write(name, content string) string {
	path := filepath.Join(r.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		r.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		r.Fatal(err)
	}
	return path
}

func (r *rig) savedConfig() string {
	data, _ := os.ReadFile(r.config)
	return string(data)
}

func (r *rig) open(width, height int) {
	options := Options{Config: configs.Default(), Client: ipc.Attach(ipc.Approver, r), Pause: r, Caller: &r.backend, Servers: &r.backend,
		Changes: views.ChangeSource{Store: r.changes, Mask: func(*configs.Config) func(string) string {
			return strings.NewReplacer("hunter2", "[masked]").Replace
		}},
		Store: func() (*store.Store, error) { return r.store, nil },
		StartProxy: func(context.Context, *configs.Config) (views.Endpoint, error) {
			return views.Endpoint{URL: "http://127.0.0.1:8778/mcp", Token: "a-token"}, nil
		}}
	if cfg, err := configs.Load(r.config); err == nil {
		options.Config = cfg
	} else if r.config != "" {
		options.Config.Path, options.ConfigError = r.config, err
	}
	r.model = newModel(r.Context(), options)
	r.program = tea.NewProgram(r.model, tea.WithContext(r.Context()), tea.WithInput(nil), tea.WithOutput(io.Discard),
		tea.WithWindowSize(width, height), tea.WithColorProfile(colorprofile.TrueColor),
		tea.WithoutRenderer(), tea.WithoutSignalHandler(), tea.WithoutCatchPanics(), tea.WithFilter(r.observe))
	ended := make(chan struct{})
	go func() { _, _ = r.program.Run(); close(ended) }()
	r.Cleanup(func() { <-ended; options.Client.Close(); time.Sleep(time.Minute) })
	r.send(tea.WindowSizeMsg{Width: width, Height: height})
}

func (r *rig) observe(_ tea.Model, msg tea.Msg) tea.Msg {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages++
	switch msg := msg.(type) {
	case tea.RawMsg:
		r.raw += msg.Msg.(string)
	case tea.QuitMsg:
		r.raw += "quit"
		return nil
	}
	return msg
}

func (r *rig) Watch(ctx context.Context, _ ipc.Role, sink ipc.Sink) {
	r.sink = sink
	<-ctx.Done()
}

func (r *rig) Do(_ context.Context, proxy string, command ipc.Command) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	command.Via = proxy
	r.commands = append(r.commands, command)
	return nil
}

func (r *rig) Paused() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.paused
}

func (r *rig) SetPaused(_ context.Context, paused bool, _ string) error {
	if r.setPaused != nil {
		return r.setPaused()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paused = paused
	return nil
}

// wait lets fake time pass, and the cockpit come to rest.
func (r *rig) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) send(msg tea.Msg) {
	r.program.Send(msg)
	synctest.Wait()
}

func (r *rig) update(proxy string, u ipc.Update) {
	r.sink.Apply(proxy, u)
	r.wait(frameTime)
}

func (r *rig) attach(id string, pid int, client string) {
	r.update(id, ipc.Update{Proxy: r.proxy(pid, client)})
}

func (r *rig) proxy(pid int, client string) *ipc.Proxy {
	return &ipc.Proxy{PID: pid, Config: r.config, Started: time.Now().Add(time.Duration(pid)*time.Millisecond - time.Hour),
		Sessions: []ipc.Session{{ID: "s-" + client, Client: client}}}
}

func (r *rig) hold(proxy string, holds ...ipc.Hold) { r.update(proxy, ipc.Update{Holds: &holds}) }

func keyNamed(name string) tea.KeyPressMsg {
	named := map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "down": tea.KeyDown,
		"pgdown": tea.KeyPgDown, "end": tea.KeyEnd, "backspace": tea.KeyBackspace, "space": tea.KeySpace}
	if code, ok := named[name]; ok {
		return tea.KeyPressMsg{Code: code}
	}
	if letter, ok := strings.CutPrefix(name, "ctrl+"); ok {
		return tea.KeyPressMsg{Code: rune(letter[0]), Mod: tea.ModCtrl}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

// press presses keys at the pace of a typist.
func (r *rig) press(keys ...string) {
	for _, key := range keys {
		r.send(keyNamed(key))
		r.wait(100 * time.Millisecond)
	}
}

func (r *rig) typeText(text string) { r.press(strings.Split(text, "")...) }

func (r *rig) frame() (frame widget.Block) {
	r.send(func() { frame = r.model.frame() })
	return frame
}

func (r *rig) shows(texts ...string) {
	r.Helper()
	screen := r.frame().String()
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			r.Fatalf("%q is not on:\n%s", text, screen)
		}
	}
}

func (r *rig) hides(text string) {
	r.Helper()
	if screen := r.frame().String(); strings.Contains(screen, text) {
		r.Fatalf("%q is on:\n%s", text, screen)
	}
}

// sent checks the commands since it was last called.
func (r *rig) sent(want ...ipc.Command) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.commands, want) {
		r.Fatalf("sent %+v, want %+v", r.commands, want)
	}
	r.commands = nil
}
