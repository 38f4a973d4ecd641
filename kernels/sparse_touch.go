package kernels

import "github.com/winnow/winnow/asm"

// The Touch methods load a byte of each line that a kernel is about to read, in a loop so short that
// dozens of misses overlap. Prefetch instructions do worse in such a burst: Zen 3 drops most of them.
// The x86 kernels fetch ahead as they go, so for those only the first lines are touched.

// TouchOffsets loads what LocateBlocks will read.
func (p Postings) TouchOffsets(t *Tally, terms []Term, items []Item) { p.touch(t, terms, items, 2) }

// TouchNibbles loads what AddNibbles will read.
func (p Postings) TouchNibbles(t *Tally, terms []Term, items []Item) {
	p.touch(t, terms, items, granuleRows/2)
}

func (p Postings) touch(t *Tally, terms []Term, items []Item, stride uint32) {
	if len(terms)*len(items) > linesAhead && x86() {
		items = items[:min(len(items), itemsAhead(terms))]
	}
	for _, term := range terms {
		list, sum := p.Data[term>>16+uint64(p.Granules):], byte(0)
		for _, item := range items {
			sum += list[item>>8*stride]
		}
		t.touched = sum
	}
}

// TouchBlocks loads what AddBlocks will read.
func (p Postings) TouchBlocks(t *Tally, blocks []Block) {
	if x86() {
		blocks = blocks[:min(len(blocks), linesAhead)]
	}
	sum := byte(0)
	for i := range blocks {
		sum += p.Data[blocks[i].At] + p.Data[blocks[i].At+31]
	}
	t.touched = sum
}

// PrefetchBytes starts loading b, or its first few kilobytes. In pure Go it does nothing.
func PrefetchBytes(b []byte) {
	if len(b) > 0 && x86() {
		asm.PrefetchBytesAVX2(b[:min(len(b), 4<<10)])
	}
}
