package main

import (
	"fmt"
	"math"
	"strings"
)

// notes holds what went wrong while the current table was measured.
var notes []string

// table prints Markdown, a row at a time.
type table struct {
	baseline, spine int // columns
}

func newTable(title string, subjects []subject, baseline, spine int, last ...string) table {
	header := []string{title}
	for _, s := range subjects {
		header = append(header, s.name)
	}
	header = append(header, last...)
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	return table{baseline, spine}
}

func (t table) row(title string, values []float64, format func(float64) string, last ...string) {
	cells := []string{title}
	for _, value := range values {
		if math.IsNaN(value) {
			cells = append(cells, "fails")
		} else {
			cells = append(cells, format(value))
		}
	}
	fmt.Printf("| %s |\n", strings.Join(append(cells, last...), " | "))
}

func (t table) ratio(values []float64) float64 { return values[t.spine] / values[t.baseline] }

func (t table) end() {
	for _, note := range notes {
		fmt.Printf("\n%s\n", strings.TrimSpace(note))
	}
	notes = nil
}

func atMost(value, limit float64) string  { return verdict(value <= limit, "at most", limit) }
func atLeast(value, limit float64) string { return verdict(value >= limit, "at least", limit) }

func verdict(met bool, bound string, limit float64) string {
	if met {
		return fmt.Sprintf("%s %g: met", bound, limit)
	}
	return fmt.Sprintf("%s %g: **missed**", bound, limit)
}

func duration(seconds float64) string {
	switch {
	case seconds < 1e-4:
		return fmt.Sprintf("%.1f µs", seconds*1e6)
	case seconds < 1e-3:
		return fmt.Sprintf("%.0f µs", seconds*1e6)
	}
	return fmt.Sprintf("%.1f ms", seconds*1e3)
}

func number(value float64) string    { return fmt.Sprintf("%.0f", value) }
func decimal(value float64) string   { return fmt.Sprintf("%.2f", value) }
func mebibytes(value float64) string { return fmt.Sprintf("%.1f MiB", value) }
