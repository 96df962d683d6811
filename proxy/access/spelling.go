package access

import (
	"net/url"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
)

// spellings returns the paths, with slashes, that one server or another would
// make of a text. The likeliest is first. explicit says that the text is a
// file: URI, which can be nothing but a path.
func spellings(text string, windows bool) (paths []string, explicit bool) {
	add := func(name string) {
		name = expand(name)
		if windows {
			name = windowsForm(name)
		}
		if !slices.Contains(paths, name) {
			paths = append(paths, name)
		}
	}
	for _, variant := range slices.Compact([]string{text, strings.Trim(text, " \t\r\n\"'")}) {
		names := fromURI(variant, windows)
		explicit = explicit || names != nil && strings.Contains(variant, ":/")
		if names == nil && !isURL(variant) {
			names = []string{variant}
		}
		for _, name := range names {
			add(name)
			if !windows && strings.Contains(name, `\`) {
				add(strings.ReplaceAll(name, `\`, "/"))
			}
		}
	}
	// A server that knows no ~ and no URIs takes either for the name of a
	// folder, and one may join even an absolute path to its own. Enough ".."
	// lead out of that.
	if first, _, _ := strings.Cut(text, "/"); strings.Contains(text, "..") {
		plain := path.Clean(strings.TrimLeft(text, "/"))
		if climbs(plain) && first == "" || first != "" && !localfs.Within(plain, first) && !slices.Contains(paths, text) {
			add(plain)
		}
	}
	return paths, explicit
}

func isURL(text string) bool {
	scheme, _, found := strings.Cut(text, "://")
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\ `) || strings.HasPrefix(text, "data:") && strings.Contains(text, ",")
}

// fromURI returns the paths that a URI of a local file may stand for, or nil.
// It is as lenient as a browser, which url.Parse is not.
func fromURI(text string, windows bool) []string {
	if !strings.Contains(text, ":") {
		return nil
	}
	text = strings.TrimFunc(text, isBlank)
	for _, ignored := range []string{"\t", "\n", "\r"} {
		text = strings.ReplaceAll(text, ignored, "")
	}
	scheme, rest, _ := strings.Cut(text, ":")
	for call.Among(strings.ToLower(scheme), " view-source jar jdbc ") { // these wrap another URI
		scheme, rest, _ = strings.Cut(strings.TrimLeftFunc(rest, isBlank), ":")
	}
	switch strings.ToLower(scheme) {
	case "sqlite", "duckdb": // three slashes open a relative path, and four an absolute one
		return []string{unescape(strings.TrimPrefix(rest, "///"))}
	case "file", "git+file":
	default:
		return nil
	}
	rest = strings.ReplaceAll(rest, `\`, "/")
	var names []string
	for _, whole := range slices.Compact([]string{rest[:strings.IndexAny(rest+"?", "?#")], rest}) {
		authority, hasHost := strings.CutPrefix(unescape(whole), "//")
		host, name, _ := strings.Cut(authority, "/")
		switch {
		case !hasHost && !strings.HasPrefix(authority, "/"):
			names = append(names, "/"+authority, authority)
		case !hasHost:
			names = append(names, authority)
		case host == "" || strings.EqualFold(host, "localhost") || host == "127.0.0.1":
			names = append(names, "/"+name)
		case windowsRooted(authority) || host == "~" || host == ".":
			names = append(names, authority)
		case windows:
			names = append(names, "//"+authority)
		default: // some ignore the host, and some cut off "file://"
			names = append(names, "/"+name, authority)
		}
	}
	return names
}

func isBlank(char rune) bool { return char <= ' ' }

// unescape decodes what percent-encoding there is, and leaves a stray % alone.
func unescape(text string) string {
	parts := strings.Split(text, "%")
	for i := 1; i < len(parts); i++ {
		size := min(2, len(parts[i]))
		if char, err := url.PathUnescape("%" + parts[i][:size]); err == nil {
			parts[i] = char + parts[i][size:]
		} else {
			parts[i] = "%" + parts[i]
		}
	}
	return strings.Join(parts, "")
}

// expand replaces a leading ~, ~user, $VAR, ${VAR} or %VAR% that names a folder.
func expand(name string) string {
	if name == "" || !strings.Contains("~$%", name[:1]) {
		return name
	}
	end := strings.IndexAny(name+"/", `/\`)
	var dir string
	if first := name[:end]; first == "~" {
		dir = configs.Resolve("", first)
	} else if first[0] != '~' {
		dir = os.Getenv(strings.Trim(first, "$%{}"))
	} else if account, err := user.Lookup(first[1:]); err == nil {
		dir = account.HomeDir
	}
	if !filepath.IsAbs(dir) {
		return name
	}
	return filepath.ToSlash(dir) + name[end:]
}
