package configs

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"spine/configs/internal/disk"
	"spine/configs/project"
)

// ErrUntrusted says that spine found a config in a folder, and will not run it yet.
var ErrUntrusted = errors.New("is not trusted, so nothing in it runs: 'spine trust' shows what it would")

// ProjectFile is a spine.toml that spine came upon in a folder, and that nobody
// named. Anyone may have written it.
type ProjectFile struct {
	Path string
	// Whole is set where the user has no config, and this file stands in for it.
	// Otherwise only its servers, rules and denied patterns count.
	Whole   bool
	Text    []byte
	Config  *Config // nil if Err is set
	Err     error
	Trusted bool
	// Earlier is the file as it was last trusted, or nil.
	Earlier *ProjectFile
}

// trustRecord is what the user has said yes to.
type trustRecord struct {
	Path  string `json:"path"`
	Whole bool   `json:"whole"`
	Text  string `json:"text"`
}

func trustPath(config string) string {
	resolved := filepath.Join(project.Find(filepath.Dir(config)).Folder, filepath.Base(config))
	return filepath.Join(UserDirs().Data, "trust", fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(resolved))))
}

// ReadProjectFile reads the file at path and judges it. It returns nil if there is none.
func ReadProjectFile(path string, whole bool) *ProjectFile {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if !info.Mode().IsRegular() { // reading a pipe would never end
		return &ProjectFile{Path: path, Whole: whole, Err: fmt.Errorf("%s is not a file", path)}
	}
	text, err := read(path)
	if err != nil {
		return &ProjectFile{Path: path, Whole: whole, Err: err}
	}
	return judge(path, text, whole)
}

func parseProjectFile(path string, text []byte, whole bool) *ProjectFile {
	f := &ProjectFile{Path: path, Whole: whole, Text: Text(text)}
	f.Config, f.Err = parseConfig(path, text, whole) // beside a config, the profiles are the user's
	return f
}

// trustedPlaces returns the files whose trust counts for path: a git worktree
// also has that of its main checkout.
func trustedPlaces(path string) []string {
	if main, ok := project.InMainCheckout(filepath.Dir(path)); ok {
		return []string{filepath.Join(main, filepath.Base(path)), path}
	}
	return []string{path}
}

// judge compares text with what was trusted at path.
func judge(path string, text []byte, whole bool) *ProjectFile {
	f := parseProjectFile(path, text, whole)
	for _, place := range trustedPlaces(path) {
		var record trustRecord
		data, _ := disk.Read(trustPath(place))
		if json.Unmarshal(data, &record) != nil || f.Trusted {
			continue
		}
		f.Earlier = parseProjectFile(path, []byte(record.Text), record.Whole)
		f.Trusted = f.within(f.Earlier)
	}
	return f
}

// within reports whether f runs and allows nothing beyond what earlier did. It
// may have other comments, and further denials.
func (f *ProjectFile) within(earlier *ProjectFile) bool {
	if f.Err != nil || earlier.Err != nil || f.Whole && !earlier.Whole {
		return false
	}
	now, was := *f.Config, *earlier.Config
	kept := was.Security.Tools
	for _, rule := range now.Security.Tools {
		if len(kept) > 0 && reflect.DeepEqual(rule, kept[0]) {
			kept = kept[1:]
		} else if rule.Action != "deny" {
			return false
		}
	}
	lifted := slices.ContainsFunc(was.Security.Path.DeniedPatterns, func(pattern string) bool {
		return !slices.Contains(now.Security.Path.DeniedPatterns, pattern)
	})
	if len(kept) > 0 || lifted || !reflect.DeepEqual(now.Servers, was.Servers) {
		return false
	}
	now.Security.Tools, now.Security.Path.DeniedPatterns = was.Security.Tools, was.Security.Path.DeniedPatterns
	now.UI, now.Minifier, now.Latency = was.UI, was.Minifier, was.Latency
	return !f.Whole || len(Changes(&was, &now)) == 0
}

// Trust records that the user has seen f as it was read, and lets it run.
func (f *ProjectFile) Trust() error {
	if f.Err != nil {
		return f.Err
	}
	record, _ := json.Marshal(trustRecord{f.Path, f.Whole, string(f.Text)})
	return disk.Replace(trustPath(f.Path), record)
}

// Revoke forgets the trust in f, and so that of its repository's main checkout.
func (f *ProjectFile) Revoke() error {
	for _, place := range trustedPlaces(f.Path) {
		if err := os.Remove(trustPath(place)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Problem says why nothing in f runs, or returns nil if it is in force.
func (f *ProjectFile) Problem() error {
	switch {
	case f == nil || f.Trusted:
		return nil
	case f.Err != nil:
		return fmt.Errorf("%w\n%s %w", f.Err, f.Path, ErrUntrusted)
	case f.Earlier != nil:
		return fmt.Errorf("%s has changed and %w", f.Path, ErrUntrusted)
	}
	return fmt.Errorf("%s %w", f.Path, ErrUntrusted)
}

// TrustOwn records a config that spine has written from nothing.
func TrustOwn(path string, text []byte) error {
	if filepath.Base(path) != FileName || path == UserFile() {
		return nil
	}
	return parseProjectFile(path, text, true).Trust()
}

// keepTrust carries a file's trust over spine's own edit. An edit gives none
// to a file that had none.
func keepTrust(path string, text, previous []byte) error {
	if len(previous) == 0 {
		return TrustOwn(path, text)
	}
	if was := judge(path, previous, false); was.Trusted {
		return parseProjectFile(path, text, was.Earlier.Whole && judge(path, previous, true).Trusted).Trust()
	}
	return nil
}
