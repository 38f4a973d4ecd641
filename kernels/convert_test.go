package kernels

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow/winnow/internal/view"
)

func TestRoundBytes(t *testing.T) {
	special := []float32{nan, -nan, infinity, -infinity, 3e9, -3e9, 1e-40, 0.125, 0.375, -0.625, 31.875, -31.875}
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(7, 7))
		for _, n := range lengths {
			limit := []int8{127, 31, 15, 0}[n%4]
			src := filled(n, func(int) float32 {
				if random.IntN(3) == 0 {
					return special[random.IntN(len(special))]
				}
				return float32(random.IntN(2400)-1200) / 32
			})
			want := filled(n, func(i int) int8 {
				if src[i] != src[i] {
					return 0
				}
				return int8(max(-float64(limit), min(float64(limit), math.RoundToEven(4*float64(src[i])))))
			})
			bothEnds(t, func(f *fence) {
				got := guarded(f, make([]int8, n))
				if RoundBytes(got, guarded(f, src), 4, limit); !slices.Equal(got, want) {
					t.Fatalf("%d values within %d: got %v, want %v", n, limit, got, want)
				}
			})
		}
	})
}

func TestHalvesRoundTrip(t *testing.T) {
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(8, 8))
		for _, n := range lengths {
			halves := randomHalves(random, n)
			bothEnds(t, func(f *fence) {
				singles, back := guarded(f, make([]float32, n)), guarded(f, make([]uint16, n))
				FromHalf(singles, guarded(f, halves))
				ToHalf(back, singles)
				if !slices.Equal(singles, halfValues(halves)) || !slices.Equal(back, halves) {
					t.Fatalf("%d values changed", n)
				}
			})
		}
	})
}

func TestToHalfRoundsToNearest(t *testing.T) {
	src := []float32{infinity, -infinity, 1e9, 1e-40, math.Float32frombits(0x7fc00000)}
	want := []uint16{0x7c00, 0xfc00, 0x7c00, 0, 0x7e00}
	for h := range uint16(0x7c00) {
		middle := (halfValue(h) + halfValue(h+1)) / 2
		src = append(src, math.Nextafter32(middle, 0), math.Nextafter32(middle, infinity))
		want = append(want, h, h+1)
	}
	checkToHalf(t, src, want)
}

func TestToHalfTiesGoToEven(t *testing.T) {
	checkToHalf(t,
		filled(0x7c00, func(h int) float32 { return -(halfValue(uint16(h)) + halfValue(uint16(h+1))) / 2 }),
		filled(0x7c00, func(h int) uint16 { return uint16(0x8000 | (h + h&1)) }))
}

func checkToHalf(t *testing.T, src []float32, want []uint16) {
	everyTarget(t, func(t *testing.T) {
		got := make([]uint16, len(src))
		ToHalf(got, src)
		for i := range got {
			if got[i] != want[i] {
				t.Fatalf("%g: got %#x, want %#x", src[i], got[i], want[i])
			}
		}
	})
}

func TestHadamard64(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	for _, n := range []int{0, 64, 384, floatPiece + 64} {
		x := randomFloats(random, n)
		twin := slices.Clone(x)
		hadamardGeneric(twin)
		for i := range min(n, 384) {
			var want float64
			for j, v := range x[i&^63:][:64] {
				want += float64(v) * float64(1-bits.OnesCount(uint(i&j))%2*2)
			}
			if math.Abs(want-float64(twin[i])) > 1e-4 {
				t.Fatalf("element %d: got %v, want %v", i, twin[i], want)
			}
		}
		everyTarget(t, func(t *testing.T) {
			bothEnds(t, func(f *fence) {
				got := guarded(f, x)
				if Hadamard64(got); !slices.Equal(view.Bytes(got), view.Bytes(twin)) {
					t.Fatalf("%d elements differ from pure Go", n)
				}
			})
		})
	}
}

func TestRoundOffset(t *testing.T) {
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(15, 15))
		for i, n := range []int{64, 128, 192, 384, 448, maxCodeDim} {
			halves, origin, limit := randomHalves(random, n), randomFloats(random, n), []int8{31, 127}[i%2]
			if n == 192 {
				origin = halfValues(halves)
			}
			offset := filled(n, func(i int) float32 { return halfValue(halves[i]) - origin[i] })
			wantScale := max(slices.Max(offset)/float32(limit), -slices.Min(offset)/float32(limit), 1e-20)
			wantSquares := exactScores(widen(offset), offset)[0]
			want := filled(n, func(i int) int8 { return int8(math.RoundToEven(float64(offset[i] * (1 / wantScale)))) })
			bothEnds(t, func(f *fence) {
				got := guarded(f, make([]int8, n))
				scale, squares := RoundOffset(got, guarded(f, halves), guarded(f, origin), limit)
				if scale != wantScale || math.Abs(float64(squares)-wantSquares) > 1e-4*wantSquares || !slices.Equal(got, want) {
					t.Fatalf("%d values: got scale %v and squares %v, want %v and %v, or wrong bytes", n, scale, squares, wantScale, wantSquares)
				}
			})
		}
	})
}
