//go:build darwin || linux

package confine

import (
	"fmt"
	"path"
	"strings"
)

// seatbeltBase lets a program run, and name, time and check certificates. Of
// Seatbelt's rules the last that matches decides.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.trustd.agent"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
`

// seatbelt returns the profile for sandbox-exec.
func (p Policy) seatbelt(proxyPort string) string {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	add := func(rule, name string) { fmt.Fprintf(&profile, rule+"\n", `"`+quote(name)+`"`) }
	add("(allow network-outbound (remote tcp %s))", "localhost:"+proxyPort)
	for _, socket := range p.Sockets {
		add("(allow network-bind network-inbound (local unix-socket (subpath %s)))", socket)
		add("(allow network-outbound (remote unix-socket (subpath %s)))", socket)
	}
	for _, folder := range p.Listed {
		add("(allow file-read-data (literal %s))", folder)
	}
	for _, rule := range p.Rules {
		switch rule.Access {
		case Hidden:
			add("(deny file-read-data file-read-xattr file-write* (subpath %s))", rule.Path)
		case Read:
			add("(allow file-read* file-read-data file-read-xattr (subpath %s))", rule.Path)
			add("(deny file-write* (subpath %s))", rule.Path)
		case Write:
			add("(allow file-read* file-read-data file-read-xattr file-write* (subpath %s))", rule.Path)
		}
	}
	for _, folder := range p.Rules.pinned() {
		add("(deny file-write-unlink (literal %s))", folder)
	}
	return profile.String()
}

// pinned lists the writable folders that lead to a stricter rule, outermost
// first. To rename one would take its files out from under that rule.
func (rules Rules) pinned() (folders []string) {
	found := map[string]Access{}
	for i, rule := range rules {
		above := rules[:i].For(rule.Path)
		if rule.Access == Write || above.Access != Write {
			continue
		}
		for folder := path.Dir(rule.Path); folder != above.Path; folder = path.Dir(folder) {
			found[folder] = Write
		}
	}
	for _, rule := range Sorted(found) {
		folders = append(folders, rule.Path)
	}
	return folders
}
