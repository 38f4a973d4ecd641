package kernels

import (
	"github.com/winnow/winnow/asm"
	"github.com/winnow/winnow/cpu"
)

const (
	// RegionGranules is how many granules make a region: one cache line of an element's maxima.
	RegionGranules = 64
	// boundPiece is the most bounds in one assembly call, and linePiece the most lines of maxima.
	boundPiece = 64 << 10
	linePiece  = 4 << 10
	// linesAhead is about how many lines of maxima are being fetched at a time.
	linesAhead = 48
)

// AddMaxima adds to bounds[64r+i], for each region r given and i below 64, the Contribution of each
// term's maximum at 64r+i. Sums wrap.
func AddMaxima(bounds []uint16, data []byte, terms []Term, regions []uint32) {
	if len(terms) == 0 || len(regions) == 0 {
		return
	}
	last := uint32(0)
	for _, region := range regions {
		last = max(last, region)
	}
	end := (uint64(last) + 1) * RegionGranules
	require(end <= uint64(len(bounds)) && within(terms, end, data), "AddMaxima got a region or term out of range")
	for step := linePiece/len(terms) + 1; len(regions) > 0; regions = regions[min(step, len(regions)):] {
		addMaximaPiece(bounds, data, terms, regions[:min(step, len(regions))])
	}
}

//go:noinline
func addMaximaPiece(bounds []uint16, data []byte, terms []Term, regions []uint32) {
	switch ahead := int(linesAhead/uint32(len(terms))) + 1; cpu.Active().Level {
	case cpu.AVX512:
		asm.AddMaximaAVX512(bounds, data, terms, regions, ahead)
	case cpu.AVX2:
		asm.AddMaximaAVX2(bounds, data, terms, regions, ahead)
	default:
		addMaximaGeneric(bounds, data, terms, regions)
	}
}

func addMaximaGeneric(bounds []uint16, data []byte, terms []Term, regions []uint32) {
	for _, term := range terms {
		for _, region := range regions {
			sums := (*[RegionGranules]uint16)(bounds[region*RegionGranules:])
			for i, maximum := range (*[RegionGranules]byte)(data[term>>16+uint64(region)*RegionGranules:]) {
				sums[i] += Contribution(uint32(maximum), uint16(term))
			}
		}
	}
}

// Peaks sets peaks[r] to the largest of the 64 bounds from 64r on.
func Peaks(peaks, bounds []uint16) {
	require(len(bounds) == len(peaks)*RegionGranules, "Peaks needs 64 bounds for each peak")
	for at := 0; at < len(bounds); at += boundPiece {
		peaksPiece(peaks[at/RegionGranules:], bounds[at:min(at+boundPiece, len(bounds))])
	}
}

//go:noinline
func peaksPiece(peaks, bounds []uint16) {
	switch cpu.Active().Level {
	case cpu.AVX512:
		asm.PeaksAVX512(peaks, bounds)
	case cpu.AVX2:
		asm.PeaksAVX2(peaks, bounds)
	default:
		peaksGeneric(peaks, bounds)
	}
}

func peaksGeneric(peaks, bounds []uint16) {
	for region := range len(bounds) / RegionGranules {
		peak := uint16(0)
		for _, bound := range (*[RegionGranules]uint16)(bounds[region*RegionGranules:]) {
			peak = max(peak, bound)
		}
		peaks[region] = peak
	}
}

// CountBounds returns how many bounds are at least cutoff. Their number must be a multiple of 64.
func CountBounds(bounds []uint16, cutoff uint16) int {
	require(len(bounds)%RegionGranules == 0, "CountBounds needs a multiple of 64 bounds")
	count := 0
	for at := 0; at < len(bounds); at += boundPiece {
		count += countBoundsPiece(bounds[at:min(at+boundPiece, len(bounds))], cutoff)
	}
	return count
}

//go:noinline
func countBoundsPiece(bounds []uint16, cutoff uint16) int {
	switch cpu.Active().Level {
	case cpu.AVX512:
		return asm.CountBoundsAVX512(bounds, cutoff)
	case cpu.AVX2:
		return asm.CountBoundsAVX2(bounds, cutoff)
	}
	return countBoundsGeneric(bounds, cutoff)
}

func countBoundsGeneric(bounds []uint16, cutoff uint16) int {
	below := 0
	for _, bound := range bounds {
		below += int((uint32(bound) - uint32(cutoff)) >> 31)
	}
	return len(bounds) - below
}

// SelectBounds writes to out the positions of the bounds that are at least cutoff, in order, and
// returns how many there are. The number of bounds must be a multiple of 64, and out as long.
func SelectBounds(bounds []uint16, cutoff uint16, out []uint32) int {
	require(len(bounds)%RegionGranules == 0 && len(out) >= len(bounds), "SelectBounds needs a multiple of 64 bounds, and as much room")
	count := 0
	for at := 0; at < len(bounds); at += boundPiece {
		count += selectBoundsPiece(bounds[at:min(at+boundPiece, len(bounds))], cutoff, at, out[count:])
	}
	return count
}

//go:noinline
func selectBoundsPiece(bounds []uint16, cutoff uint16, first int, out []uint32) int {
	switch cpu.Active().Level {
	case cpu.AVX512:
		return asm.SelectBoundsAVX512(bounds, cutoff, first, out)
	case cpu.AVX2:
		return asm.SelectBoundsAVX2(bounds, cutoff, first, out)
	}
	return selectBoundsGeneric(bounds, cutoff, first, out)
}

func selectBoundsGeneric(bounds []uint16, cutoff uint16, first int, out []uint32) int {
	count := 0
	for i, bound := range bounds {
		if bound >= cutoff {
			out[count] = uint32(first + i)
			count++
		}
	}
	return count
}
