package blockmax

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

// The plans in this file go through a part in order of row. Blocks are granules in every list, so
// their cursors move a granule at a time, and the rows of one are scored together.

// orderedBatch is how many granules these plans open together. More leaves the threshold staler.
const orderedBatch = 32

// exhausted is the granule of a cursor past its last block.
const exhausted = math.MaxInt32

// cursor walks the blocks of one list.
type cursor struct {
	maxima   []byte // of a list that is not Rare
	rarities []impact.Rarity
	weight   uint16
	granule  int
	bound    int // of the block at granule
	peak     int // of the whole list
}

// seek moves to the first block at or after granule, unless the cursor is there already.
func (c *cursor) seek(granule int) {
	if c.granule >= granule {
		return
	}
	for ; len(c.rarities) > 0; c.rarities = c.rarities[1:] {
		if at, _, maximum := c.rarities[0].Unpack(); int(at) >= granule {
			c.granule, c.bound = int(at), int(kernels.Contribution(maximum, c.weight))
			return
		}
	}
	for ; granule < len(c.maxima); granule++ {
		if maximum := c.maxima[granule]; maximum != 0 {
			c.granule, c.bound = granule, int(kernels.Contribution(uint32(maximum), c.weight))
			return
		}
	}
	c.granule = exhausted
}

// cursorsOf returns a cursor at the start of each of the part's lists, weakest first.
func (s *Searcher) cursorsOf(p *part) []cursor {
	clear(s.cursors)
	s.cursors = s.cursors[:0]
	lists := s.listsOf(p.index)
	for j := range s.legs {
		g, l := s.segment(p.index, j), &s.legs[j]
		for e := l.first; e < l.end && l.Weight > 0; e++ {
			if lists[e].Form == impact.Absent {
				continue
			}
			c := cursor{weight: s.weight(g, e, &lists[e]), granule: -1}
			if c.peak = int(kernels.Contribution(impact.MaxImpact, c.weight)); lists[e].Form == impact.Rare {
				c.rarities, _ = g.part.Rarities(&lists[e])
			} else {
				c.maxima = g.postings.Data[lists[e].At:][:rows.Granules(p.rows)]
			}
			c.seek(0)
			s.cursors = append(s.cursors, c)
		}
	}
	slices.SortFunc(s.cursors, func(a, b cursor) int { return cmp.Compare(a.peak, b.peak) })
	return s.cursors
}

// propose queues a granule whose bound was summed from reads maxima, and opens the queue once it is
// long enough. It reports whether the search may go on.
func (s *Searcher) propose(p *part, queue *[]uint32, granule, bound, reads int) bool {
	s.meter.Bytes += int64(reads)
	if bound >= s.need {
		s.bounds[p.first+granule] = uint16(bound)
		if *queue = append(*queue, uint32(p.first+granule)); len(*queue) == orderedBatch {
			s.open(*queue, true)
			*queue = (*queue)[:0]
		}
	}
	return !s.spent()
}

// maxScore takes granules only from the essential lists: those without which no row reaches the
// threshold. It reads the others' maxima, strongest first, while the granule can still win.
func (s *Searcher) maxScore(p *part) {
	cursors, queue := s.cursorsOf(p), s.picked[:0]
	for optional, optionalPeaks, granule := 0, 0, -1; ; {
		for ; optional < len(cursors) && optionalPeaks+cursors[optional].peak < s.need; optional++ {
			optionalPeaks += cursors[optional].peak
		}
		next := exhausted
		for i := optional; i < len(cursors); i++ {
			cursors[i].seek(granule + 1)
			next = min(next, cursors[i].granule)
		}
		if granule = next; granule == exhausted {
			break
		}
		bound, rest, i := 0, optionalPeaks, len(cursors)-1
		for ; i >= 0 && (i >= optional || bound+rest >= s.need); i-- {
			c := &cursors[i]
			if i < optional {
				rest -= c.peak
			}
			if c.seek(granule); c.granule == granule {
				bound += c.bound
			}
		}
		if !s.propose(p, &queue, granule, bound, len(cursors)-1-i) {
			return
		}
	}
	s.open(queue, true)
	s.settle()
}

// wand keeps the cursors in order of granule. The pivot is the first at which the peaks so far reach
// the threshold, so no earlier granule can win; the pivot's block maxima then decide whether it can.
func (s *Searcher) wand(p *part) {
	cursors, queue := s.cursorsOf(p), s.picked[:0]
	slices.SortFunc(cursors, func(a, b cursor) int { return cmp.Compare(a.granule, b.granule) })
	for {
		pivot, peaks := 0, 0
		for ; pivot < len(cursors) && peaks+cursors[pivot].peak < s.need; pivot++ {
			peaks += cursors[pivot].peak
		}
		if pivot == len(cursors) || cursors[pivot].granule == exhausted {
			break
		}
		granule, bound, moved := cursors[pivot].granule, 0, 0
		for ; moved < len(cursors) && cursors[moved].granule <= granule; moved++ {
			c := &cursors[moved]
			if c.seek(granule); c.granule == granule {
				bound += c.bound
				c.seek(granule + 1)
			}
		}
		for i := moved - 1; i >= 0; i-- {
			for j := i; j+1 < len(cursors) && cursors[j].granule > cursors[j+1].granule; j++ {
				cursors[j], cursors[j+1] = cursors[j+1], cursors[j]
			}
		}
		if !s.propose(p, &queue, granule, bound, moved) {
			return
		}
	}
	s.open(queue, true)
	s.settle()
}

// scan adds up every posting of every list, and prunes only rows.
func (s *Searcher) scan(p *part) {
	picked := s.picked[:rows.Granules(p.rows)]
	for i := range picked {
		picked[i] = uint32(p.first + i)
	}
	s.open(picked, false)
	s.settle()
}
