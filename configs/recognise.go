package configs

import (
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// isolators run a program where paths lead to other files than they do here.
	isolators = "docker podman nerdctl container ssh wsl kubectl mcp-remote"
	// launchers, and their subcommands, run the program that follows.
	launchers = isolators + " npx npm pnpm pnpx yarn bunx bun deno node uvx uv pipx python python3 py cmd /c env run exec dlx x tool"
	// valueOptions are the launchers' options that take the next argument.
	valueOptions = "-e --env --env-file -v --volume --mount --name --network -w --workdir --user --platform --pull" +
		" -p --with --python --directory --project --index --index-url --registry"
)

var assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+=([^=]|$)`) })

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// ProgramName returns a command's name, without folder, case or Windows extension.
func ProgramName(command string) string {
	name := path.Base(strings.ToLower(strings.ReplaceAll(command, `\`, "/")))
	if among(path.Ext(name), ".exe .cmd .bat") {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// withoutVersion cuts the version, tag or extras off a package's name.
func withoutVersion(name string) string {
	if end := strings.IndexAny(name[min(1, len(name)):], "@=<>~[:"); end >= 0 {
		return name[:end+1]
	}
	return name
}

// started returns the URL of s, or the package, program or script that it runs.
// That program's own arguments never count.
func (s *Server) started() string {
	words := append([]string{s.Command}, s.Args...)
	if s.Transport != TransportStdio && s.URL != "" {
		words = []string{s.URL}
	}
	for i := 0; i < len(words); i++ {
		word, _ := Expand(words[i]) // a server with an unset variable does not run
		name := withoutVersion(ProgramName(word))
		switch {
		case among(word, valueOptions) && (word != "-p" || ProgramName(s.Command) != "npx"): // to npx, -p names the package
			i++
		case strings.HasPrefix(word, "--from=") || strings.HasPrefix(word, "--package="):
			return word[strings.IndexByte(word, '=')+1:]
		case strings.HasPrefix(word, "-") || i > 0 && assignment().MatchString(word) || among(name, launchers) || word == "/c" || strings.HasPrefix(name, "python3."):
		default:
			return word
		}
	}
	return ""
}

// RunsHere reports whether s is a child process outside any container, so that
// it sees the disk as spine does.
func (s *Server) RunsHere() bool {
	isolates := func(word string) bool {
		return among(withoutVersion(ProgramName(word)), isolators) || strings.HasPrefix(word, "http")
	}
	return s.URL == "" && !isolates(s.Command) && !slices.ContainsFunc(s.Args, isolates)
}

func (p *Profile) recognises(started string) bool {
	started = strings.ToLower(strings.ReplaceAll(started, `\`, "/"))
	if address, err := url.Parse(started); err == nil && address.Host != "" {
		return slices.ContainsFunc(p.URLs, func(known string) bool {
			known = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(known), "https://"), "/")
			host := address.Host
			if domain, anyName := strings.CutPrefix(known, "*."); anyName {
				_, host, _ = strings.Cut(host, ".")
				known = domain
			}
			return strings.HasPrefix(host+address.Path+"/", known+"/")
		})
	}
	name := withoutVersion(strings.TrimPrefix(strings.TrimPrefix(started, "npm:"), "docker.io/"))
	isPackage := func(known string) bool {
		return strings.EqualFold(name, known) || strings.Contains("/"+started+"/", "/node_modules/"+strings.ToLower(known)+"/")
	}
	// Another publisher's package may end in the same name, so a program is bare or a file.
	program := strings.ReplaceAll(withoutVersion(ProgramName(started)), "_", "-")
	isFile := !strings.Contains(started, "/") || strings.ContainsAny(started[:1], "/.~") || strings.HasPrefix(started[1:], ":/") || strings.Contains(started, "bin/")
	isProgram := func(known string) bool {
		return isFile && program == strings.ReplaceAll(strings.ToLower(known), "_", "-")
	}
	return slices.ContainsFunc(p.Packages, isPackage) || slices.ContainsFunc(p.Programs, isProgram)
}

// WorksAnywhere reports whether the folder that s starts in cannot matter: its
// profile says so, and its entry leaves it nothing to look for there.
func (c *Config) WorksAnywhere(s *Server) bool {
	profile := c.ProfileOf(s)
	if profile == nil || profile.Share != ShareAll {
		return false
	}
	program := s.started()
	needsFolder := func(word string) bool { // a relative path, perhaps, or a launcher that goes by its project
		return word != "-y" && !filepath.IsAbs(word) && !among(word, "npx uvx") && (word != program || strings.HasPrefix(word, "."))
	}
	needsDotenv := func(credential string) bool { return s.Env[credential] == "" }
	return !needsFolder(s.Command) && !slices.ContainsFunc(s.Args, needsFolder) && !slices.ContainsFunc(profile.Start.Credentials, needsDotenv)
}
