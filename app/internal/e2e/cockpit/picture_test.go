package cockpit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

const cellWidth, cellHeight, margin = 9, 18, 12

// page draws a screen that has escape sequences in it, cell by cell, as a terminal would.
func page(screen, theme string, width, height int) string {
	ink, paper := "#d8dee9", "#14171f"
	if theme == "light" {
		ink, paper = "#22262e", "#fcfcfd"
	}
	terminal := vt.NewEmulator(width, height)
	_, _ = terminal.WriteString(strings.ReplaceAll(strings.TrimSuffix(screen, "\n"), "\n", "\r\n"))
	var out strings.Builder
	fmt.Fprintf(&out, `<!doctype html><meta charset="utf-8"><body style="margin:%dpx;background:%s">`, margin, paper)
	fmt.Fprintf(&out, `<svg width="%d" height="%d" font-family="DejaVu Sans Mono,Menlo,monospace" font-size="15">`, width*cellWidth, height*cellHeight)
	rect := func(x, y, w, h int, fill string) {
		fmt.Fprintf(&out, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, x, y, w, h, fill)
	}
	for i := range width * height {
		cell, x, y := terminal.CellAt(i%width, i/width), i%width*cellWidth, i/width*cellHeight
		fg, bg, weight := cmp.Or(hex(cell.Style.Fg), ink), cmp.Or(hex(cell.Style.Bg), paper), "normal"
		if cell.Style.Attrs&uv.AttrReverse != 0 {
			fg, bg = bg, fg
		}
		if cell.Style.Attrs&uv.AttrBold != 0 {
			weight = "bold"
		}
		if bg != paper {
			rect(x, y, cell.Width*cellWidth, cellHeight, bg)
		}
		if bar := strings.Index("▁▂▃▄▅▆▇█", cell.Content); bar >= 0 && cell.Content != "" {
			tall := (bar/len("▁") + 1) * cellHeight / 8
			rect(x, y+cellHeight-tall, cellWidth, tall, fg)
		} else if strings.TrimSpace(cell.Content) != "" {
			fmt.Fprintf(&out, `<text x="%d" y="%d" fill="%s" font-weight="%s">%s</text>`, x, y+14, fg, weight, html.EscapeString(cell.Content))
		}
	}
	return out.String() + "</svg>"
}

func hex(c color.Color) string {
	if c == nil {
		return ""
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

// picture saves a screen as a PNG.
func picture(t *testing.T, path, screen, theme string, width, height int) {
	t.Helper()
	folder := t.TempDir()
	file := filepath.Join(folder, "screen.html")
	if err := os.WriteFile(file, []byte(page(screen, theme, width, height)), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), wait.Patience)
	defer cancel()
	chromium := exec.CommandContext(ctx, need.Program(t, "chromium"), "--headless", "--no-sandbox", "--hide-scrollbars", "--disable-lcd-text",
		"--disable-background-networking", "--user-data-dir="+folder, "--screenshot="+path,
		fmt.Sprintf("--window-size=%d,%d", width*cellWidth+2*margin, height*cellHeight+2*margin), "file://"+file)
	chromium.WaitDelay = wait.Patience
	out, err := chromium.CombinedOutput()
	if err != nil {
		t.Fatalf("chromium: %v: %s", err, out)
	}
	shot, err := png.Decode(strings.NewReader(harness.Content(path)))
	if err != nil {
		t.Fatal(err)
	}
	var small bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, paletted(shot))
	if err := errors.Join(err, os.WriteFile(path, small.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// paletted keeps the 256 commonest shades, which makes a picture small enough to commit.
func paletted(shot image.Image) *image.Paletted {
	bounds, uses, shades := shot.Bounds(), map[color.Color]int{}, map[[3]uint32]bool{}
	for i := range bounds.Dx() * bounds.Dy() {
		uses[shot.At(i%bounds.Dx(), i/bounds.Dx())]++
	}
	out := image.NewPaletted(bounds, nil)
	for _, c := range slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return uses[b] - uses[a] }) {
		r, g, b, _ := c.RGBA()
		if shade := [3]uint32{r >> 12, g >> 12, b >> 12}; !shades[shade] && len(out.Palette) < 256 {
			shades[shade], out.Palette = true, append(out.Palette, c)
		}
	}
	draw.Draw(out, bounds, shot, bounds.Min, draw.Src)
	return out
}
