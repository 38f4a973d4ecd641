package dense

import (
	"math"

	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
	"github.com/viterin/vek/vek32"
)

const (
	factorBytes = 16
	// nibbleStep is the spacing, in standard deviations, of the 16 even levels with the least
	// error on normal values, which rotated coordinates are close to.
	nibbleStep = 0.3352
	nibbleMid  = 7.5
	// errorFloor keeps a nibble code's stored error at or above this share of its length, so
	// that one term covers the rounding of both row and query.
	errorFloor = 1.0 / 12
	// roundoff bounds float32's relative error over a rotation and a product, with room to spare.
	roundoff = 2e-5
	// hugeSquare is the squared length past which float32 products may overflow. Such a point
	// gets an infinite error, and so is always scored from its original.
	hugeSquare = 1e30
	// farSquare is the squared length to which Tame pulls a point in, so that float16 holds it.
	farSquare = 1e8
)

// NibbleBytes is the size of a four-bit record.
func (s Spec) NibbleBytes() int { return s.Width()/2 + factorBytes }

// Encoder makes points and codes for one goroutine.
type Encoder struct {
	space *Space
	placer
	anchor, rest, coded []float32
	rounded             []float32
	half                []uint16
	levels              []int8
}

// NewEncoder returns an encoder for the space.
func (s *Space) NewEncoder() *Encoder {
	floats := func() []float32 { return make([]float32, s.Width()) }
	return &Encoder{
		space: s, placer: placer{spare: floats()}, anchor: floats(), rest: floats(), coded: floats(),
		rounded: make([]float32, s.Dimension), half: make([]uint16, s.Dimension), levels: make([]int8, s.Width()),
	}
}

// Point returns the point of v as it will be stored, and the stored bytes. Both are valid until the next call.
func (e *Encoder) Point(v []float32) (point []float32, stored []byte) {
	stored = view.Bytes(v)
	if e.space.Half {
		v, stored = roundToHalf(v, e.rounded, e.half), view.Bytes(e.half)
	}
	e.load(e.space, v)
	e.project(e.space)
	return e.point, stored
}

// Tame moves a far outlier to where clustering can handle it, and reports whether it did.
func Tame(point []float32) bool {
	if vek32.Dot(point, point) <= farSquare {
		return false
	}
	if length := norm(point); length < math.MaxFloat32 {
		vek32.MulNumber_Inplace(point, float32(math.Sqrt(farSquare)/length))
	} else {
		clear(point)
	}
	return true
}

// Encode writes a point's records, as a residual r from an anchor c.
//
// With r' for what a code says of r and p for the query, a key needs p.r, which is taken as
// (p - c).r' + c.r: only the part of the query that the anchor does not share meets the code's
// error. The terms without p go into the record's Offset.
func (e *Encoder) Encode(signs, nibbles []byte, point []float32, anchor int) {
	s := e.space
	s.anchors.Get(anchor, e.anchor)
	vek32.Sub_Into(e.rest, point, e.anchor)
	square := vek32.Dot(e.rest, e.rest)
	if !(square < hugeSquare) {
		for _, record := range [][]byte{signs, nibbles} {
			if clear(record); len(record) > 0 {
				*factorsOf(record) = kernels.Factors{Error: float32(math.Inf(1)), Centre: uint32(anchor)}
			}
		}
		return
	}
	known := -square / 2
	if s.Metric == Dot {
		known = vek32.Dot(e.anchor, e.rest) + vek32.Dot(s.origin, e.rest)
	}
	// finish scales the code in e.coded so that r.r' = r.r, which makes the estimate unbiased.
	finish := func(record []byte, floor float32) {
		f := kernels.Factors{Centre: uint32(anchor)}
		if along := vek32.Dot(e.coded, e.rest); along > 0 {
			f.Scale = square / along
		}
		vek32.MulNumber_Inplace(e.coded, f.Scale)
		f.Offset = known - vek32.Dot(e.coded, e.anchor)
		least := floor * root(vek32.Dot(e.coded, e.coded))
		vek32.Sub_Inplace(e.coded, e.rest)
		f.Error = max(least, root(vek32.Dot(e.coded, e.coded))) + roundoff*root(vek32.Dot(point, point))
		*factorsOf(record) = f
	}
	deviation := root(square / float32(len(point)))
	if s.Sifts() {
		e.packSigns(signs, deviation)
		finish(signs, 0)
	}
	e.packNibbles(nibbles, deviation)
	finish(nibbles, errorFloor)
}

func (e *Encoder) packNibbles(record []byte, deviation float32) {
	step := max(deviation*nibbleStep, 1e-35)
	// Half a step down, so that rounding to nearest finds the level below.
	kernels.RoundBytes(e.levels, vek32.SubNumber_Into(e.spare, e.rest, step/2), 1/step, 8)
	const half = codeGroup / 2
	for at := 0; at < len(e.rest); at += codeGroup {
		levels, coded, packed := e.levels[at:at+codeGroup], e.coded[at:at+codeGroup], record[at/2:at/2+half]
		for d := range half {
			low, high := min(levels[d]+8, 15), min(levels[d+half]+8, 15)
			packed[d] = byte(low) | byte(high)<<4
			coded[d], coded[d+half] = nibbleValues[low&15], nibbleValues[high&15]
		}
	}
}

var nibbleValues = func() (values [16]float32) {
	for i := range values {
		values[i] = float32(i) - nibbleMid
	}
	return values
}()

func factorsOf(record []byte) *kernels.Factors {
	return &view.As[kernels.Factors](record[len(record)-factorBytes:])[0]
}

func root(x float32) float32 { return float32(math.Sqrt(float64(x))) }
