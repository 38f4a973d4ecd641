package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

var (
	nan      = float32(math.NaN())
	infinity = float32(math.Inf(1))
)

// lengths surrounds every multiple of a vector or an unrolled loop, and a piece.
var lengths = append(upTo(150), 384, floatPiece-1, floatPiece, floatPiece+17, 2*floatPiece+70)

func upTo(n int) []int { return filled(n+1, func(i int) int { return i }) }

func filled[T any](n int, element func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = element(i)
	}
	return s
}

func randomFloats(random *rand.Rand, n int) []float32 {
	return filled(n, func(int) float32 { return float32(random.Int32()-1<<30) / (1 << 29) })
}

// randomHalves returns finite float16 values of every size.
func randomHalves(random *rand.Rand, n int) []uint16 {
	return filled(n, func(int) uint16 { return uint16(random.IntN(0x7c00) | random.IntN(2)<<15) })
}

// randomBytes returns values within limit of zero; a limit of 128 gives every byte.
func randomBytes(random *rand.Rand, n, limit int) []int8 {
	return filled(n, func(int) int8 { return int8(random.IntN(2*limit+1) - limit) })
}

// randomRows returns n rows below count, which start with the first and the last.
func randomRows(random *rand.Rand, n, count int) []uint32 {
	rows := filled(n, func(int) uint32 { return uint32(random.IntN(count)) })
	copy(rows, []uint32{0, uint32(count - 1)})
	return rows
}

func dotBytes(a, b []int8) (dot int) {
	for i := range a {
		dot += int(a[i]) * int(b[i])
	}
	return dot
}

// halfValue decodes a finite float16 from its definition.
func halfValue(h uint16) float32 {
	exponent, fraction := int(h>>10&31), float64(h&1023)
	if exponent > 0 {
		fraction += 1024
	}
	return float32(math.Copysign(math.Ldexp(fraction, max(exponent, 1)-25), float64(int16(h))))
}

func halfValues(halves []uint16) []float32 {
	return filled(len(halves), func(i int) float32 { return halfValue(halves[i]) })
}

func wantPanic(t *testing.T, message string, call func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, message) {
			t.Fatalf("got panic %q, want %q", got, message)
		}
	}()
	call()
}
