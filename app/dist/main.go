// Command dist packs each folder in its first argument into an archive in its
// second, and lists their checksums there as sha256sum does. It spares make dist
// the programs that differ between systems.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: dist STAGE OUT")
	}
	if err := packAll(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func packAll(stage, out string) error {
	folders, err := os.ReadDir(stage)
	if err := errors.Join(err, os.MkdirAll(out, 0o755)); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, folder := range folders {
		name, pack := folder.Name()+".tar.gz", packTar
		if strings.Contains(folder.Name(), "windows") {
			name, pack = folder.Name()+".zip", packZip
		}
		var archive bytes.Buffer
		if err := pack(&archive, os.DirFS(filepath.Join(stage, folder.Name()))); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, name), archive.Bytes(), 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	}
	fmt.Print(checksums.String())
	return os.WriteFile(filepath.Join(out, "checksums.txt"), checksums.Bytes(), 0o644)
}

func packTar(out *bytes.Buffer, files fs.FS) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(out *bytes.Buffer, files fs.FS) error {
	archive := zip.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}
