package widget

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Number writes n with separators, and from 10,000 on with one decimal and a letter.
func Number[N int | int64](n N) string {
	if n < 10_000 {
		return humanize.Comma(int64(n))
	}
	return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "")
}

// Count writes "1 call" or "2 calls".
func Count[N int | int64](n N, noun string) string {
	return Number(n) + " " + english.PluralWord(int(n), noun, "")
}

// Duration writes d in at most seven cells.
func Duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return fmt.Sprintf("%d µs", max(d, 0).Microseconds())
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min", int(d.Minutes()))
	}
	return fmt.Sprintf("%d h", int(d.Hours()))
}

// Countdown writes the time that is left as minutes and seconds.
func Countdown(left time.Duration) string {
	seconds := int(max(left+time.Second-1, 0) / time.Second)
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// Clock writes the time of day for today, and the date for other days.
func Clock(t, now time.Time) string {
	t = t.In(now.Location())
	if t.Year() == now.Year() && t.YearDay() == now.YearDay() {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan 2")
}

// Joined joins the parts that are not blank.
func Joined(separator string, parts ...string) string {
	blank := func(part string) bool { return strings.TrimSpace(part) == "" }
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), blank), separator)
}
