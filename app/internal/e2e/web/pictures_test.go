//go:build pictures

package web_test

import (
	"path/filepath"
	"testing"

	"spine/app/demo"
	"spine/app/internal/harness"
	"spine/testdata/wait"
)

// TestPictures takes those of docs/web.md, for make pictures.
func TestPictures(t *testing.T) {
	h := harness.NewHome(t)
	t.Setenv("CLAUDE_PROJECT_DIR", filepath.Dir(h.Write("shop/README.md", "")))
	tour, err := demo.Start(harness.Binary(t), true)
	if err != nil {
		t.Fatal(err)
	}
	defer tour.Close()
	wait.Next(t, tour.Toured())
	h.Env = append(h.Env, "SPINE_HOME="+tour.Home, "SPINE_CONFIG="+tour.Config)
	start(t, h).browse("pictures", nil)
}
