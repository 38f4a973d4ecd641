package dense

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/view"
	"github.com/viterin/vek/vek32"
)

// A sign code has a bit for each coordinate, and a second for as many of the first as fill its record
// out to one cache line, which a walk would pay for anyway. A bit adds or takes half its weight, and a
// second bit is the sign of what the first has left.

const (
	// Up to narrowWidth, a four-bit record is hardly more than a cache line, and fewer bits are not worth a stage of their own.
	narrowWidth = 128
	// These weights, in standard deviations, give the two or four even levels with the least error on normal values.
	onlyWeight, firstWeight, secondWeight = 1.596, 1.992, 0.996
)

// Sifts reports whether points have sign records.
func (s Spec) Sifts() bool { return s.Width() > narrowWidth }

// SignBytes is the size of a sign record, if there are any.
func (s Spec) SignBytes() int {
	if !s.Sifts() {
		return 0
	}
	return max(s.Width()/8+factorBytes, view.CacheLine)
}

// signWeights returns the weight of each bit.
func (s Spec) signWeights() []float32 {
	if !s.Sifts() {
		return nil
	}
	seconds := 8*(s.SignBytes()-factorBytes) - s.Width()
	repeat := func(weight float32, n int) []float32 { return slices.Repeat([]float32{weight}, n) }
	return slices.Concat(repeat(firstWeight, seconds), repeat(onlyWeight, s.Width()-seconds), repeat(secondWeight, seconds))
}

// packSigns leaves the code in e.coded, in standard deviations.
func (e *Encoder) packSigns(record []byte, deviation float32) {
	clear(e.coded)
	weights := e.space.weights
	for j := 0; j < len(weights); j += codeGroup {
		at := j % len(e.rest)
		rest, coded := e.rest[at:at+codeGroup], e.coded[at:at+codeGroup]
		half := math.Float32bits(weights[j] / 2)
		var (
			word uint64
			bits [codeGroup]float32
		)
		if j > at {
			rest = vek32.Sub_Into(e.spare[:codeGroup], rest, vek32.MulNumber_Into(e.spare[codeGroup:2*codeGroup], coded, deviation))
		}
		for d, x := range (*[codeGroup]float32)(rest) {
			negative := math.Float32bits(x) >> 31
			word = word>>1 | uint64(negative^1)<<63
			bits[d] = math.Float32frombits(negative<<31 | half)
		}
		vek32.Add_Inplace(coded, bits[:])
		binary.LittleEndian.PutUint64(record[j/8:], word)
	}
}
