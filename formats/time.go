package formats

import (
	"strings"
	"time"
)

// timeLayouts are the ways of writing a time, by the type that reads them. A time without a zone is in UTC.
var timeLayouts = map[attributeType][]string{
	asTime: append([]string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700",
		"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 UTC",
	}, withClocks(time.DateOnly, "2006/1/2", "2 Jan 2006", "2-Jan-2006", "Jan 2, 2006", "2 January 2006", "January 2, 2006")...),
	asDayFirst:   withClocks("2/1/2006", "2.1.2006", "2-1-2006"),
	asMonthFirst: withClocks("1/2/2006", "1-2-2006"),
}

// exampleTime shows a layout in a message.
var exampleTime = time.Date(2024, time.March, 31, 16, 20, 0, 0, time.UTC)

func withClocks(dates ...string) (layouts []string) {
	for _, date := range dates {
		for _, clock := range []string{"", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM"} {
			layouts = append(layouts, date+clock)
		}
	}
	return layouts
}

// timeParser starts with the layout that served last, since a column keeps to one and a miss is slow.
type timeParser struct {
	last [asMonthFirst + 1]uint8 // by type
}

func (p *timeParser) parse(text string, as attributeType) (time.Time, bool) {
	const shortest, longest = len("1/1/2006"), len("September 30, 2006 10:04:05.999999999 PM")
	if len(text) < shortest || len(text) > longest || !strings.ContainsAny(text, "0123456789") {
		return time.Time{}, false
	}
	layouts := timeLayouts[as]
	for range layouts {
		if t, err := time.Parse(layouts[p.last[as]], text); err == nil {
			return t, true
		}
		p.last[as] = (p.last[as] + 1) % uint8(len(layouts))
	}
	return time.Time{}, false
}
