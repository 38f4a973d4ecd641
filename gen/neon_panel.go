package main

import (
	"fmt"

	. "github.com/winnow/winnow/gen/a64"
)

func init() {
	neonFamily("panel", func() {
		neonProducts(neonBase, 1)
		neonProducts(neonDot, 1)
		neonProducts(neonDot, 4)
	})
}

// neonTile is the state of a products kernel: some left rows against one strip of the panel.
type neonTile struct {
	left       []R
	right, dim R
	count      R
	sums       []V // four for each left row
	values     []V // 16 dimensions of each left row
	line       []V // four dimensions of the strip
}

func neonProducts(n neon, height int) {
	n.kernel(fmt.Sprintf("Products%d", height), productsSignature, fmt.Sprintf(productsDoc, height))
	s := neonTile{
		left: []R{Base("left")}, right: Base("right"), dim: Integer("dim"), count: Reg(),
		sums: Vecs(4 * height), values: Vecs(height), line: Vecs(4),
	}
	for i := 1; i < height; i++ {
		s.left = append(s.left, Reg())
		Emit("ADD %v, %v, %v", s.dim, s.left[i-1], s.left[i])
	}
	corrections := s.corrections()
	scales, biases, leftScales, out, stride, remaining := Base("scales"), Base("biases"), Base("leftScales"), Base("out"), Integer("stride"), Length("scales")
	row, to, scale, bias := Reg(), Reg(), s.line, Vecs(4)

	Label("tile")
	if n.dot {
		s.multiplyByDots()
	} else {
		s.multiplyByWidening()
	}
	Load(scales, scale...)
	Load(biases, bias...)
	Emit("MOVD %v, %v", out, row)
	for i := range s.left {
		sums, shared := s.sums[4*i:][:4], s.values[0]
		Emit("VDUP %v.S[%d], %v.S4", corrections, i, shared)
		for j, sum := range sums {
			SUB32(sum, sum, shared)
			SCVTF(sum, sum)
			FMUL32(sum, sum, scale[j])
		}
		Emit("FMOVS %d(%v), %s", 4*i, leftScales, shared.F())
		Emit("VDUP %v.S[0], %v.S4", shared, shared)
		for j, sum := range sums {
			FMUL32(sum, sum, shared)
			FADD32(sum, sum, bias[j])
		}
		Emit("MOVD %v, %v", row, to)
		storeColumns(fmt.Sprint("row", i), sums, to, remaining)
		Emit("ADD %v, %v", stride, row)
	}
	Emit("ADD $64, %v", out)
	Emit("SUBS $16, %v", remaining)
	Emit("BGT tile")
	Emit("RET")
}

// eachDimension runs body on every step dimensions, and puts the left rows back at their starts.
func (s *neonTile) eachDimension(label string, step int, body func()) {
	Emit("MOVD %v, %v", s.dim, s.count)
	While(label, s.count, step, body)
	for _, row := range s.left {
		Emit("SUB %v, %v", s.dim, row)
	}
}

// corrections returns, in a lane for each left row, what the right side's offset adds to its products.
func (s *neonTile) corrections() V {
	sums, corrections := s.line, Vec()
	Clear(sums...)
	s.eachDimension("sum", 16, func() {
		for i, row := range s.left {
			Load(row, s.values[i])
			SADDLP8(s.values[i], s.values[i])
			SADALP16(sums[i], s.values[i])
		}
	})
	sumFour(sums, ADDP32)
	Emit("VSHL $%d, %v.S4, %v.S4", rightOffsetShift, sums[0], corrections)
	return corrections
}

func (s *neonTile) multiplyByDots() {
	Clear(s.sums...)
	s.eachDimension("step", 16, func() {
		for i, row := range s.left {
			Load(row, s.values[i])
		}
		for lane := range 4 {
			Load(s.right, s.line...)
			for k, sum := range s.sums {
				SDOTLane(sum, s.line[k%4], s.values[k/4], lane)
			}
		}
	})
}

// multiplyByWidening takes one left row. It sums 16 products in 16 bits: 16*63*31 is below 32768.
func (s *neonTile) multiplyByWidening() {
	narrow, wide := Vecs(8), Vecs(8)
	Clear(wide...)
	s.eachDimension("step", 64, func() {
		low, high := SMULL8, SMULL8High
		for range 16 {
			Emit("VLD1R.P 4(%v), [%v.S4]", s.left[0], s.values[0])
			Load(s.right, s.line...)
			for j, right := range s.line {
				low(narrow[2*j], right, s.values[0])
				high(narrow[2*j+1], right, s.values[0])
			}
			low, high = SMLAL8, SMLAL8High
		}
		for j := range narrow {
			SADALP16(wide[j], narrow[j])
		}
	})
	for j, sum := range s.sums {
		ADDP32(sum, wide[2*j], wide[2*j+1])
	}
}

// storeColumns stores 16 results, or as many as remain.
func storeColumns(label string, results []V, to, remaining R) {
	Emit("CMP $16, %v", remaining)
	Emit("BGE %sWhole", label)
	for column := range 15 {
		Emit("VST1.P %v.S[%d], 4(%v)", results[column/4], column%4, to)
		Emit("CMP $%d, %v", column+1, remaining)
		Emit("BEQ %sStored", label)
	}
	Label(label + "Whole")
	Store(to, results...)
	Label(label + "Stored")
}
