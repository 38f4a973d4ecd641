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
	owners   []int32  // the part of each region
	bounds   []uint16 // of each granule; only from the Rare lists until its region is expanded
	bounded  bool     // whether bounds is complete, for every row and element
	summits  []uint16 // of each region that is not expanded, from region maxima; else zero
	peaks    []uint16 // the largest bound of each region that is expanded; else zero
	counting []uint32 // 0, 1, 2, ...
	regions  []uint32 // scratch
	picked   []uint32 // scratch
	spare    []uint16 // scratch
	shifted  []kernels.Term
	entered  []uint8 // one for each region of which a granule has been opened
	cursors  []cursor

	// The blocks of Rare lists are chained by granule. A link is a place in links plus floor, so
	// raising floor empties every chain at once.
	heads []uint32 // the first link of each granule, leg by leg
	links []link
	floor uint32
}

// link is a block of a Rare list, as a kernels.Block with no slot. The bits that the offset leaves
// free hold the block's bound, and those that the count and weight do, the next link.
type link struct {
	at    uint64 // the offset, shifted left by 16, and the bound
	shape uint64 // the next link, shifted left by 32; the weight, by 16; and the count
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
	s.spare = zeroed(s.spare, n)
	return s.spare
}

// RowBounds writes to out an upper bound on Score for each of the 64 rows of each granule given, zero
// exactly where the row matches nothing. Granules may come in any order, and repeat.
func (s *Searcher) RowBounds(part int, granules []uint32, out []uint16) {
	s.boundAll()
	p := &s.parts[part]
	if clear(out[:len(granules)*rows.Granule]); p.bound == 0 {
		return
	}
	for chunk := range slices.Chunk(granules, batchGranules) {
		s.begin()
		for slot, granule := range chunk {
			s.items = append(s.items, granule<<8|uint32(slot))
		}
		s.groups = append(s.groups, group{part, 0, len(chunk)})
		s.accumulate(false)
		out = out[copy(out, s.tally.Sums[:len(chunk)*rows.Granule]):]
	}
}

func (s *Searcher) boundAll() {
	if !s.bounded {
		s.active = len(s.ranked)
		s.boundRare()
		for i := range s.parts {
			p := &s.parts[i]
			s.boundRegions(p, s.upTo((p.end-p.first)/kernels.RegionGranules))
		}
		s.bounded = true
	}
}

// upTo returns the numbers below n.
func (g *granules) upTo(n int) []uint32 {
	for len(g.counting) < n {
		g.counting = append(g.counting, uint32(len(g.counting)))
	}
	return g.counting[:n]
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
	for i := range min(partsAhead, len(s.parts)) {
		s.fetchRarities(i)
	}
	for i := range s.parts {
		if i+partsAhead < len(s.parts) {
			s.fetchRarities(i + partsAhead)
		}
		p, lists := &s.parts[i], s.listsOf(i)
		for _, key := range s.ranked[:s.active] {
			if e := int(uint16(key)); lists[e].Form == impact.Rare && !p.excluded {
				leg := s.elements[e].leg
				g := s.segment(i, leg)
				s.chain(g, &lists[e], s.weight(g, e, &lists[e]), s.bounds[p.first:p.end], s.heads[leg*total+p.first:])
			}
		}
	}
}

// partsAhead is how many parts before its turn the start of a part's lists is fetched, and startBytes how much.
const partsAhead, startBytes = 2, 512

func (s *Searcher) fetchRarities(part int) {
	lists := s.listsOf(part)
	for _, key := range s.ranked[:s.active] {
		if list := &lists[uint16(key)]; list.Form == impact.Rare {
			data := s.segment(part, s.elements[uint16(key)].leg).postings.Data
			kernels.PrefetchBytes(data[list.At:][:min(4*int(list.Blocks), startBytes)])
		}
	}
}

// fetchMaxima starts loading the first granule maxima of a part whose regions are expanded together.
func (s *Searcher) fetchMaxima(p *part) {
	for leg := 0; leg < len(s.legs) && !s.summed(p); leg++ {
		g := s.segment(p.index, leg)
		for _, term := range s.activeTerms(g) {
			kernels.PrefetchBytes(g.postings.Data[term>>16:][:min(g.postings.Granules, startBytes)])
		}
	}
}

func (s *Searcher) chain(g *segment, list *impact.List, weight uint16, bounds []uint16, heads []uint32) {
	rarities, at := g.part.Rarities(list)
	first := len(s.links)
	s.links = sized(s.links, first+len(rarities))
	linkBlocks(s.links[first:], rarities, bounds, heads, at<<16, uint32(weight)<<16, s.floor+uint32(first))
	s.meter.Bytes += int64(4 * len(rarities))
}

// linkBlocks is a function of its own so that its loop has the registers to itself.
//
//go:noinline
func linkBlocks(links []link, rarities []impact.Rarity, bounds []uint16, heads []uint32, at uint64, weight, number uint32) {
	links, heads = links[:len(rarities)], heads[:len(bounds)]
	for i := range rarities {
		granule, postings, maximum := rarities[i].Unpack()
		bound := kernels.Contribution(maximum, uint16(weight>>16))
		bounds[granule] += bound
		links[i] = link{at | uint64(bound), uint64(heads[granule])<<32 | uint64(weight|postings)}
		heads[granule] = number + uint32(i)
		at += uint64(postings) << 17
	}
}

// boundRegions adds the maxima of the other lists to the bounds of some of a part's regions.
func (s *Searcher) boundRegions(p *part, regions []uint32) {
	for leg := range s.legs {
		g := s.segment(p.index, leg)
		terms := s.activeTerms(g)
		kernels.AddMaxima(s.bounds[p.first:p.end], g.postings.Data, terms, regions)
		s.meter.Bytes += int64(len(terms) * len(regions) * kernels.RegionGranules)
	}
}

// activeTerms returns a segment's terms less those that the search leaves out.
func (s *Searcher) activeTerms(g *segment) []kernels.Term {
	if s.active == len(s.ranked) {
		return g.terms
	}
	s.shifted = s.shifted[:0]
	for i, term := range g.terms {
		if int(g.ranks[i]) < s.active {
			s.shifted = append(s.shifted, term)
		}
	}
	return s.shifted
}
