package impact

import "math"

// BM25 holds the parameters of text scoring. A term that a row holds tf times scores
//
//	idf × tf × (K1+1) / (tf + K1 × (1 − B + B × length/average))
//
// Every product here is wrapped in float64, so that no compiler fuses it with a sum.
type BM25 struct{ K1, B float64 }

// DefaultBM25 suits passages.
var DefaultBM25 = BM25{K1: 0.9, B: 0.4}

// maxK1 is far past the point where term frequency stops saturating.
const maxK1 = 1000

// Check reports whether the parameters are out of range.
func (m BM25) Check() error {
	if !(m.K1 >= 0 && m.K1 <= maxK1 && m.B >= 0 && m.B <= 1) {
		return Invalid("BM25 needs k1 from 0 to %d and b from 0 to 1, not %v and %v", maxK1, m.K1, m.B)
	}
	return nil
}

func (m BM25) norm(length, average float64) float64 {
	return float64(m.K1 * (1 - m.B + float64(m.B*length)/average))
}

func (m BM25) saturate(tf, norm float64) float64 { return float64(tf*(m.K1+1)) / (tf + norm) }

// Statistics are what BM25 needs to know of a collection. Those of disjoint collections add up.
type Statistics struct {
	// Rows counts the rows that hold any term, and Length the terms that they hold.
	Rows, Length int64
	// Frequencies counts the rows that hold each term.
	Frequencies map[string]int64
}

// Average returns the mean length of a row, or one if there is no row.
func (s *Statistics) Average() float64 {
	if s.Rows <= 0 || s.Length <= 0 {
		return 1
	}
	return float64(s.Length) / float64(s.Rows)
}

// IDF returns the weight of a term that frequency rows hold: ln(1 + (N−n+½)/(n+½)), always positive.
func (s *Statistics) IDF(frequency int64) float64 {
	n := float64(max(frequency, 0))
	return logarithm((max(float64(s.Rows), n) + 1) / (n + 0.5))
}

// logarithm returns ln x to a few units in the last place, and unlike math.Log the same bits on
// every architecture. With x = m × 2^e and s = (m−1)/(m+1), ln m = 2(s + s³/3 + s⁵/5 + ...).
func logarithm(x float64) float64 {
	m, e := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, e = m+m, e-1
	}
	s := (m - 1) / (m + 1)
	square, series := float64(s*s), 0.0
	for _, c := range [...]float64{2. / 21, 2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3, 2} {
		series = float64(series*square) + c
	}
	return float64(float64(e)*math.Ln2) + float64(s*series)
}
