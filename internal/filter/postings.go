package filter

import (
	"slices"

	"github.com/winnow/winnow/internal/rows"
)

const (
	// rowsPerMask is how many rows a (granule, mask) entry must stand for, on average, before such
	// entries replace row numbers. They are three times the size, and cost about the same to apply.
	rowsPerMask = 2
	// entriesPerShelf spaces the shelves, in entries per granule of the part. At 2 they take as much
	// room as row numbers do, and each end of a range lies at most one entry a granule from one.
	entriesPerShelf = 2
)

// postings lists the rows of each code, in order of code, so that a run of codes is one stretch.
type postings struct {
	// counts is the running total of rows before each code, and then of all.
	counts []uint32
	// starts is the same total of entries. An entry is a row, or with masks a granule.
	starts  []uint32
	entries []uint32
	masks   []uint64
	// A shelf is the mask of all rows whose code is below its own. A wide run is the difference of
	// two shelves, corrected by the few entries between each and the run's end. That needs every
	// row to have one code, so lists have no shelves.
	shelfCodes []uint32
	shelves    []uint64
}

func invert(r *ragged, codes int, shelved bool) postings {
	p := postings{counts: make([]uint32, codes+1), starts: make([]uint32, codes+1)}
	after := make([]uint32, codes) // one more than the last row seen with each code
	r.each(func(row, code uint32) {
		if after[code] == 0 || (after[code]-1)/rows.Granule != row/rows.Granule {
			p.starts[code+1]++
		}
		if after[code] != row+1 {
			p.counts[code+1]++
		}
		after[code] = row + 1
	})
	for code := range codes {
		p.counts[code+1] += p.counts[code]
		p.starts[code+1] += p.starts[code]
	}
	unit := uint32(1)
	if p.starts[codes] <= p.counts[codes]/rowsPerMask {
		unit, p.masks = rows.Granule, make([]uint64, p.starts[codes])
	} else {
		p.starts = p.counts
	}
	p.entries = make([]uint32, p.starts[codes])
	next := slices.Clone(p.starts)
	r.each(func(row, code uint32) {
		if next[code] == p.starts[code] || p.entries[next[code]-1] != row/unit {
			p.entries[next[code]] = row / unit
			next[code]++
		}
		if len(p.masks) > 0 {
			p.masks[next[code]-1] |= 1 << (row % rows.Granule)
		}
	})
	if shelved {
		p.shelve(len(r.present))
	}
	return p
}

func (p *postings) shelve(granules int) {
	below, last, end := make([]uint64, granules), uint32(0), uint32(len(p.starts)-1)
	for code := uint32(1); code <= end; code++ {
		if pending := p.size(run{last, code}); pending >= entriesPerShelf*granules || code == end && pending >= granules {
			p.add(below, run{last, code})
			p.shelfCodes, p.shelves, last = append(p.shelfCodes, code), append(p.shelves, below...), code
		}
	}
}

// count is the number of rows in a run, those of a list once for each of its codes.
func (p *postings) count(r run) int { return int(p.counts[r.to] - p.counts[r.from]) }

// size is the number of entries in a run.
func (p *postings) size(r run) int { return int(p.starts[r.to] - p.starts[r.from]) }

// add sets the rows of a run in out.
func (p *postings) add(out []uint64, r run) {
	from, to := p.starts[r.from], p.starts[r.to]
	entries := p.entries[from:to]
	if len(p.masks) == 0 {
		for _, row := range entries {
			setBit(out, row)
		}
		return
	}
	for i, mask := range p.masks[from:to][:len(entries)] {
		out[entries[i]] |= mask
	}
}

// flip inverts the rows of a run in out.
func (p *postings) flip(out []uint64, r run) {
	from, to := p.starts[r.from], p.starts[r.to]
	entries := p.entries[from:to]
	if len(p.masks) == 0 {
		for _, row := range entries {
			out[row/rows.Granule] ^= 1 << (row % rows.Granule)
		}
		return
	}
	for i, mask := range p.masks[from:to][:len(entries)] {
		out[entries[i]] ^= mask
	}
}

// nearestShelf returns the shelf fewest entries away from code, or nil for the empty one below
// every code, and the run that lies between the two.
func (p *postings) nearestShelf(code uint32, granules int) (shelf []uint64, gap run) {
	above, _ := slices.BinarySearch(p.shelfCodes, code)
	nearest, gap := above-1, run{0, code}
	if nearest >= 0 {
		gap.from = p.shelfCodes[nearest]
	}
	if above < len(p.shelfCodes) {
		if up := (run{code, p.shelfCodes[above]}); p.size(up) < p.size(gap) {
			nearest, gap = above, up
		}
	}
	if nearest < 0 {
		return nil, gap
	}
	return p.shelves[nearest*granules:][:granules], gap
}

// bytes is the room that a run's entries take.
func (p *postings) bytes(r run) int64 {
	if len(p.masks) == 0 {
		return int64(p.size(r)) * codeBytes
	}
	return int64(p.size(r)) * (codeBytes + wordBytes)
}
