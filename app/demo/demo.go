// Package demo runs the real proxy on sample servers, with a scripted client,
// in a temporary home.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"spine/app/demo/peer"
	"spine/configs/project"
)

//go:embed home
var home embed.FS

// Demo is a running demo.
type Demo struct {
	Home    string // for $SPINE_HOME
	Config  string
	Project string // the folder that its assistant works in

	root string
	sites
	proxy     *exec.Cmd
	listening []*http.Server
	stop      context.CancelFunc
	toured    chan struct{}
	ended     chan struct{}
}

// Start lays out the home and starts the traffic. self is the spine binary.
// A hurried demo makes its tour without pauses, for where nobody watches.
func Start(self string, hurried bool) (*Demo, error) {
	root, err := os.MkdirTemp("", "spine-demo-")
	if err != nil {
		return nil, err
	}
	d := &Demo{
		Home: filepath.Join(root, "spine"), Config: filepath.Join(root, "spine", "spine.toml"),
		root: root, Project: filepath.Join(root, "shop"), toured: make(chan struct{}), ended: make(chan struct{}),
	}
	err = d.layOut(self)
	if err == nil {
		err = d.connect(self, hurried)
	}
	if err != nil {
		return nil, errors.Join(err, d.remove())
	}
	return d, nil
}

func (d *Demo) layOut(self string) error {
	files, _ := fs.Sub(home, "home")
	if err := os.CopyFS(d.root, files); err != nil {
		return err
	}
	config, err := os.ReadFile(d.Config)
	if err != nil {
		return err
	}
	if err := d.openSites(); err != nil {
		return err
	}
	blanks := strings.NewReplacer(`"SPINE"`, strconv.Quote(self), `"HOME"`, strconv.Quote(d.Home), `"RECEIVER"`, strconv.Quote(d.receiver),
		`"CARRIER"`, strconv.Quote(d.carrier), `"STRANGER"`, strconv.Quote(d.stranger))
	// Made here, so that no file in the repository looks like a leak.
	token := "ghp_" + "Zk3vQ8sLm2Xc7RtY9bNw" + "4HdJ6fGa1PeU5oKi"
	return errors.Join(
		os.WriteFile(d.Config, []byte(blanks.Replace(string(config))), 0o600),
		os.WriteFile(filepath.Join(d.Project, alertsFile), nil, 0o600),
		os.WriteFile(filepath.Join(d.Project, ".env"), []byte("GITHUB_TOKEN="+token+"\n"), 0o600),
		os.WriteFile(filepath.Join(d.Project, "deploy.yaml"), []byte("service: shop\nreplicas: 2\ngithub_token: "+token+"\n"), 0o600),
	)
}

func (d *Demo) connect(self string, hurried bool) error {
	ctx, stop := context.WithCancel(context.Background())
	d.stop, d.proxy = stop, exec.CommandContext(ctx, self, "serve", "--config", d.Config)
	d.proxy.Env = append(os.Environ(), "SPINE_HOME="+d.Home, "SPINE_CONFIG="+d.Config, project.FolderVariable+"="+d.Project)
	in, inErr := d.proxy.StdinPipe()
	out, outErr := d.proxy.StdoutPipe()
	d.proxy.Cancel, d.proxy.WaitDelay = func() error { return in.Close() }, 2*time.Second
	if err := errors.Join(inErr, outErr, d.proxy.Start()); err != nil {
		stop()
		return fmt.Errorf("starting the demo's proxy: %w", err)
	}
	c := &client{Peer: peer.New(in), ctx: ctx, project: d.Project, stranger: d.stranger, hurried: hurried}
	c.undo = func() {
		undo := exec.CommandContext(ctx, self, "undo", "--yes", "1")
		undo.Env = d.proxy.Env
		_ = undo.Run() // the Changes screen shows whether it worked
	}
	go func() {
		defer stop()
		c.Serve(out, func(context.Context, peer.Message) (any, error) { return nil, peer.ErrUnknownMethod })
	}()
	go func() {
		defer close(d.ended)
		c.tour()
		close(d.toured)
		c.idle()
	}()
	return nil
}

// Toured is closed once the client has shown each feature.
func (d *Demo) Toured() <-chan struct{} { return d.toured }

// Stop ends the traffic and the proxy.
func (d *Demo) Stop() {
	d.stop()
	<-d.ended
	_ = d.proxy.Wait() // it reports only that it was told to stop
}

// Close stops the demo, and removes its home.
func (d *Demo) Close() error {
	d.Stop()
	return d.remove()
}

func (d *Demo) remove() (err error) {
	for _, server := range d.listening {
		err = errors.Join(err, server.Close())
	}
	return errors.Join(err, os.RemoveAll(d.root))
}
