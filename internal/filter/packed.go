package filter

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/view"
)

// packed holds one code a row, laid out so that additions on whole words compare many rows at
// once (BitWeaving/H, Li and Patel 2013).
//
// A code takes a lane of width bits, the top one spare, and a granule takes width words. Row r
// lies in word r%width, in the lane that starts at bit r-r%width. So shifting each word's spare
// bits down by the number of words after it leaves every row's verdict at bit r.
type packed struct {
	width uint32
	words []uint64
}

// laneWidth returns the narrowest lane for codes below n. Lanes start at a byte, so that a set of
// codes can be a table.
func laneWidth(n int) uint32 {
	width := uint32(8)
	for bits.Len(uint(max(n, 1)-1)) >= int(width) {
		width *= 2
	}
	return width
}

func pack(r *ragged, width uint32) packed {
	p := packed{width, make([]uint64, len(r.present)*int(width))}
	r.each(func(row, code uint32) {
		word, shift := p.place(row)
		p.words[word] |= uint64(code) << shift
	})
	return p
}

func (p *packed) place(row uint32) (word int, shift uint32) {
	return int(row/rows.Granule)*int(p.width) + int(row&(p.width-1)), row % rows.Granule &^ (p.width - 1)
}

// code returns the row's code, or zero if it lacks the attribute.
func (p *packed) code(row uint32) uint32 {
	word, shift := p.place(row)
	return uint32(p.words[word]>>(shift%64)) & (1<<((p.width-1)%32) - 1)
}

// lanes is a run, repeated in every lane. Adding from or to carries into a lane's spare bit
// exactly when its code has reached that end.
type lanes struct{ spare, from, to uint64 }

func (p *packed) lanes(r run) lanes {
	ones := math.MaxUint64 / (uint64(1)<<p.width - 1)
	spare := ones << (p.width - 1)
	return lanes{spare, spare - ones*uint64(r.from), spare - ones*uint64(r.to)}
}

// within returns the rows of a granule whose codes lie in the run.
func (p *packed) within(granule int, run *lanes) (mask uint64) {
	spare, from, to := run.spare, run.from, run.to
	words := p.words[granule*int(p.width):][:p.width]
	for i := 0; i+8 <= len(words); i += 8 {
		w := (*[8]uint64)(words[i:])
		test := func(word uint64) uint64 { return ((word + from) ^ (word + to)) & spare }
		mask = mask>>8 | test(w[0])>>7 | test(w[1])>>6 | test(w[2])>>5 | test(w[3])>>4 |
			test(w[4])>>3 | test(w[5])>>2 | test(w[6])>>1 | test(w[7])
	}
	return mask
}

// among returns the rows of a granule of byte lanes whose codes have a 1 in table.
func (p *packed) among(granule int, table *[256]byte) (mask uint64) {
	codes := (*[rows.Granule]byte)(view.Bytes(p.words[granule*8:][:8]))
	for i := 0; i <= len(codes)-8; i += 8 {
		c := (*[8]byte)(codes[i:])
		mask = mask>>1 | uint64(table[c[0]])<<7 | uint64(table[c[1]])<<15 | uint64(table[c[2]])<<23 | uint64(table[c[3]])<<31 |
			uint64(table[c[4]])<<39 | uint64(table[c[5]])<<47 | uint64(table[c[6]])<<55 | uint64(table[c[7]])<<63
	}
	return mask
}
