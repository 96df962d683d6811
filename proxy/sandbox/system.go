package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"spine/configs"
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
	for _, name := range slices.Concat(profile.Start.Credentials, profile.Start.Settings) {
		if value := os.Getenv(name); value != "" && !configs.IsPrivateVariable(name) {
			p.env[name] = value
		}
	}
}
