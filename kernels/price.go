package kernels

import (
	"encoding/binary"
	"math"

	"github.com/winnow/winnow/asm"
	"github.com/winnow/winnow/cpu"
	"github.com/winnow/winnow/internal/view"
)

// Factors are the 16 bytes that follow the code in a record.
type Factors struct {
	Scale, Offset, Error float32
	Centre               uint32 // an index into Pricing.Centres, modulo its length
}

const factorsSize = 16

// Centre is what one query adds to the price of the records that name it.
type Centre struct{ Base, Reach float32 }

// Pricing turns the integer inner product of a query and a code into a price:
//
//	((Step*dot + Bias)*Scale + Lean*Offset) + (Reach*Error + Base)
//
// Every operation rounds to float32.
type Pricing struct {
	Step, Bias, Lean float32
	Centres          []Centre // a power of two of them
}

// Codes have a multiple of codeStep dimensions, up to maxCodeDim.
const (
	codeStep   = 64
	maxCodeDim = 16384
)

func requireCodeDim(dim int) {
	require(dim > 0 && dim <= maxCodeDim && dim%codeStep == 0, "codes need a multiple of 64 dimensions, up to 16384")
}

// codeQuery is a query in the form that the active target's kernel reads.
type codeQuery struct {
	target cpu.Target
	signs  bool
	size   int // of a code, in bytes
	data   []byte
	start  int32 // added to every inner product
}

// reset makes data length bytes, keeping its memory if it can.
func (q *codeQuery) reset(signs bool, size, length int) {
	if cap(q.data) < length {
		q.data = view.Aligned(length)
	}
	*q = codeQuery{target: cpu.Active(), signs: signs, size: size, data: q.data[:length]}
}

func (q *codeQuery) price(p *Pricing, records []byte, rows []uint32, out []float32) {
	require(q.size > 0, "the query has not been Set")
	require(len(out) >= len(rows), "pricing needs len(out) >= len(rows)")
	require(len(p.Centres) > 0 && len(p.Centres)&(len(p.Centres)-1) == 0, "len(Centres) must be a power of two")
	g := newGather(records, q.size+factorsSize)
	if n, block := len(rows), q.block(); n > 0 && n < block {
		var padded [maxBlock]uint32
		var prices [maxBlock]float32
		q.pricePiece(p, &g, padRows(padded[:block], rows), prices[:])
		copy(out, prices[:n])
		return
	}
	for len(rows) > 0 {
		n := piece(len(rows), g.stride)
		q.pricePiece(p, &g, rows[:n], out)
		rows, out = rows[n:], out[n:]
	}
}

// block is the fewest rows that the query's kernel takes.
func (q *codeQuery) block() int {
	switch {
	case q.target.Level == cpu.Generic:
		return 1
	case q.target.Level == cpu.AVX2 && q.signs:
		return maxBlock
	}
	return rowGroup
}

//go:noinline
func (q *codeQuery) pricePiece(p *Pricing, g *gather, rows []uint32, out []float32) {
	centres, mask := view.Bytes(p.Centres), uint32(len(p.Centres)-1)
	var ok bool
	switch level := q.target.Level; {
	case level == cpu.AVX512 && q.signs:
		ok = asm.PriceSignsAVX512(q.data, q.start, q.size, g.records, g.stride, g.ahead, g.reach, rows, p.Step, p.Bias, p.Lean, centres, mask, out)
	case level == cpu.AVX512 && q.target.Dot:
		ok = asm.PriceNibblesAVX512Dot(q.data, q.start, q.size, g.records, g.stride, g.ahead, g.reach, rows, p.Step, p.Bias, p.Lean, centres, mask, out)
	case level == cpu.AVX512:
		ok = asm.PriceNibblesAVX512(q.data, q.start, q.size, g.records, g.stride, g.ahead, g.reach, rows, p.Step, p.Bias, p.Lean, centres, mask, out)
	case level == cpu.AVX2 && q.signs:
		ok = asm.PriceSignsAVX2(q.data, q.start, q.size, g.records, g.stride, g.ahead, g.reach, rows, p.Step, p.Bias, p.Lean, centres, mask, out)
	case level == cpu.AVX2:
		ok = asm.PriceNibblesAVX2(q.data, q.start, q.size, g.records, g.stride, g.ahead, g.reach, rows, p.Step, p.Bias, p.Lean, centres, mask, out)
	case level == cpu.NEON && q.signs:
		ok = asm.PriceSignsNEON(q.data, q.start, q.size, g.records, g.stride, g.ahead, g.reach, rows, p.Step, p.Bias, p.Lean, centres, mask, out)
	case level == cpu.NEON && q.target.Dot:
		ok = asm.PriceNibblesNEONDot(q.data, q.start, q.size, g.records, g.stride, g.ahead, g.reach, rows, p.Step, p.Bias, p.Lean, centres, mask, out)
	case level == cpu.NEON:
		ok = asm.PriceNibblesNEON(q.data, q.start, q.size, g.records, g.stride, g.ahead, g.reach, rows, p.Step, p.Bias, p.Lean, centres, mask, out)
	default:
		ok = q.priceGeneric(p, g, rows, out)
	}
	require(ok, "row out of range")
}

func (q *codeQuery) priceGeneric(p *Pricing, g *gather, rows []uint32, out []float32) bool {
	for i, row := range rows {
		record := g.record(row)
		if record == nil {
			return false
		}
		var dot int32
		if q.signs {
			dot = dotSignsGeneric(q.data, record[:q.size])
		} else {
			dot = dotNibblesGeneric(q.data, record[:q.size])
		}
		factors := (*[factorsSize]byte)(record[q.size:])
		factor := func(at int) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(factors[at:])) }
		centre := p.Centres[binary.LittleEndian.Uint32(factors[12:])&uint32(len(p.Centres)-1)]
		// The conversions forbid fused multiply-adds.
		estimate := float32((float32(p.Step*float32(dot))+p.Bias)*factor(0)) + float32(p.Lean*factor(4))
		out[i] = estimate + (float32(centre.Reach*factor(8)) + centre.Base)
	}
	return true
}

// NibbleQuery is a query prepared for 4-bit codes. The zero value is ready for Set.
type NibbleQuery struct{ codeQuery }

// Set prepares the query, reusing its memory. values has a multiple of 64 elements, up to 16,384.
func (q *NibbleQuery) Set(values []int8) {
	requireCodeDim(len(values))
	q.reset(false, len(values)/2, len(values))
	copy(q.data, view.Bytes(values))
}

// PriceNibbles sets out[i] to the price of record rows[i]. A record is dim/2 bytes of code, then
// Factors. In each 64 dimensions, byte j holds dimension j in its low nibble and j+32 in its high
// one; dot is the sum of values[d] times nibble d.
func PriceNibbles(q *NibbleQuery, p *Pricing, records []byte, rows []uint32, out []float32) {
	q.price(p, records, rows, out)
}

func dotNibblesGeneric(values, code []byte) (dot int32) {
	for ; len(code) > 0; code, values = code[codeStep/2:], values[codeStep:] {
		group := (*[codeStep]byte)(values)
		for j, pair := range (*[codeStep / 2]byte)(code) {
			dot += int32(int8(group[j]))*int32(pair&15) + int32(int8(group[j+codeStep/2]))*int32(pair>>4)
		}
	}
	return dot
}
