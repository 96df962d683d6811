// Package confine starts a program under a Policy, with what the kernel offers.
// It knows nothing of servers or configs.
//
// On Linux a helper, which is spine run again, stays as the program's parent. It
// builds the namespaces, and makes connections and new files on the program's behalf.
package confine

import (
	"cmp"
	"maps"
	"net"
	"os"
	"slices"

	"spine/proxy/localfs"
)

// Level is a way to enforce a Policy.
type Level string

// The levels.
const (
	Namespaces Level = "namespaces" // with seccomp, and Landlock where there is one
	Landlock   Level = "landlock"   // with seccomp
	Seatbelt   Level = "seatbelt"
	None       Level = "none"
)

// Access is what may be done with a path, from least to most.
type Access int

// The kinds of access.
const (
	Hidden Access = iota
	Read
	Write
)

// Rule covers a path and all below it, as far as no deeper rule does. The path
// has no symbolic link in it.
type Rule struct {
	Path   string
	Access Access
}

// Rules is a list in which each rule follows those above it.
type Rules []Rule

// Sorted returns the rules for a map from paths to their access.
func Sorted(access map[string]Access) (rules Rules) {
	for _, path := range slices.Sorted(maps.Keys(access)) {
		rules = append(rules, Rule{path, access[path]})
	}
	return rules
}

// For returns the rule that decides on a path.
func (rules Rules) For(path string) Rule {
	for _, rule := range slices.Backward(rules) {
		if localfs.Within(path, rule.Path) {
			return rule
		}
	}
	return Rule{}
}

// Unenforced returns the rules that level cannot hold. Landlock only grants, so
// it cannot take anything out of a folder in which new files must work.
func (rules Rules) Unenforced(level Level) (unenforced Rules) {
	for i, rule := range rules {
		isInside := func(above Rule) bool { return above.Access == Write && localfs.Within(rule.Path, above.Path) }
		if level == Landlock && rule.Access < Write && slices.ContainsFunc(rules[:i], isInside) {
			unenforced = append(unenforced, rule)
		}
	}
	return unenforced
}

// Policy is a program, and all that it and its children may use.
type Policy struct {
	Level Level
	// MaxABI, if set, uses no more of Landlock than that version has. Below 0 it uses none.
	MaxABI int

	Path string
	Args []string // with the program's name
	Env  map[string]string
	Dir  string

	Rules Rules
	// Listed are folders whose entries a program must be able to find. A level may show all their names.
	Listed []string
	Links  map[string]string // the symbolic links on the way to the rules' paths, and their targets
	Temp   string            // a writable folder for temporary files
	// Guarded are the writable folders in which a file that matches one of the
	// Reserved globs, or is one of ReservedPaths, is created only with consent.
	// Linux alone enforces that, from 5.19 on.
	Guarded, Reserved, ReservedPaths []string
	// Configs are those of Reserved that must not come with a folder either.
	Configs []string
	// Sockets are the unix sockets that may be connected to, and the folders that hold such.
	Sockets []string
	// Processes shows the list of processes at a level that cannot show only the sandbox's own.
	Processes bool
}

// Outside is what a running sandbox needs of spine.
type Outside struct {
	// Serve carries a connection that the program has made to destination, a host
	// and port, or to an HTTP proxy if that is "".
	Serve func(conn net.Conn, destination string)
	// MayCreate decides on a reserved path, and does not block.
	MayCreate func(path string) bool
}

// HelperArgs returns the command line of spine as a part of a sandbox.
func HelperArgs(role string) []string { return []string{"spine", "sandbox-helper", role} }

// Role returns the part that this process was started as, or "".
func Role() string {
	if len(os.Args) < 3 || os.Args[1] != HelperArgs("")[1] {
		return ""
	}
	return os.Args[2]
}

// environ returns the program's environment: defaults, the proxy, and its own over those.
func (p Policy) environ(proxyAddress string, defaults map[string]string) (list []string) {
	env := maps.Clone(defaults)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env[name] = "http://" + proxyAddress
	}
	env["TMPDIR"] = cmp.Or(env["TMPDIR"], p.Temp)
	maps.Copy(env, p.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}
