package kernels

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAddMaximaSquares(t *testing.T) {
	eachRegionList(t, func(t *testing.T, random *rand.Rand, f *fence, bounds []uint16, regions []uint32) {
		const slack = 99
		shift := 1 + random.IntN(7)
		data := filled(len(bounds)+slack, func(int) byte { return byte(edgy(random, 255)) })
		terms := filled(3+len(regions)%7, func(int) Term { return Term(edgy(random, slack))<<16 | Term(edgy(random, MaxWeight)>>(shift-1)) })
		squares := guarded(f, edgyWords(random, len(bounds)))
		wantBounds, wantSquares := slices.Clone(bounds), slices.Clone(squares)
		for _, region := range regions {
			for i := int(region) * RegionGranules; i < int(region+1)*RegionGranules; i++ {
				for _, term := range terms {
					c := roundedUp(int(data[int(term>>16)+i]), uint16(term))
					wantBounds[i] += c
					wantSquares[i] += uint16(int(c) * int(c) << (2 * shift) / 65536)
				}
			}
		}
		AddMaximaSquares(bounds, squares, guarded(f, data), guarded(f, terms), regions, uint8(shift))
		if !slices.Equal(bounds, wantBounds) || !slices.Equal(squares, wantSquares) {
			t.Fatalf("%d regions, %d terms, shift %d: wrong sums", len(regions), len(terms), shift)
		}
	})
}
