package dense

import (
	"slices"

	"github.com/winnow/winnow/kernels"
)

const panelLimit = 31

// Points is a matrix of points, kept as float16 while a part is built.
type Points struct {
	Width  int
	Halves []uint16
}

// NewPoints returns n zero points.
func NewPoints(n, width int) Points { return Points{width, make([]uint16, n*width)} }

// Len is the number of points.
func (p Points) Len() int { return len(p.Halves) / p.Width }

// Slice returns points lo to hi, sharing their memory.
func (p Points) Slice(lo, hi int) Points { return Points{p.Width, p.Halves[lo*p.Width : hi*p.Width]} }

// Set stores a point that has been through Tame.
func (p Points) Set(i int, point []float32) { kernels.ToHalf(p.Slice(i, i+1).Halves, point) }

// Get widens point i into buf.
func (p Points) Get(i int, buf []float32) []float32 {
	buf = resize(buf, p.Width)
	kernels.FromHalf(buf, p.Slice(i, i+1).Halves)
	return buf
}

// Matcher estimates the distances between many points and many targets from byte products.
// Bytes are coarse, so both sides are measured from a nearby origin: the error then shrinks with
// the distances that matter. It serves one goroutine; the zero value is ready for Target.
type Matcher struct {
	origin          []float32
	panel           kernels.Panel
	bytes           []int8
	scales, squares []float32
	out             []float32
}

func (m *Matcher) clear() { m.bytes, m.scales, m.squares = m.bytes[:0], m.scales[:0], m.squares[:0] }

// Add queues a point to be matched.
func (m *Matcher) Add(points Points, i int) {
	at := len(m.bytes)
	m.bytes = slices.Grow(m.bytes, points.Width)[:at+points.Width]
	scale, squares := kernels.RoundOffset(m.bytes[at:], points.Slice(i, i+1).Halves, m.origin, panelLimit)
	m.scales, m.squares = append(m.scales, scale), append(m.squares, squares)
}

// Target drops the targets and the queue, and takes new targets, measured from point i of origin.
// Their lifts, which may be nil, are added to their nearness.
func (m *Matcher) Target(origin Points, i int, targets Points, lifts []float32) {
	m.origin = origin.Get(i, m.origin)
	m.panel.Reset(origin.Width)
	for j := range targets.Len() {
		m.clear()
		m.Add(targets, j)
		bias := -m.squares[0] / 2
		if lifts != nil {
			bias += lifts[j]
		}
		m.panel.Add(m.bytes, m.scales[0], bias)
	}
	m.clear()
}

// Match empties the queue, and calls visit with each queued point's nearness to every target.
// Nearness less shift is the negated squared distance, halved; the caller may overwrite it.
func (m *Matcher) Match(visit func(i int, nearness []float32, shift float32)) {
	const batch = 48 // points at a time, so that their products stay in cache
	width, n := len(m.origin), m.panel.Len()
	for lo := 0; lo < len(m.scales) && n > 0; lo += batch {
		hi := min(lo+batch, len(m.scales))
		m.out = resize(m.out, (hi-lo)*n)
		m.panel.Products(m.bytes[lo*width:hi*width], m.scales[lo:hi], m.out)
		for i := lo; i < hi; i++ {
			visit(i, m.out[(i-lo)*n:][:n], m.squares[i]/2)
		}
	}
	m.clear()
}
