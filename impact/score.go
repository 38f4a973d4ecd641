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
	// A position is one more than an element's place in the query, or zero for any other element.
	positions *[narrowCodes]uint16 // of each narrow code of part
	sieve     *sieve
	narrow    []uint16  // the narrow codes of the query's elements
	wide      []uint64  // each wide code, then its position in the low 16 bits; sorted
	values    []float32 // of a row, by position
}

// sieve is one at the low bits of each narrow code that the query has. Unlike positions, it stays in cache.
type sieve [2048]uint8

// Reset starts a query with one weight for each element: for text, with idf applied, and under
// the given average length. The Scorer keeps weights.
func (s *Scorer) Reset(weights []float64, average float64) {
	if s.positions == nil {
		s.positions, s.sieve = new([narrowCodes]uint16), new(sieve)
	}
	s.weights, s.average, s.part = weights, average, nil
	s.values = slices.Grow(s.values[:0], len(weights)+1)[:len(weights)+1]
	clear(s.values)
}

// Release drops the reference to the last part scored.
func (s *Scorer) Release() { s.part = nil }

func (s *Scorer) bind(p *Part, lists []List) {
	for _, code := range s.narrow {
		s.positions[code], s.sieve[int(code)%len(s.sieve)] = 0, 0
	}
	s.part, s.narrow, s.wide = p, s.narrow[:0], s.wide[:0]
	for i := range lists {
		if code := lists[i].Code; code >= narrowCodes {
			s.wide = append(s.wide, uint64(code)<<16|uint64(i+1))
		} else if lists[i].Form != Absent {
			s.narrow = append(s.narrow, uint16(code))
			s.positions[code], s.sieve[int(code)%len(s.sieve)] = uint16(i+1), 1
		}
	}
	slices.Sort(s.wide)
}

// Score returns a row's score, summed in the order of the query's elements. It is
// positive exactly if the row holds any of them. lists has the list of each element in p.
func (s *Scorer) Score(p *Part, lists []List, row uint32) (score float64) {
	if p != s.part {
		s.bind(p, lists)
	}
	var r record
	p.read(row, &r)
	for first := 0; first < len(r.narrow); first += 64 {
		codes, values, positions := r.narrow[first:min(first+64, len(r.narrow))], s.values, s.positions
		for mask := s.sieve.sift(codes); mask != 0; mask &= mask - 1 {
			i := len(codes) - 1 - bits.TrailingZeros64(mask)
			values[positions[le.Uint16(codes[i][:])]] = p.value(&r, first+i)
		}
	}
	for i := 0; i < len(r.wide) && len(s.wide) > 0; i++ {
		code := uint64(le.Uint32(r.wide[i][:]))
		if at, _ := slices.BinarySearch(s.wide, code<<16); at < len(s.wide) && s.wide[at]>>16 == code {
			s.values[uint16(s.wide[at])] = p.value(&r, len(r.narrow)+i)
		}
	}
	values := s.values[1:][:len(s.weights)]
	if p.Kind() == Text {
		norm := p.head.BM25.norm(float64(r.length), s.average)
		for i, tf := range values {
			if tf != 0 {
				score += float64(s.weights[i] * p.head.BM25.saturate(float64(tf), norm))
			}
		}
	} else {
		for i, weight := range s.weights {
			score += float64(weight * float64(values[i]))
		}
	}
	clear(values)
	return score
}

// sift returns a bit for each of up to 64 codes that the query may have, the last code lowest.
//
//go:noinline
func (s *sieve) sift(codes [][2]byte) (mask uint64) {
	bit := func(code *[2]byte) uint64 { return uint64(s[int(le.Uint16(code[:]))%len(s)]) }
	for ; len(codes) >= 8; codes = codes[8:] {
		high := ((bit(&codes[0])*2+bit(&codes[1]))*2+bit(&codes[2]))*2 + bit(&codes[3])
		low := ((bit(&codes[4])*2+bit(&codes[5]))*2+bit(&codes[6]))*2 + bit(&codes[7])
		mask = mask<<8 + high<<4 + low
	}
	for i := range codes {
		mask = mask*2 + bit(&codes[i])
	}
	return mask
}
