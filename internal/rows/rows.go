// Package rows holds the terms in which every index package speaks of rows.
package rows

import "math/bits"

// Granule is the number of rows in one mask word, and the unit of skipping.
const Granule = 64

// Granules returns how many granules hold n rows.
func Granules(n int) int { return (n + Granule - 1) / Granule }

// Ref names a row by the position of its part in a list that the caller holds: a snapshot's
// parts in a search, or the sources of a part that is being written.
type Ref struct{ Part, Row uint32 }

// Eligible is the rows of one part that a query may return: live, and passing its filter.
// A nil Eligible admits every row. Bits past the part's last row are never set.
type Eligible interface {
	// AtMost bounds the number of eligible rows from attribute summaries alone. Zero excludes the part.
	AtMost() int
	// Fill writes the masks of len(out) granules from first on, evaluating only those.
	Fill(first int, out []uint64)
	// Has reports whether one row is eligible.
	Has(row uint32) bool
	// All returns every granule's mask and the exact count. It evaluates the filter at most
	// once a query, and Fill and Has read its result from then on. The masks are read-only.
	All() (masks []uint64, count int)
	// AllCost estimates the nanoseconds that All would take now: zero once the masks are at hand.
	AllCost() int
}

// Mask is an Eligible whose masks are all known, such as a part's live rows.
type Mask struct {
	Words []uint64
	Count int
}

// AtMost implements Eligible.
func (m *Mask) AtMost() int { return m.Count }

// Fill implements Eligible.
func (m *Mask) Fill(first int, out []uint64) { copy(out, m.Words[first:]) }

// Has implements Eligible.
func (m *Mask) Has(row uint32) bool { return m.Words[row/Granule]>>(row%Granule)&1 != 0 }

// All implements Eligible.
func (m *Mask) All() ([]uint64, int) { return m.Words, m.Count }

// AllCost implements Eligible.
func (m *Mask) AllCost() int { return 0 }

// Append appends the rows set in a granule's mask to list.
func Append(list []uint32, granule int, mask uint64) []uint32 {
	for ; mask != 0; mask &= mask - 1 {
		list = append(list, uint32(granule*Granule+bits.TrailingZeros64(mask)))
	}
	return list
}
