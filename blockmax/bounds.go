package blockmax

import (
	"math"
	"slices"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

// granules holds what a query knows of the granules and regions of all parts, numbered in one sequence.
type granules struct {
	owners  []int32  // the part of each region
	bounds  []uint16 // of each granule; zero once it is opened or ruled out
	bounded bool     // whether bounds is complete and untouched
	peaks   []uint16 // scratch: a bound for each region
	regions []uint32 // scratch
	picked  []uint32 // scratch
	entered []bool   // whether a granule of each region has been opened
	cursors []cursor

	// The blocks of Rare lists are chained by granule. A link is a place in links plus floor, so
	// raising floor empties every chain at once.
	heads []uint32 // the first link of each granule, leg by leg
	links []link
	floor uint32
}

// link is a block of a Rare list.
type link struct {
	block         uint64 // its offset, then its count of postings in the low 8 bits
	next          uint32
	weight, bound uint16
}

// Unit returns the score that one unit of Bounds and RowBounds stands for.
func (s *Searcher) Unit() float64 { return s.unit }

// Bounds returns an upper bound on Score for each of a part's n granules, zero exactly where no row
// matches. The result is read-only, and valid until the next Prepare or Search.
func (s *Searcher) Bounds(part, n int) []uint16 {
	s.boundAll()
	if p := &s.parts[part]; n <= p.end-p.first {
		return s.bounds[p.first:][:n]
	}
	s.peaks = zeroed(s.peaks, n)
	return s.peaks
}

// RowBounds writes to out an upper bound on Score for each of the 64 rows of each granule given, zero
// exactly where the row matches nothing.
func (s *Searcher) RowBounds(part int, granules []uint32, out []uint16) {
	s.boundAll()
	p := &s.parts[part]
	if clear(out[:len(granules)*rows.Granule]); p.bound == 0 {
		return
	}
	for chunk := range slices.Chunk(granules, batchGranules) {
		s.begin()
		for _, granule := range chunk {
			s.add(p, granule, 0, 0)
		}
		s.accumulate(false)
		out = out[copy(out, s.tally.Sums[:len(chunk)*rows.Granule]):]
	}
}

func (s *Searcher) boundAll() {
	if !s.bounded {
		s.boundRare()
		for i := range s.parts {
			s.boundPart(&s.parts[i])
		}
		s.bounded = true
	}
}

// boundRare starts the bounds from the Rare lists, and chains their blocks.
func (s *Searcher) boundRare() {
	total := len(s.owners) * kernels.RegionGranules
	s.bounds, s.heads = zeroed(s.bounds, total), sized(s.heads, total*len(s.legs))
	if s.floor += uint32(len(s.links)) + 1; s.floor > math.MaxInt32 {
		clear(s.heads[:cap(s.heads)])
		s.floor = 1
	}
	s.links = s.links[:0]
	for i := range s.parts {
		p, lists := &s.parts[i], s.listsOf(i)
		for j := range s.legs {
			g, l := s.segment(i, j), &s.legs[j]
			for e := l.first; e < l.end && l.Weight > 0 && !p.excluded; e++ {
				if lists[e].Form == impact.Rare {
					s.chain(g, &lists[e], s.weight(g, e, &lists[e]), s.bounds[p.first:p.end], s.heads[j*total+p.first:])
				}
			}
		}
	}
}

func (s *Searcher) chain(g *segment, list *impact.List, weight uint16, bounds []uint16, heads []uint32) {
	rarities, at := g.part.Rarities(list)
	first := len(s.links)
	s.links = sized(s.links, first+len(rarities))
	links, number, heads := s.links[first:][:len(rarities)], s.floor+uint32(first), heads[:len(bounds)]
	for i := range rarities {
		granule, postings, maximum := rarities[i].Unpack()
		bound := kernels.Contribution(maximum, weight)
		bounds[granule] += bound
		links[i] = link{at<<8 | uint64(postings), heads[granule], weight, bound}
		heads[granule] = number + uint32(i)
		at += 2 * uint64(postings)
	}
	s.meter.Bytes += int64(4 * len(rarities))
}

// boundPart adds the maxima of the other lists to the bounds of all the part's granules.
func (s *Searcher) boundPart(p *part) {
	s.regions = sized(s.regions, (p.end-p.first)/kernels.RegionGranules)
	for i := range s.regions {
		s.regions[i] = uint32(i)
	}
	s.boundRegions(p, s.regions)
}

func (s *Searcher) boundRegions(p *part, regions []uint32) {
	for leg := range s.legs {
		g := s.segment(p.index, leg)
		kernels.AddMaxima(s.bounds[p.first:p.end], g.postings.Data, g.terms, regions)
		s.meter.Bytes += int64(len(g.terms) * len(regions) * kernels.RegionGranules)
	}
}

// start readies the bounds and counters for a plan that opens granules.
func (s *Searcher) start(plan Plan) {
	s.entered = zeroed(s.entered, len(s.owners))
	if plan == Enumerate {
		return
	}
	s.picked = sized(s.picked, len(s.owners)*kernels.RegionGranules)
	s.meter.Summaries += len(s.parts)
	s.boundRare()
	if plan == BlockMax {
		for i := range s.parts {
			if p := &s.parts[i]; p.bound >= s.need && !p.excluded {
				s.boundPart(p)
				s.confine(p)
			}
		}
		s.ration()
	}
}

// ration rules out what the budgets of parts and regions do not cover.
func (s *Searcher) ration() {
	if s.options.MaxParts <= 0 && s.options.MaxRegions <= 0 {
		return
	}
	s.peaks = sized(s.peaks, len(s.owners))
	kernels.Peaks(s.peaks, s.bounds)
	for region, peak := range s.peaks {
		s.pool = append(s.pool, uint64(peak)<<32|uint64(^uint32(region)))
	}
	slices.Sort(s.pool)
	s.regions = zeroed(s.regions, len(s.parts)) // how many each part has kept
	parts, regions := 0, 0
	for _, key := range slices.Backward(s.pool) {
		region := int(^uint32(key))
		kept := &s.regions[s.owners[region]]
		if regions > 0 && regions == s.options.MaxRegions || *kept == 0 && parts > 0 && parts == s.options.MaxParts {
			s.dropped = max(s.dropped, int(key>>32))
			clear(s.bounds[region*kernels.RegionGranules:][:kernels.RegionGranules])
			continue
		}
		if *kept == 0 {
			parts++
		}
		*kept, regions = *kept+1, regions+1
	}
	s.pool = s.pool[:0]
}
