package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
	"spine/proxy"
)

// trialCommand is the proxy for a call that a cockpit makes where no client runs. It is a
// process of its own because a server's folder and a project's config follow from the working folder.
func trialCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:    "trial",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var trial ipc.Trial
			err := json.NewDecoder(os.Stdin).Decode(&trial)
			cfg, loadErr := o.load()
			if err := cmp.Or(err, loadErr); err != nil {
				return err
			}
			ctx, cancel := context.WithCancel(command.Context())
			defer cancel()
			go ipc.CancelAtEnd(os.Stdin, cancel)
			trial.By = ipc.OwnAccount()
			options := proxy.Options{OneShot: true, Scope: &configs.Scope{Project: project.Current()}}
			if trial.Client != "" {
				options.Scope.Clients = []string{clients.Identify("", trial.Client).ID, trial.Client, cmp.Or(trial.User, trial.Client)}
			}
			return withProxy(ctx, cfg, options, func(ctx context.Context, p *proxy.Proxy) error {
				detail, err := p.TryAlone(ctx, trial)
				if err != nil {
					return err
				}
				return json.NewEncoder(os.Stdout).Encode(detail)
			})
		},
	}
}

// cockpitCalls implements views.Caller.
type cockpitCalls struct {
	ipc.Dir
	config *configs.Config
}

// TryAlone runs trialCommand in the trial's project.
func (c cockpitCalls) TryAlone(ctx context.Context, trial ipc.Trial) (detail ipc.CallDetail, err error) {
	self, err := os.Executable()
	if err != nil {
		return detail, err
	}
	folder := cmp.Or(trial.Project, configs.Resolve("", "~")) // which is no project
	if _, err := os.Stat(folder); err != nil {
		return detail, fmt.Errorf("its project is not on this machine: %w", err)
	}
	command := exec.CommandContext(ctx, self, "trial")
	command.Dir, command.Env = folder, append(os.Environ(), project.FolderVariable+"="+folder)
	if !c.config.Found { // naming a config that was found would stand in for trust
		command.Args = append(command.Args, "--config", c.config.Path)
	}
	var out, complaint bytes.Buffer
	command.Stdout, command.Stderr = &out, &complaint
	in, err := command.StdinPipe()
	if err != nil {
		return detail, err
	}
	command.Cancel = in.Close
	if err := command.Start(); err != nil {
		return detail, err
	}
	_ = json.NewEncoder(in).Encode(trial) // if it has ended, it has said why
	ended := command.Wait()
	if json.Unmarshal(out.Bytes(), &detail) == nil {
		return detail, nil
	}
	if complaint.Len() > 0 {
		return detail, errors.New(strings.TrimPrefix(strings.TrimSpace(complaint.String()), "spine: "))
	}
	return detail, fmt.Errorf("the proxy for this call gave no answer: %w", ended)
}
