package impact

import (
	"math/bits"
	"slices"
)

// MaxQueryElements is the most distinct elements in a query. Each costs the 16-bit bounds a few
// units of rounding.
const MaxQueryElements = 8192

// Scorer computes the exact scores of one leg of a query, from stored rows. It is reusable, and
// not safe for concurrent use.
type Scorer struct {
	weights []float64
	average float64
	part    *Part
	// A position is one more than an element's place in the query.
	positions *[narrowCodes]uint16 // of each narrow code of part, or zero
	narrow    []uint16             // the codes that positions holds
	wide      []uint64             // each wide code, then its position in the low 16 bits; sorted
	matches   []uint64             // a row's matches: place in the row, then position in the low 16 bits
	values    []float32            // the row's value at each position
	found     []uint64             // a bit for each position that values holds
}

// Reset starts a query with one weight for each element: for text, with idf applied, and under
// the given average length. The Scorer keeps weights.
func (s *Scorer) Reset(weights []float64, average float64) {
	if s.positions == nil {
		s.positions = new([narrowCodes]uint16)
	}
	s.weights, s.average, s.part = weights, average, nil
	s.values = slices.Grow(s.values[:0], len(weights)+1)[:len(weights)+1]
	s.found = append(s.found[:0], make([]uint64, len(weights)/64+1)...)
}

// Release drops the reference to the last part scored.
func (s *Scorer) Release() { s.part = nil }

func (s *Scorer) bind(p *Part, lists []List) {
	for _, code := range s.narrow {
		s.positions[code] = 0
	}
	s.part, s.narrow, s.wide = p, s.narrow[:0], s.wide[:0]
	for i := range lists {
		if code := lists[i].Code; code >= narrowCodes {
			s.wide = append(s.wide, uint64(code)<<16|uint64(i+1))
		} else if lists[i].Form != Absent {
			s.narrow = append(s.narrow, uint16(code))
			s.positions[code] = uint16(i + 1)
		}
	}
	slices.Sort(s.wide)
}

// Score returns a row's score, summed in the order of the query's elements, and whether the row
// holds any of them. lists has the list of each element in p.
func (s *Scorer) Score(p *Part, lists []List, row uint32) (score float64, matched bool) {
	if p != s.part {
		s.bind(p, lists)
	}
	var r record
	p.read(row, &r)
	matches := s.match(&r)
	for _, match := range matches {
		position := uint16(match)
		s.values[position] = p.value(&r, int(match>>16))
		s.found[position/64] |= 1 << (position % 64)
	}
	text, bm25, norm := p.Kind() == Text, p.head.BM25, 0.0
	if text {
		norm = bm25.norm(float64(r.length), s.average)
	}
	for i, word := range s.found {
		for s.found[i] = 0; word != 0; word &= word - 1 {
			position := 64*i + bits.TrailingZeros64(word)
			value := float64(s.values[position])
			if text {
				value = bm25.saturate(value, norm)
			}
			score += float64(s.weights[position-1] * value)
		}
	}
	return score, len(matches) > 0
}

// match lists the row's elements that the query has.
func (s *Scorer) match(r *record) []uint64 {
	if need := len(r.narrow) + len(r.wide) + 1; need > len(s.matches) {
		s.matches = make([]uint64, 2*need)
	}
	matches, positions, n := s.matches, s.positions, 0
	for i := range r.narrow {
		position := uint64(positions[le.Uint16(r.narrow[i][:])])
		matches[n] = uint64(i)<<16 | position
		n += int(-position >> 63) // a branch here would be unpredictable
	}
	if len(s.wide) > 0 {
		for i := range r.wide {
			code := uint64(le.Uint32(r.wide[i][:]))
			if at, _ := slices.BinarySearch(s.wide, code<<16); at < len(s.wide) && s.wide[at]>>16 == code {
				matches[n] = uint64(len(r.narrow)+i)<<16 | s.wide[at]&0xffff
				n++
			}
		}
	}
	return matches[:n]
}
