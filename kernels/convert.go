package kernels

import (
	"math"

	"github.com/x448/float16"

	"github.com/winnow/winnow/asm"
	"github.com/winnow/winnow/cpu"
)

// nextPiece returns how many of count elements to take next: whole steps while there are any.
func nextPiece(count int) int {
	if count < floatStep {
		return count
	}
	return min(count&^(floatStep-1), floatPiece)
}

// levelFor returns the level that takes a piece of count elements.
func levelFor(count int) cpu.Level {
	if count < floatStep {
		return cpu.Generic
	}
	return cpu.Active().Level
}

// RoundBytes sets dst[i] to src[i]*scale, rounded to the nearest integer, ties to even, and held
// within limit of zero. NaN gives 0.
func RoundBytes(dst []int8, src []float32, scale float32, limit int8) {
	require(len(dst) >= len(src) && limit >= 0, "RoundBytes needs len(dst) >= len(src) and limit >= 0")
	for n := 0; len(src) > 0; dst, src = dst[n:], src[n:] {
		n = nextPiece(len(src))
		roundBytesPiece(dst, src[:n], scale, float32(limit))
	}
}

//go:noinline
func roundBytesPiece(dst []int8, src []float32, scale, limit float32) {
	switch levelFor(len(src)) {
	case cpu.AVX512:
		asm.RoundBytesAVX512(dst, src, scale, limit)
	case cpu.AVX2:
		asm.RoundBytesAVX2(dst, src, scale, limit)
	case cpu.NEON:
		asm.RoundBytesNEON(dst, src, scale, limit)
	default:
		for i, x := range src {
			dst[i] = roundByte(x*scale, limit)
		}
	}
}

func roundByte(x, limit float32) int8 {
	switch {
	case x > limit:
		x = limit
	case x < -limit:
		x = -limit
	case x != x:
		x = 0
	}
	return int8(math.RoundToEven(float64(x)))
}

// ToHalf sets dst[i] to the float16 nearest src[i], ties to even. Too large a value becomes infinite.
func ToHalf(dst []uint16, src []float32) {
	require(len(dst) >= len(src), "ToHalf needs len(dst) >= len(src)")
	for n := 0; len(src) > 0; dst, src = dst[n:], src[n:] {
		n = nextPiece(len(src))
		toHalfPiece(dst, src[:n])
	}
}

//go:noinline
func toHalfPiece(dst []uint16, src []float32) {
	switch levelFor(len(src)) {
	case cpu.AVX512:
		asm.ToHalfAVX512(dst, src)
	case cpu.AVX2:
		asm.ToHalfAVX2(dst, src)
	case cpu.NEON:
		asm.ToHalfNEON(dst, src)
	default:
		for i, x := range src {
			dst[i] = float16.Fromfloat32(x).Bits()
		}
	}
}

// FromHalf sets dst[i] to the float16 src[i].
func FromHalf(dst []float32, src []uint16) {
	require(len(dst) >= len(src), "FromHalf needs len(dst) >= len(src)")
	for n := 0; len(src) > 0; dst, src = dst[n:], src[n:] {
		n = nextPiece(len(src))
		fromHalfPiece(dst, src[:n])
	}
}

//go:noinline
func fromHalfPiece(dst []float32, src []uint16) {
	switch levelFor(len(src)) {
	case cpu.AVX512:
		asm.FromHalfAVX512(dst, src)
	case cpu.AVX2:
		asm.FromHalfAVX2(dst, src)
	case cpu.NEON:
		asm.FromHalfNEON(dst, src)
	default:
		fromHalfGeneric(dst, src)
	}
}

func fromHalfGeneric(dst []float32, src []uint16) {
	for i, x := range src {
		dst[i] = fromHalf(x)
	}
}

const hadamardSize = 64

// Hadamard64 replaces each 64 elements of x with their Walsh-Hadamard transform, unnormalised: a
// block's norm grows 8 times. len(x) is a multiple of 64.
func Hadamard64(x []float32) {
	require(len(x)%hadamardSize == 0, "Hadamard64 needs a multiple of 64 elements")
	for at := 0; at < len(x); at += floatPiece {
		hadamardPiece(x[at:min(at+floatPiece, len(x))])
	}
}

//go:noinline
func hadamardPiece(x []float32) {
	switch cpu.Active().Level {
	case cpu.AVX512:
		asm.Hadamard64AVX512(x)
	case cpu.AVX2:
		asm.Hadamard64AVX2(x)
	case cpu.NEON:
		asm.Hadamard64NEON(x)
	default:
		hadamardGeneric(x)
	}
}

func hadamardGeneric(x []float32) {
	for ; len(x) > 0; x = x[hadamardSize:] {
		block := (*[hadamardSize]float32)(x)
		for span := 1; span < hadamardSize; span *= 2 {
			for i := 0; i < hadamardSize; i = (i + span + 1) &^ span {
				block[i], block[i+span] = block[i]+block[i+span], block[i]-block[i+span]
			}
		}
	}
}
