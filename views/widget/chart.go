package widget

import (
	"math"
	"slices"

	"spine/themes"
)

// Gauge shows a share from 0 to 1 as a bar. Anything above nothing is visible.
func Gauge(role themes.Role, share float64, width int) Line {
	filled := clamp(int(math.Ceil(share*float64(width))), width)
	return repeat(role, "━", filled).Join(repeat(themes.Rule, "─", width-filled))
}

// Sparkline shows one value in each column, scaled so that the largest fills height.
func Sparkline(role themes.Role, values []float64, height int) Block {
	if len(values) == 0 {
		return nil
	}
	levels, peak := []string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}, slices.Max(values)
	b := make(Block, max(height, 0))
	for y := range b {
		for _, value := range values {
			cell := span{text: " ", width: 1, role: role}
			if floor := height - 1 - y; value > 0 {
				cell.text = levels[clamp(int(math.Ceil(value/peak*float64(8*height)))-8*floor, 8)]
			} else if floor == 0 {
				cell.text, cell.role = levels[1], themes.Rule
			}
			if last := len(b[y]) - 1; last >= 0 && b[y][last].role == cell.role {
				b[y][last].text += cell.text
				b[y][last].width++
			} else {
				b[y] = append(b[y], cell)
			}
		}
	}
	return b
}
