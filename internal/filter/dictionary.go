package filter

import "github.com/winnow/winnow/internal/view"

// dictionary is a column's distinct values in order. A value's code is its place.
type dictionary struct {
	heads []uint64
	// tailStarts has one entry more than heads, or none if every tail is empty.
	tailStarts []uint64
	tails      []byte
}

// cut is a place between keys: just before its key, just after it, or after them all.
type cut struct {
	key
	after bool
	end   bool
}

// span is the keys between two cuts.
type span struct{ from, to cut }

// run is the codes in [from, to).
type run struct{ from, to uint32 }

func (d *dictionary) tail(code int) string {
	if len(d.tailStarts) == 0 {
		return ""
	}
	return view.String(d.tails[d.tailStarts[code]:d.tailStarts[code+1]])
}

func (d *dictionary) key(code uint32) key { return key{d.heads[code], d.tail(int(code))} }

func (d *dictionary) tailPrecedes(code int, c *cut) bool {
	tail := d.tail(code)
	return tail < c.tail || c.after && tail == c.tail
}

// seek returns the first code past c, given that it is no less than low.
func (d *dictionary) seek(low int, c *cut) int {
	high := len(d.heads)
	if c.end {
		return high
	}
	// An equality's second cut lies a step or two past its first, so try those before halving.
	for step := 0; low < high; step++ {
		code := low
		if step >= 2 {
			code = int(uint(low+high) / 2)
		}
		if head := d.heads[code]; head < c.head || head == c.head && d.tailPrecedes(code, c) {
			low = code + 1
		} else {
			high = code
		}
	}
	return low
}

// appendRuns appends the codes within spans, which are in order, joining runs that touch.
func (d *dictionary) appendRuns(runs []run, spans []span) []run {
	first, to := len(runs), 0
	for i := range spans {
		from := d.seek(to, &spans[i].from)
		to = d.seek(from, &spans[i].to)
		switch last := len(runs) - 1; {
		case from == to:
		case last >= first && runs[last].to == uint32(from):
			runs[last].to = uint32(to)
		default:
			runs = append(runs, run{uint32(from), uint32(to)})
		}
	}
	return runs
}
