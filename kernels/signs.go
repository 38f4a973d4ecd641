package kernels

import (
	"encoding/binary"
	"math/bits"

	"github.com/winnow/winnow/cpu"
	"github.com/winnow/winnow/internal/view"
)

// SignQuery is a query prepared for 1-bit codes. The zero value is ready for Set.
type SignQuery struct{ codeQuery }

const (
	maxSignValue = 15
	everyByte    = 0x0101010101010101
	// signPlanes is the bits of a value in two's complement.
	signPlanes = 5
	// planeBytes is the code bytes that one run of planes covers: a NEON vector.
	planeBytes = 16
)

// Set prepares the query, reusing its memory. values has a multiple of 64 elements, up to 16,384,
// each from -15 to 15.
func (q *SignQuery) Set(values []int8) {
	requireCodeDim(len(values))
	require(signValuesFit(view.Bytes(values)), "SignQuery needs values from -15 to 15")
	size := len(values) / 8
	padded := (size + 15) &^ 15
	switch cpu.Active().Level {
	case cpu.AVX512:
		q.reset(true, size, len(values))
		copy(q.data, view.Bytes(values))
	case cpu.AVX2:
		q.reset(true, size, 32*padded)
		q.setTables(values)
	default:
		q.reset(true, size, signPlanes*padded)
		q.setPlanes(view.Bytes(values))
	}
}

// signValuesFit checks eight values at a time: their low bits plus 15 must be from 0 to 30.
func signValuesFit(values []byte) bool {
	var bad uint64
	for ; len(values) >= 8; values = values[8:] {
		x := binary.LittleEndian.Uint64(values)
		shifted := (x&(0x7f*everyByte) + maxSignValue*everyByte) ^ x&(0x80*everyByte)
		bad |= shifted | (shifted + everyByte)
	}
	return bad&(0xe0*everyByte) == 0
}

// setTables builds, for each four dimensions, the 16 sums that their bits can select. Entries are
// raised so that the least is zero, and start takes that off again. The kernel reads 32 code bytes
// at a time, or a last 16, and the first and second half of those go to the two lanes of a vector.
func (q *SignQuery) setTables(values []int8) {
	padded, words := len(q.data)/32, view.As[uint64](q.data)
	if padded > q.size {
		clear(q.data[32*((padded-1)&^31):])
	}
	var raised int64
	for first := 0; first < q.size; first += 32 {
		half := min(32, padded-first) / 2
		for b := range min(32, q.size-first) {
			at := 4*first + 8*(b&(half-1))
			if b >= half {
				at += 2
			}
			v, tables := (*[8]int8)(values[8*(first+b):]), (*[6]uint64)(words[at:])
			var low, high int64
			tables[0], tables[1], low = nibbleTable(int64(v[0]), int64(v[1]), int64(v[2]), int64(v[3]))
			tables[4], tables[5], high = nibbleTable(int64(v[4]), int64(v[5]), int64(v[6]), int64(v[7]))
			raised += low + high
		}
	}
	q.start = int32(-raised)
}

// nibbleTable returns 16 byte entries as two words. Borrows between bytes cancel, since every
// entry ends between 0 and 60.
func nibbleTable(a, b, c, d int64) (first, second uint64, raised int64) {
	raised = -(a&(a>>8) + b&(b>>8) + c&(c>>8) + d&(d>>8))
	sums := raised*everyByte + a*0x0100010001000100 + b*0x0101000001010000 + c*0x0101010100000000
	return uint64(sums), uint64(sums + d*everyByte), raised
}

// setPlanes stores, for each 128 dimensions, one bit of every value after another.
func (q *SignQuery) setPlanes(values []byte) {
	const gatherLowBits = 0x0102040810204080
	clear(q.data)
	for b := range q.size {
		x, planes := binary.LittleEndian.Uint64(values[8*b:]), q.data[b/planeBytes*signPlanes*planeBytes+b%planeBytes:]
		for plane := range signPlanes {
			planes[plane*planeBytes] = byte(x >> plane & everyByte * gatherLowBits >> 56)
		}
	}
}

// PriceSigns sets out[i] to the price of record rows[i]. A record is dim/8 bytes of code, then
// Factors. Dimension d is bit d%8 of byte d/8, and dot is the sum of values[d] over the set bits.
func PriceSigns(q *SignQuery, p *Pricing, records []byte, rows []uint32, out []float32) {
	q.price(p, records, rows, out)
}

func dotSignsGeneric(planes, code []byte) int32 {
	dot := 0
	for b := 0; b < len(code); b += 8 {
		word := binary.LittleEndian.Uint64(code[b:])
		run := (*[(signPlanes-1)*planeBytes + 8]byte)(planes[b&^(planeBytes-1)*signPlanes+b&(planeBytes-1):])
		count := func(plane int) int {
			return bits.OnesCount64(word & binary.LittleEndian.Uint64(run[plane*planeBytes:]))
		}
		dot += count(0) + 2*count(1) + 4*count(2) + 8*count(3) - 16*count(4)
	}
	return int32(dot)
}
