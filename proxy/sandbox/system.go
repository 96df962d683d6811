package sandbox

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
)

// What every server may read, separated by spaces. /etc and /usr/local are not
// granted whole: they hold other programs' passwords and data.
const (
	prefixes      = "/ /usr /usr/local"
	prefixFolders = "bin sbin lib lib32 lib64 libexec share include Cellar opt"
	linuxFiles    = "/nix/store /run/current-system/sw /var/cache/fontconfig /var/lib/ca-certificates" +
		" /sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage"
	darwinFiles = "/nix/store /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Fonts" +
		" /Library/Frameworks /Library/Java /Library/Developer/CommandLineTools /Applications/Xcode.app" +
		" /var/db/timezone /var/db/dyld /var/select /var/db/xcode_select_link"
	packageManagers = "/opt/homebrew /opt/local /home/linuxbrew/.linuxbrew"
	// etcFiles may end in *.
	etcFiles = "ld.so.cache ld-musl* alternatives passwd group nsswitch.conf hosts resolv.conf services protocols localtime timezone" +
		" os-release mime.types fonts gitconfig java* python3* chromium* crypto-policies ca-certificates"
	certificateFiles = "/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf"

	// systemFolders stay as they are when / is granted.
	systemFolders = "bin sbin lib lib32 lib64 libx32 usr etc var opt boot dev proc sys run tmp nix snap System Library Applications private"
)

// The variables that a server inherits, besides those that begin with LC_.
const (
	plainVariables = "USER LOGNAME SHELL TERM LANG LANGUAGE TZ"
	// certificateVariables name files, which it may then read.
	certificateVariables = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO"
)

func (p *plan) addSystem() {
	for prefix := range strings.FieldsSeq(prefixes + " " + packageManagers) {
		if _, err := os.Stat(prefix); err != nil {
			continue
		}
		for folder := range strings.FieldsSeq(prefixFolders) {
			if path := filepath.Join(prefix, folder); path != "/opt" {
				p.addSoftware(path)
			}
		}
		p.addMatching(filepath.Join(prefix, "etc"), etcFiles+" openssl*")
	}
	files := linuxFiles
	if runtime.GOOS == "darwin" {
		files = darwinFiles
	}
	for path := range strings.FieldsSeq(files + " " + certificateFiles) {
		p.addSoftware(path)
	}
}

func (p *plan) addMatching(folder, names string) {
	entries, _ := os.ReadDir(folder) // most prefixes have none
	for name := range strings.FieldsSeq(names) {
		start, isPrefix := strings.CutSuffix(name, "*")
		for _, entry := range entries {
			if entry.Name() == name || isPrefix && strings.HasPrefix(entry.Name(), start) {
				p.addSoftware(filepath.Join(folder, entry.Name()))
			}
		}
	}
}

func (p *plan) inheritEnvironment() {
	p.env = map[string]string{"HOME": p.home()}
	plain := strings.Fields(plainVariables)
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(plain, name) || strings.HasPrefix(name, "LC_") {
			p.env[name] = value
		}
	}
	for name := range strings.FieldsSeq(certificateVariables) {
		value, set := p.Server.Env[name]
		if !set {
			value = os.Getenv(name)
		}
		if filepath.IsAbs(value) {
			p.env[name] = value
			p.addSoftware(value)
		}
	}
}

// inheritCredentials passes on the variables that the server's profile asks for,
// which the user may have set in a shell and not in its entry.
func (p *plan) inheritCredentials() {
	profile := p.Config.ProfileOf(&p.Server)
	if profile == nil {
		return
	}
	forOthers := strings.Fields(os.Getenv(configs.PrivateVariables))
	for _, name := range slices.Concat(profile.Start.Credentials, profile.Start.Settings) {
		if value := os.Getenv(name); value != "" && !slices.Contains(forOthers, name) {
			p.env[name] = value
		}
	}
}

// inheritData copies, once, the newest data file that the server kept before it had a sandbox.
func (p *plan) inheritData(home *os.Root) error {
	var newest string
	var changed time.Time
	for _, pattern := range p.needs.Inherits {
		matches, _ := filepath.Glob(configs.Resolve(filepath.Dir(localfs.Real(p.path)), pattern)) // a bad pattern matches nothing
		for _, match := range matches {
			if info, err := os.Lstat(match); err == nil && info.Mode().IsRegular() && info.ModTime().After(changed) {
				newest, changed = match, info.ModTime()
			}
		}
	}
	if _, err := home.Lstat(filepath.Base(newest)); newest == "" || err == nil {
		return nil
	}
	data, err := os.ReadFile(newest)
	if err != nil {
		return err
	}
	return home.WriteFile(filepath.Base(newest), data, 0o600)
}

// furnishHome makes the private folders. What is granted in the user's home gets
// a link at the same place in the private one, so that ~/.gitconfig is found.
func (p *plan) furnishHome() error {
	if err := errors.Join(os.MkdirAll(p.home(), 0o700), os.MkdirAll(p.temp(), 0o700)); err != nil {
		return err
	}
	home, err := os.OpenRoot(p.home()) // the server may have left links of its own in it
	if err != nil {
		return err
	}
	defer home.Close()
	_ = home.Mkdir(".cache", 0o700) // it lasts
	data := localfs.Real(configs.UserDirs().Data)
	for _, path := range slices.Concat(slices.Collect(maps.Keys(p.access)), slices.Collect(maps.Keys(p.links))) {
		relative, inHome := strings.CutPrefix(path, p.userHome+"/")
		_, isLink := p.links[path]
		isGranted := isLink || p.access[path] != confine.Hidden
		if inHome && isGranted && p.accessTo(filepath.Dir(path)) == confine.Hidden && !localfs.Within(path, data) {
			// Either fails if the link is there, or the server has put something else in its place.
			_ = home.MkdirAll(filepath.Dir(relative), 0o700)
			_ = home.Symlink(path, relative)
		}
	}
	return p.inheritData(home)
}
