package kernels

import (
	"github.com/winnow/winnow/asm"
	"github.com/winnow/winnow/internal/view"
)

// The Touch methods start loading what a kernel is about to read. The x86 kernels fetch ahead as they
// go, so only their first lines are prefetched: Zen 3 would drop most of a longer burst. Elsewhere a
// byte of every line is loaded, in a loop so short that dozens of misses overlap.

// TouchOffsets loads what LocateBlocks will read.
func (p Postings) TouchOffsets(t *Tally, terms []Term, items []Item) { p.touch(t, terms, items, 2) }

// TouchNibbles loads what AddNibbles will read.
func (p Postings) TouchNibbles(t *Tally, terms []Term, items []Item) {
	p.touch(t, terms, items, granuleRows/2)
}

func (p Postings) touch(t *Tally, terms []Term, items []Item, stride uint32) {
	if len(terms) == 0 || len(items) == 0 {
		return
	}
	if x86() {
		asm.PrefetchItemsAVX2(p.Data[p.Granules:], terms[:min(len(terms), termPiece)], items[:min(len(items), itemsAhead(terms))], int(stride))
		return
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
	if len(blocks) > 0 && x86() {
		asm.PrefetchBlocksAVX2(p.Data, view.Bytes(blocks[:min(len(blocks), linesAhead)]))
		return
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
