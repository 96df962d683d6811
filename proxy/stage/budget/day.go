package budget

import (
	"time"

	"spine/store/quota"
)

// day names the local day of the minute between two Unix times.
type day struct {
	name     string
	from, to int64
}

// day is quota.Day without its cost. It follows the clock in both directions.
func (s *Stage) day(t time.Time) string {
	if d, now := s.today.Load(), t.Unix(); d != nil && d.from <= now && now < d.to {
		return d.name
	}
	// Every time zone changes its date on a whole minute, whatever else it does.
	from := t.Truncate(time.Minute).Unix()
	d := &day{quota.Day(t), from, from + 60}
	s.today.Store(d)
	return d.name
}
