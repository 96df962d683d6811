package host

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
)

// Request is a window's wish for a server.
type Request struct {
	Config  *configs.Config
	Server  configs.Server // with its variables expanded
	Version string         // spine's
	Window  ipc.Window
	Project project.Project
	// InProject keeps the server to the windows of one checkout.
	InProject bool
	// Placeless says that the server has no use for the folder that a client names to it.
	Placeless bool
	// Kind is equal for windows that may greet the server in each other's name.
	Kind string
	// Place is where a host has moved the window to, if one has.
	Place string
}

// environment is what the host and its server inherit: nothing that only tells
// one window from another.
func (r Request) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return clients.IsWindowVariable(name) || configs.IsPrivateVariable(name) || name == project.FolderVariable
	})
	if os.Getenv(project.FolderVariable) != "" && !r.Placeless {
		env = append(env, project.FolderVariable+"="+r.checkout())
	}
	return env
}

func (r Request) checkout() string {
	if r.Project.Checkout == "" {
		return r.Project.Folder
	}
	return r.Project.Checkout
}

// address is the path of the host's socket. It differs with whatever could make
// the server act otherwise, or reach more.
func (r Request) address() string {
	s := r.Server
	inherited := slices.DeleteFunc(r.environment(), func(entry string) bool {
		return strings.HasPrefix(entry, configs.PrivateVariables+"=") || strings.HasPrefix(entry, "SPINE_CONFIG=")
	})
	slices.Sort(inherited)
	mounts, _ := os.Readlink("/proc/self/ns/mnt") // a client may confine its servers itself
	identity := []any{r.Version, r.Place, mounts, inherited, s.Name, s.Command, s.Args, s.Env, s.Cwd, r.Config.Security.MaxMessageSize}
	if r.InProject {
		identity = append(identity, r.checkout())
	}
	if s.Sandboxed() {
		identity = append(identity, s.Sandbox, r.Config.ProfileOf(&s), r.Config.Security.Path, r.Config.OwnPaths(), r.Config.LoadedFolders())
	}
	return filepath.Join(configs.UserDirs().Run, "hosts", digest(identity...))
}

func digest(parts ...any) string {
	encoded, _ := json.Marshal(parts)
	return fmt.Sprintf("%.12x", sha256.Sum256(encoded))
}
