// Package mergeplan decides which parts to merge next.
package mergeplan

import (
	"cmp"
	"slices"
)

// Part is what the policy knows of a part that no merge is using.
type Part struct {
	// Index is the caller's number for the part.
	Index      int
	Rows, Live int
	// Load is the share of the memory budget that rewriting the live rows takes.
	Load float64
	// Pinned parts are rewritten, but never joined.
	Pinned bool
	// Stale parts were written under a model that has since been replaced.
	Stale bool
}

// Full reports whether the part is too large to be joined with its like.
func (p Part) Full() bool { return p.Load > 0.5 }

// Policy trades rewriting against the parts and deleted rows that searches pay for.
type Policy struct {
	// fewest is the fewest parts worth joining.
	fewest int
	// gain is how many rows must join a part, for each of its own, before it is rewritten.
	gain float64
	// waste is the share of deleted rows at which a part is rewritten.
	waste float64
}

var (
	// Busy serves while commits keep coming: a row is rewritten only when its part triples.
	Busy = Policy{fewest: 6, gain: 2, waste: 0.25}
	// Idle serves once they pause: it leaves all but a sixteenth of the rows in one part.
	Idle = Policy{fewest: 2, gain: 1.0 / 16, waste: 1.0 / 16}
)

// Next returns the parts to merge into one, holding at most maxRows live rows, or none.
// It reorders parts.
func (p Policy) Next(parts []Part, maxRows int) []Part {
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(b.Live, a.Live) })
	for i, first := range parts {
		if first.Live > maxRows {
			continue
		}
		due := first.Stale || float64(first.Rows-first.Live) > p.waste*float64(first.Rows)
		group, live, load := []Part{first}, first.Live, first.Load
		for _, part := range parts[i+1:] {
			if !first.Pinned && !part.Pinned && !part.Full() && load+part.Load <= 1 && live+part.Live <= maxRows {
				group, live, load = append(group, part), live+part.Live, load+part.Load
			}
		}
		worthwhile := len(group) >= p.fewest && float64(live-first.Live) >= p.gain*float64(first.Live)
		// Parts near the budget can never gain enough by the rule above, and would pile up.
		fills := len(group) > 1 && !first.Full() && load > 0.5
		if due || worthwhile || fills {
			return group
		}
	}
	return nil
}

// Pack cuts parts into as few groups as fit the memory budget, keeping their order.
func Pack(parts []Part) (groups [][]Part) {
	load := 0.0
	for _, part := range parts {
		if load += part.Load; groups == nil || load > 1 {
			groups, load = append(groups, nil), part.Load
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], part)
	}
	return groups
}
