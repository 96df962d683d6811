package views

import (
	"cmp"
	"slices"
	"time"

	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

func slowestFirst(a, b ipc.StageTime) int { return cmp.Compare(b.Took, a.Took) }

// slowestOf names the few stages that took most of a call's time.
func slowestOf(stages []ipc.StageTime) widget.Block {
	var parts []string
	for _, stage := range slices.SortedStableFunc(slices.Values(stages), slowestFirst)[:min(len(stages), 3)] {
		parts = append(parts, stage.Name+" "+stageTime(stage.Took))
	}
	return fact("Slowest", plain(dotted(parts...)))
}

// describeStages gives the time of each stage, in the order of the chain.
func describeStages(stages []ipc.StageTime) (text widget.Block) {
	var longest time.Duration = 1
	for _, stage := range stages {
		longest = max(longest, stage.Took)
	}
	for _, stage := range stages {
		text = append(text, muted(stage.Name).Fit(20).Join(plain(stageTime(stage.Took)).Right(7)).Add(themes.Plain, "  ").
			Join(widget.Gauge(themes.Accent, float64(stage.Took)/float64(longest), 16)))
	}
	return section("Stages", text)
}

func stageTime(took time.Duration) string {
	if took < time.Microsecond {
		return "<1 µs"
	}
	return widget.Duration(took)
}
