package access

import (
	"slices"
	"strings"
	"sync"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// The patterns are separated by spaces.
const (
	// RunsLater are the files and folders that git, a shell, an editor or an agent runs or obeys unasked.
	RunsLater = ".git/{hooks,config,config.worktree,commondir} .git/modules/**/{hooks,config} .git/worktrees/*/{commondir,gitdir,config.worktree}" +
		" .gitconfig .husky .githooks .pre-commit-config.yaml .npmrc .yarnrc .yarnrc.yml" +
		" .{profile,bashrc,bash_profile,bash_login,bash_logout,zshrc,zshenv,zprofile,zlogin} .config/{fish,autostart,systemd,git}" +
		" .vscode/{tasks,settings,launch}.json .claude/{settings.json,settings.local.json,hooks} .{cursor,codex}/hooks.json"
	// runsSoon are those that the next build, login or chat runs or obeys. Ordinary work changes them too.
	runsSoon = "package.json {,gnu}makefile justfile setup.py conftest.py {site,user}customize.py *.pth build.rs node_modules site-packages" +
		" .github/{workflows,actions} .gitlab-ci.yml .devcontainer {claude,agents,gemini}.md .{claude,codex,cursor,gemini} .cursorrules" +
		" .local/bin ~/bin /usr /etc /var/spool launch{agents,daemons} programs/startup *profile.ps1"
)

var planted = sync.OnceValue(func() localfs.Patterns { return localfs.Trees("", strings.Fields(RunsLater+" "+runsSoon)...) })

// Plants reports whether c changes something that will run without anyone deciding to run it.
func Plants(c *call.Call) bool {
	return slices.ContainsFunc(c.Access.Files, func(file call.File) bool {
		isProgram := file.Mode.IsRegular() && file.Mode&0o111 != 0
		return file.Op.Changes() && (isProgram || planted().Match(localfs.Fold(file.Path)) != "")
	})
}
