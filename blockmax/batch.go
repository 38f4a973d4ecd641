package blockmax

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

var (
	// batchGranules is how many granules are opened together. More overlaps more cache misses; fewer
	// keeps the sums in the first-level cache and the threshold fresh.
	batchGranules = 128
	// stepBlocks is about how many blocks are added between two prunings of a batch.
	stepBlocks = 384
)

// batch is the granules being opened. Each step goes through all their parts in rounds, so that the
// cache misses of many small parts overlap as those of one large part do.
type batch struct {
	tally  *kernels.Tally
	items  []kernels.Item
	groups []group
	tasks  []task
	blocks []kernels.Block
}

// group is the items of one part that are still in the running.
type group struct {
	part       int
	first, end int
}

// task is one leg of one group.
type task struct {
	leg, group   int
	common, full span // the terms of this step
	blocks       span
}

type span struct{ first, end int }

// begin starts an empty batch.
func (s *Searcher) begin() {
	if s.tally == nil {
		s.tally = new(kernels.Tally)
	}
	s.items, s.groups = s.items[:0], s.groups[:0]
}

// add puts a part's granule in the batch, with its bound and its eligible rows.
func (s *Searcher) add(p *part, granule uint32, bound uint16, eligible uint64) {
	slot := len(s.items)
	if len(s.groups) == 0 || s.groups[len(s.groups)-1].part != p.index {
		s.groups = append(s.groups, group{p.index, slot, slot})
	}
	s.groups[len(s.groups)-1].end++
	s.items = append(s.items, granule<<8|uint32(slot))
	s.tally.Rest[uint8(slot)], s.tally.Rows[uint8(slot)] = bound, eligible
}

// open scores granules, given by their numbers among all parts, in ascending order.
func (s *Searcher) open(picked []uint32, prune bool) {
	for len(picked) > 0 {
		s.begin()
		for ; len(picked) > 0 && len(s.items) < batchGranules; picked = picked[1:] {
			at := picked[0]
			region, bound := at/kernels.RegionGranules, s.bounds[at]
			if s.bounds[at] = 0; int(bound) < s.need && prune {
				continue
			}
			p := &s.parts[s.owners[region]]
			granule, eligible := at-uint32(p.first), uint64(math.MaxUint64)
			if p.masks != nil {
				if eligible = p.masks[granule]; eligible == 0 {
					continue
				}
			}
			s.add(p, granule, bound, eligible)
			if !s.entered[region] {
				s.enter(p, region)
			}
		}
		if len(s.items) == 0 || s.spent() {
			return
		}
		s.meter.Granules += len(s.items)
		s.accumulate(prune)
		if !prune {
			clear(s.tally.Rest[:len(s.items)])
		}
		s.collect()
		if len(s.pool) >= s.top.K() {
			s.drain()
		}
	}
}

func (s *Searcher) enter(p *part, region uint32) {
	s.entered[region] = true
	s.meter.Regions++
	if !p.entered {
		p.entered = true
		s.meter.Parts++
	}
}

// accumulate adds every element to the batch's sums, strongest first. With prune, it drops a granule
// once no row's sum, plus the maxima still to come, reaches the threshold.
func (s *Searcher) accumulate(prune bool) {
	clear(s.tally.Sums[:len(s.items)*rows.Granule])
	s.tasks = s.tasks[:0]
	for i, g := range s.groups {
		for leg := range s.legs {
			if segment := s.segment(g.part, leg); segment.part != nil {
				s.tasks = append(s.tasks, task{leg: leg, group: i, full: span{segment.common, segment.common}})
			}
		}
	}
	for done, live := 0, len(s.items); live > 0; {
		first := done == 0
		done += max(stepBlocks/live, 1)
		s.step(done, first)
		if done >= len(s.ranked) {
			return
		}
		if prune {
			live = s.prune()
		}
	}
}

// step adds the elements ranked below end that have not been added, and in the first step all Rare ones.
func (s *Searcher) step(end int, first bool) {
	for i := range s.tasks {
		t := &s.tasks[i]
		g, items := s.work(t)
		t.common, t.full = following(t.common, g.ranks[:g.common], end), following(t.full, g.ranks, end)
		g.postings.PrefetchOffsets(g.terms[t.common.first:t.common.end], items)
		g.postings.PrefetchNibbles(g.terms[t.full.first:t.full.end], items)
	}
	s.blocks = s.blocks[:0]
	for i := range s.tasks {
		t := &s.tasks[i]
		g, items := s.work(t)
		t.blocks.first = len(s.blocks)
		if first {
			s.unchain(t, items)
			g.postings.PrefetchBlocks(s.blocks[t.blocks.first:])
		}
		terms, known := g.terms[t.common.first:t.common.end], len(s.blocks)
		s.blocks = sized(s.blocks, known+len(terms)*len(items))
		t.blocks.end = known + g.postings.LocateBlocks(s.tally, terms, items, s.blocks[known:])
		s.blocks = s.blocks[:t.blocks.end]
	}
	for i := range s.tasks {
		t := &s.tasks[i]
		g, items := s.work(t)
		blocks := s.blocks[t.blocks.first:t.blocks.end]
		g.postings.AddNibbles(s.tally, g.terms[t.full.first:t.full.end], items)
		g.postings.AddBlocks(s.tally, blocks)
		s.count(t, len(items), blocks)
	}
}

func (s *Searcher) work(t *task) (*segment, []kernels.Item) {
	g := &s.groups[t.group]
	return s.segment(g.part, t.leg), s.items[g.first:g.end]
}

// following returns the terms after last whose ranks are below end.
func following(last span, ranks []uint16, end int) span {
	next := span{last.end, last.end}
	for next.end < len(ranks) && int(ranks[next.end]) < end {
		next.end++
	}
	return next
}

// unchain appends the items' blocks of Rare lists.
func (s *Searcher) unchain(t *task, items []kernels.Item) {
	heads := s.heads[t.leg*len(s.bounds)+s.parts[s.groups[t.group].part].first:]
	blocks, links, floor := s.blocks, s.links, s.floor
	for _, item := range items {
		slot := uint8(item)
		for at := heads[item>>8] - floor; at < uint32(len(links)); at = links[at].next - floor {
			l := &links[at]
			blocks = append(blocks, kernels.Block{At: l.block >> 8, Count: uint8(l.block), Row: uint16(slot) * rows.Granule, Weight: l.weight})
			s.tally.Rest[slot] -= l.bound
		}
	}
	s.blocks = blocks
}

func (s *Searcher) count(t *task, items int, blocks []kernels.Block) {
	postings, nibbles := 0, (t.full.end-t.full.first)*items
	for i := range blocks {
		postings += int(blocks[i].Count)
	}
	s.meter.Bytes += int64(2*postings + 4*(t.common.end-t.common.first)*items + rows.Granule/2*nibbles)
	l := &s.legs[t.leg]
	counter := &s.meter.Blocks[l.counter]
	counter.Decoded += len(blocks) + nibbles
	counter.Skipped = max(l.blocks-counter.Decoded, 0)
}

// prune drops the rows and granules that cannot win, and returns how many granules are left.
func (s *Searcher) prune() (live int) {
	need := uint16(min(s.need, math.MaxUint16))
	for i := range s.groups {
		g := &s.groups[i]
		g.end = g.first + s.tally.Prune(s.items[g.first:g.end], need)
		live += g.end - g.first
	}
	return live
}

// collect moves the batch's rows that may win to the pool.
func (s *Searcher) collect() {
	s.prune()
	for _, g := range s.groups {
		first := s.parts[g.part].first
		for _, item := range s.items[g.first:g.end] {
			slot, place := int(uint8(item)), uint64(first+int(item>>8))*rows.Granule
			sums := (*[rows.Granule]uint16)(s.tally.Sums[slot*rows.Granule:])
			for mask := s.tally.Rows[slot]; mask != 0; mask &= mask - 1 {
				row := bits.TrailingZeros64(mask) % rows.Granule
				s.pool = append(s.pool, uint64(sums[row])<<boundShift|(place+uint64(row)))
			}
		}
	}
}
