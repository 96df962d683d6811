package sandbox

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
)

const maxCommitted = 1 << 20

// committedFile returns the file at path if its very content is in the index of a
// repository that the server can read, or else nil. To hide it would keep nothing back,
// and git would fail on it. A server cannot forge this without knowing the content.
func (p *plan) committedFile(path string) fs.FileInfo {
	for folder := filepath.Dir(path); p.accessTo(folder) != confine.Hidden; folder = filepath.Dir(folder) {
		if !exists(folder, ".git") {
			continue
		}
		file, id := blobID(path)
		if file == nil || !bytes.Contains(readStart(filepath.Join(gitDir(folder), "index"), 64*maxCommitted), id[:]) {
			return nil
		}
		return file
	}
	return nil
}

// blobID returns git's name for a file's content, and the file that it has read. That
// is nil for an empty one, whose id is no secret and which the user may fill later.
func blobID(path string) (read fs.FileInfo, id [sha1.Size]byte) {
	file, err := localfs.Open(path)
	if err != nil {
		return nil, id
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, id
	}
	content, err := io.ReadAll(io.LimitReader(file, maxCommitted))
	if err != nil || len(content) == 0 || len(content) == maxCommitted {
		return nil, id
	}
	return info, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))
}

// gitDir returns the folder in which git keeps a working folder's index.
func gitDir(folder string) string {
	pointer := filepath.Join(folder, ".git")
	if target, ok := strings.CutPrefix(string(readStart(pointer, 4096)), "gitdir:"); ok {
		return localfs.Real(configs.Resolve(folder, strings.TrimSpace(target)))
	}
	return pointer
}
