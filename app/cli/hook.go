package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
	"spine/proxy"
	"spine/proxy/hook"
	"spine/proxy/transport/process"
	"spine/views/widget"
)

// blockingExit is the exit code with which every client stops the tool.
const blockingExit = exitCode(2)

func hookCommand(o *options) *cobra.Command {
	var client clients.Client
	var env []string
	command := &cobra.Command{
		Use:   "hook CLIENT",
		Short: "Guard and record a client's built-in tools; the client runs this",
		Long: "Reads one event of a client's hook on standard input, and answers on standard output.\n" +
			"'spine setup' installs it. CLIENT is one of: " + strings.Join(clients.WithHooks(), ", ") + ".",
		Example:   "  spine hook claude-code < event.json",
		ValidArgs: clients.WithHooks(),
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
			client, _ = clients.Lookup(args[0])
			if client.Hooks == nil {
				return fmt.Errorf("%q is no client with hooks; those are %s", args[0], strings.Join(clients.WithHooks(), ", "))
			}
			return nil
		}),
		RunE: func(command *cobra.Command, _ []string) error {
			for _, entry := range env {
				name, value, _ := strings.Cut(entry, "=")
				if err := os.Setenv(name, value); err != nil {
					return fmt.Errorf("--env %q: %w", entry, err)
				}
			}
			return o.answerHook(command.Context(), client, command.InOrStdin())
		},
	}
	command.Flags().StringArrayVar(&env, "env", nil, "set NAME=VALUE, such as SPINE_HOME, whichever shell the client uses")
	return command
}

// answerHook answers in time whatever happens, since the client would run the tool otherwise.
func (o *options) answerHook(ctx context.Context, client clients.Client, stdin io.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, ipc.HookTime)
	defer cancel()
	type outcome struct {
		verdict ipc.Verdict
		err     error
	}
	read, done := make(chan *hook.Input, 1), make(chan outcome, 1)
	go func() {
		in, err := hook.Read(client, stdin)
		read <- in
		if err != nil {
			done <- outcome{err: fmt.Errorf("the hook's input cannot be read: %w", err)}
			return
		}
		verdict, err := o.judgeHook(ctx, in.HookEvent)
		done <- outcome{verdict, err}
	}()
	var result outcome
	select {
	case result = <-done:
	case <-ctx.Done():
		result.err = fmt.Errorf("no decision came within %s", ipc.HookTime)
	}
	in := hook.Unread(client)
	if len(read) > 0 {
		in = <-read
	}
	if result.err != nil && in.Kind != ipc.HookBefore {
		return result.err // nothing is left to stop, and the client shows it to the user
	}
	if result.err != nil {
		result.verdict.Refusal = fmt.Sprintf("spine refused this call (hook): %s\nTell the user, who can run `spine doctor`.", result.err)
		fmt.Fprintln(os.Stderr, widget.SafeLines(result.verdict.Refusal))
	}
	if _, err := os.Stdout.Write(in.Answer(result.verdict)); err != nil || result.err != nil {
		return blockingExit
	}
	return nil
}

func (o *options) judgeHook(ctx context.Context, e ipc.HookEvent) (ipc.Verdict, error) {
	if e.Kind == "" {
		return ipc.Verdict{}, nil
	}
	e.Folder = configs.Resolve(workingFolder(), e.Folder)
	sockets := ipc.Dir(configs.UserDirs().Run)
	if verdict := sockets.Hook(ctx, e, process.Owner); verdict != nil {
		return *verdict, nil
	}
	if ctx.Err() != nil {
		return ipc.Verdict{}, errors.New("the client's proxy does not answer")
	}
	cfg, err := o.hookConfig()
	if err != nil {
		return ipc.Verdict{}, err
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	scope := &configs.Scope{Clients: []string{e.Client}, Project: project.Find(cmp.Or(os.Getenv(project.FolderVariable), e.Folder))}
	p, err := proxy.New(cfg, proxy.Options{Version: version, Client: e.Client, Scope: scope, OneShot: true})
	if err != nil {
		return ipc.Verdict{}, err
	}
	defer sockets.Announce()
	defer p.Close() // a call that may write is in the trail by now, or has been refused
	return p.HookAlone(ctx, e), nil
}

func workingFolder() string {
	folder, _ := os.Getwd()
	return folder
}

// hookConfig returns the config in force. A file that the user has yet to trust
// does not stop the client's own tools.
func (o *options) hookConfig() (*configs.Config, error) {
	cfg, err := o.loadOrDefault()
	if errors.Is(err, configs.ErrUntrusted) {
		return configs.Default(), nil
	}
	if err != nil {
		return nil, err
	}
	cfg.Plugins.Enabled = false // they have no part in built-in calls, and take time to start
	return cfg, nil
}
