package jail

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/call"
)

const gitTimeout = 10 * time.Second

// Holds asks before a call stages a protected file that git does not ignore,
// since the next commit and push would publish it.
func (s *Stage) Holds(c *call.Call) []call.Hold {
	if len(c.Access.Staged) == 0 {
		return nil
	}
	b := s.current.Load().bounds().granting(c.Session.Grants().All())
	for _, spec := range c.Access.Staged {
		files, err := untracked(c.Session.Context, spec)
		if err != nil {
			return []call.Hold{{Guard: guard, Reason: "spine cannot tell whether it would stage a protected file: " + err.Error()}}
		}
		for _, file := range files {
			if b.isSecret(filepath.ToSlash(file)) {
				reason := fmt.Sprintf("it would stage %s, a protected file that git does not ignore", file)
				return []call.Hold{{Guard: guard, Reason: reason, Grant: configs.Grant{Kind: configs.GrantPath, Value: file}}}
			}
		}
	}
	return nil
}

// untracked returns the new files that adding spec would stage. Where git
// itself objects, as outside a repository, nothing will be staged.
func untracked(ctx context.Context, spec call.Pathspec) (files []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	// A repository's own config may name a program as its fsmonitor.
	git := exec.CommandContext(ctx, "git", "-C", spec.Folder, "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--exclude-standard", "--", spec.Pattern)
	listed, err := git.Output()
	if err != nil && (git.ProcessState == nil || ctx.Err() != nil) {
		return nil, err
	}
	for name := range strings.FieldsFuncSeq(string(listed), func(char rune) bool { return char == 0 }) {
		files = append(files, filepath.Join(spec.Folder, name))
	}
	return files, nil
}
