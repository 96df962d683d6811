package embedding

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"spine/configs"
)

// The default model, at the commit whose files have the checksums below.
const (
	repository = "Xenova/all-MiniLM-L6-v2"
	revision   = "751bff37182d3f1213fa05d7196b954e230abad9"
)

// file is a file of the default model, as it must arrive.
type file struct {
	source, sha256 string
	size           int64
}

var files = []file{
	{"tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0", 711_661},
	{"onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e", 90_387_606},
}

// stallLimit ends a download from which nothing arrives.
const stallLimit = 30 * time.Second

// Folder returns where the model of routing.embedding_model is kept.
func Folder(model string) string {
	if model == configs.DefaultModel {
		return filepath.Join(configs.UserDirs().Cache, "models", model)
	}
	return model
}

// Identify names the model in a folder, differently once its files change.
// It fails if they are not there.
func Identify(folder string) (string, error) {
	path, err := weights(folder)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, path := range []string{path, filepath.Join(folder, "tokenizer.json")} {
		info, err := os.Stat(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
	}
	return hex.EncodeToString(hash.Sum(nil)[:8]), nil
}

// weights finds the ONNX file, in the folder or where the model hub keeps it.
func weights(folder string) (string, error) {
	for _, pattern := range []string{"model.onnx", "onnx/model.onnx", "*.onnx"} {
		if found, _ := fs.Glob(os.DirFS(folder), pattern); len(found) == 1 {
			return filepath.Join(folder, found[0]), nil
		}
	}
	return "", fmt.Errorf("%s holds no model.onnx", folder)
}

// Install downloads the default model into a folder, but for files that are
// there and intact. Processes take turns, and a file appears only once it has
// been checked. $HF_ENDPOINT names a mirror.
func Install(ctx context.Context, folder string, progress func(done, total int64)) error {
	unlock, err := Lock(ctx, filepath.Join(folder, "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	var done, total int64
	for _, f := range files {
		total += f.size
	}
	for _, f := range files {
		path := filepath.Join(folder, filepath.Base(f.source))
		if !f.isAt(path) {
			if err := f.download(ctx, path, func(n int64) { progress(done+n, total) }); err != nil {
				return fmt.Errorf("downloading %s of %s: %w", f.source, repository, err)
			}
		}
		done += f.size
	}
	return nil
}

// Lock waits until no other process holds the lock at path.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

func (f file) isAt(path string) bool {
	in, err := os.Open(path)
	if err != nil {
		return false
	}
	defer in.Close()
	return f.copy(io.Discard, in) == nil
}

func (f file) download(ctx context.Context, path string, progress func(int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("nothing arrived for %v", stallLimit)) })
	defer stall.Stop()

	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/"+repository+"/resolve/"+revision+"/"+f.source, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered with status %d", request.URL.Host, response.StatusCode)
	}
	part, err := os.OpenFile(path+".part", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	counter := &counter{report: func(n int64) { stall.Reset(stallLimit); progress(n) }}
	if err := errors.Join(f.copy(io.MultiWriter(part, counter), response.Body), part.Sync(), part.Close()); err != nil {
		return err
	}
	return configs.Rename(part.Name(), path)
}

// copy copies the file's content, and fails if it is not what it should be.
func (f file) copy(out io.Writer, in io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(out, hash), io.LimitReader(in, f.size+1)); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != f.sha256 {
		return fmt.Errorf("its SHA-256 checksum is %s, not %s", got, f.sha256)
	}
	return nil
}

type counter struct {
	total  int64
	report func(int64)
}

func (c *counter) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	c.report(c.total)
	return len(p), nil
}
