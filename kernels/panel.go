package kernels

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/winnow/winnow/asm"
	"github.com/winnow/winnow/cpu"
	"github.com/winnow/winnow/internal/view"
)

// A Panel is the right-hand side of a matrix product of small integers, packed so that one
// instruction multiplies many rows. Every value, on both sides, must be from -31 to 31; others give
// wrong products. The zero value is ready for Reset.
type Panel struct {
	dim int
	// packed is strips of 16 rows. Each cache line of a strip has four dimensions of every row,
	// with panelOffset added. All three slices have room for a multiple of tileColumns rows.
	packed         []byte
	scales, biases []float32
}

const (
	panelOffset = 32
	stripRows   = 16
	// tileColumns and tileRows are the most right and left rows that the assembly holds at once.
	tileColumns = 32
	tileRows    = 4
	// panelPiece is the bytes of a panel that every left row meets before the next: they stay in L2.
	panelPiece = 96 << 10
)

// Reset empties the panel, keeping its memory, for rows of dim values: a multiple of 64, up to 16,384.
func (p *Panel) Reset(dim int) {
	requireCodeDim(dim)
	p.dim, p.scales, p.biases = dim, p.scales[:0], p.biases[:0]
}

// Len returns the number of rows added.
func (p *Panel) Len() int { return len(p.scales) }

// Add appends a row. It allocates only when the panel outgrows its memory.
func (p *Panel) Add(values []int8, scale, bias float32) {
	require(p.dim > 0 && len(values) == p.dim, "Panel.Add needs as many values as Reset was given")
	row := p.Len()
	if row%tileColumns == 0 {
		p.reserve(row + tileColumns)
	}
	p.scales, p.biases = append(p.scales, scale), append(p.biases, bias)
	strip := view.As[[8][stripRows]uint32](p.packed[row/stripRows*stripRows*p.dim:][:stripRows*p.dim])
	source, column := view.Bytes(values), uint(row)%stripRows
	for i := range strip {
		lines, from := &strip[i], (*[32]byte)(source[32*i:])
		pack := func(j int) {
			// Flipping the sign of a 6-bit number adds 32 to it.
			x := binary.LittleEndian.Uint64(from[8*j:])&(0x3f*everyByte) ^ panelOffset*everyByte
			lines[2*j][column], lines[2*j+1][column] = uint32(x), uint32(x>>32)
		}
		pack(0)
		pack(1)
		pack(2)
		pack(3)
	}
}

func (p *Panel) reserve(rows int) {
	if len(p.packed) < rows*p.dim {
		grown := view.Aligned(max(rows*p.dim, 2*len(p.packed)))
		copy(grown, p.packed)
		p.packed = grown
	}
	p.scales, p.biases = slices.Grow(p.scales, tileColumns), slices.Grow(p.biases, tileColumns)
}

// Products multiplies len(leftScales) rows of left by the panel's rows:
//
//	out[i*Len()+j] = float32(left[i]·row[j])*scale[j]*leftScales[i] + bias[j]
//
// It does not change the panel, so goroutines may call it at once.
func (p *Panel) Products(left []int8, leftScales, out []float32) {
	require(len(left) == len(leftScales)*p.dim, "Panel.Products needs one row of left for each scale")
	require(uint64(len(out)) >= uint64(len(leftScales))*uint64(p.Len()), "Panel.Products needs an element of out for each pair")
	tiled := cpu.Active().Level >= cpu.AVX2 || cpu.Active().Dot
	for first := 0; first < p.Len(); {
		end := min(first+max(panelPiece/p.dim&^(tileColumns-1), tileColumns), p.Len())
		for i := 0; i < len(leftScales); {
			height := 1
			if tiled && len(leftScales)-i >= tileRows {
				height = tileRows
			}
			p.productsPiece(left[i*p.dim:], leftScales[i:i+height], first, end, out[i*p.Len()+first:])
			i += height
		}
		first = end
	}
}

//go:noinline
func (p *Panel) productsPiece(left []int8, leftScales []float32, first, end int, out []float32) {
	right, scales, biases, stride := p.packed[first*p.dim:], p.scales[first:end], p.biases[first:end], 4*p.Len()
	switch target, tall := cpu.Active(), len(leftScales) == tileRows; {
	case target.Level == cpu.AVX512 && target.Dot && tall:
		asm.Products4AVX512Dot(left, leftScales, p.dim, right, scales, biases, out, stride)
	case target.Level == cpu.AVX512 && target.Dot:
		asm.Products1AVX512Dot(left, leftScales, p.dim, right, scales, biases, out, stride)
	case target.Level == cpu.AVX512 && tall:
		asm.Products4AVX512(left, leftScales, p.dim, right, scales, biases, out, stride)
	case target.Level == cpu.AVX512:
		asm.Products1AVX512(left, leftScales, p.dim, right, scales, biases, out, stride)
	case target.Level == cpu.AVX2 && tall:
		asm.Products4AVX2(left, leftScales, p.dim, right, scales, biases, out, stride)
	case target.Level == cpu.AVX2:
		asm.Products1AVX2(left, leftScales, p.dim, right, scales, biases, out, stride)
	case target.Dot && tall:
		asm.Products4NEONDot(left, leftScales, p.dim, right, scales, biases, out, stride)
	case target.Dot:
		asm.Products1NEONDot(left, leftScales, p.dim, right, scales, biases, out, stride)
	case target.Level == cpu.NEON:
		asm.Products1NEON(left, leftScales, p.dim, right, scales, biases, out, stride)
	default:
		productsGeneric(left[:p.dim], leftScales[0], right, scales, biases, out)
	}
}

// productsGeneric multiplies four dimensions at a time in one 64-bit product: with one side's
// values in 16-bit fields and the other's in reverse, the top field collects the four products.
func productsGeneric(left []int8, leftScale float32, right []byte, scales, biases, out []float32) {
	const evenBytes = 0x00ff00ff00ff00ff
	lines := view.As[[stripRows]uint32](right)
	for first := 0; first < len(scales); first += stripRows {
		var dots [stripRows]int32
		var sum int32
		for d := 0; d < len(left); d, lines = d+4, lines[1:] {
			v := (*[4]int8)(left[d:])
			sum += int32(v[0]) + int32(v[1]) + int32(v[2]) + int32(v[3])
			reversed := int64(v[0])<<48 + int64(v[2])<<32 + int64(v[1])<<16 + int64(v[3])
			for j, quad := range &lines[0] {
				fields := int64((uint64(quad) | uint64(quad)<<24&^math.MaxUint32) & evenBytes)
				dots[j] += int32((fields*reversed + 1<<47) >> 48) // rounding undoes borrows from below
			}
		}
		for j := first; j < min(first+stripRows, len(scales)); j++ {
			out[j] = float32(float32(dots[j-first]-panelOffset*sum)*scales[j]*leftScale) + biases[j]
		}
	}
}
