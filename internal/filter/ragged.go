package filter

import (
	"math/bits"

	"github.com/winnow/winnow/internal/rows"
)

// ragged holds any number of codes for each row that has the attribute, and next to nothing for
// the others. It is the layout of staged rows, of lists, and of attributes that few rows have.
type ragged struct {
	present []uint64 // a bit for each row that has the attribute
	listed  []uint64 // a bit for each row whose value is a list
	ranks   []uint32 // how many rows before each granule have the attribute
	starts  []uint32 // where each such row's codes start, and where the last one's end
	codes   []uint32
}

func hasBit(masks []uint64, row uint32) bool {
	granule := int(row / rows.Granule)
	return granule < len(masks) && masks[granule]>>(row%rows.Granule)&1 != 0
}

func setBit(masks []uint64, row uint32) { masks[row/rows.Granule] |= 1 << (row % rows.Granule) }

// extend makes room for n rows.
func (r *ragged) extend(n int) {
	if r.starts == nil {
		r.starts = []uint32{0}
	}
	for len(r.present) < rows.Granules(n) {
		r.present, r.listed = append(r.present, 0), append(r.listed, 0)
		r.ranks = append(r.ranks, uint32(len(r.starts)-1))
	}
}

// endRow gives row the codes appended since the last call. Rows must rise.
func (r *ragged) endRow(row uint32, list bool) {
	r.extend(int(row) + 1)
	setBit(r.present, row)
	if list {
		setBit(r.listed, row)
	}
	r.starts = append(r.starts, uint32(len(r.codes)))
}

// codesOf returns the codes of a row that has the attribute.
func (r *ragged) codesOf(row uint32) []uint32 {
	granule := row / rows.Granule
	rank := r.ranks[granule] + uint32(bits.OnesCount64(r.present[granule]&(1<<(row%rows.Granule)-1)))
	return r.codes[r.starts[rank]:r.starts[rank+1]]
}

// each visits every row and code, in order of row.
func (r *ragged) each(visit func(row, code uint32)) {
	rank := 0
	for granule, mask := range r.present {
		for ; mask != 0; mask &= mask - 1 {
			for _, code := range r.codes[r.starts[rank]:r.starts[rank+1]] {
				visit(uint32(granule*rows.Granule+bits.TrailingZeros64(mask)), code)
			}
			rank++
		}
	}
}
