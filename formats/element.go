package formats

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/x448/float16"

	"github.com/winnow/winnow/internal/view"
)

// element is the type of the values in a binary matrix, in NumPy's terms.
type element struct {
	// kind is f, i, u or b for numbers and booleans; U or S for text in UTF-32 or bytes; M for instants.
	kind      byte
	size      int
	bigEndian bool
	tick      time.Duration // the unit of an instant
}

var (
	float32Element = element{kind: 'f', size: 4}
	int32Element   = element{kind: 'i', size: 4}
	int8Element    = element{kind: 'i', size: 1}
	uint8Element   = element{kind: 'u', size: 1}
)

func (e element) isNumber() bool { return strings.IndexByte("fiub", e.kind) >= 0 }

// toLittleEndian reorders the bytes of a run of elements in place.
func (e element) toLittleEndian(raw []byte) {
	if !e.bigEndian || e.kind == 'S' {
		return
	}
	unit := e.size
	if e.kind == 'U' {
		unit = 4
	}
	for word := range slices.Chunk(raw, unit) {
		slices.Reverse(word)
	}
}

// floats returns a run of little-endian numbers as float32s: raw itself if that is what it
// holds, and otherwise a conversion in buffer.
func (e element) floats(raw []byte, buffer []float32) []float32 {
	switch e.size {
	case 1:
		return convertIntegers[int8, uint8](e, raw, buffer)
	case 2:
		if e.kind == 'f' {
			for i, half := range view.As[float16.Float16](raw) {
				buffer[i] = half.Float32()
			}
			return buffer
		}
		return convertIntegers[int16, uint16](e, raw, buffer)
	case 4:
		if e.kind == 'f' {
			return view.As[float32](raw)
		}
		return convertIntegers[int32, uint32](e, raw, buffer)
	}
	if e.kind == 'f' {
		return convert[float64](raw, buffer)
	}
	return convertIntegers[int64, uint64](e, raw, buffer)
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float64
}

func convertIntegers[Signed, Unsigned number](e element, raw []byte, buffer []float32) []float32 {
	if e.kind == 'i' {
		return convert[Signed](raw, buffer)
	}
	return convert[Unsigned](raw, buffer)
}

func convert[T number](raw []byte, buffer []float32) []float32 {
	for i, x := range view.As[T](raw) {
		buffer[i] = float32(x)
	}
	return buffer
}

// bits returns one little-endian number, zero-extended.
func (e element) bits(raw []byte) uint64 {
	var word [8]byte
	copy(word[:], raw[:e.size])
	return binary.LittleEndian.Uint64(word[:])
}

// integer returns one little-endian integer of either sign.
func (e element) integer(raw []byte) int64 {
	if e.kind == 'u' {
		return int64(e.bits(raw))
	}
	unused := 64 - 8*e.size
	return int64(e.bits(raw)<<unused) >> unused
}

// cell returns one little-endian element.
func (e element) cell(raw []byte) (cell, error) {
	switch e.kind {
	case 'b':
		return boolCell(raw[0] != 0), nil
	case 'i':
		return intCell(e.integer(raw)), nil
	case 'u':
		return cell{kind: numberCell, text: strconv.FormatUint(e.bits(raw), 10)}, nil
	case 'f':
		if e.size == 8 {
			return floatCell(math.Float64frombits(e.bits(raw)), 64), nil
		}
		var buffer [1]float32
		return floatCell(float64(e.floats(raw, buffer[:])[0]), 32), nil
	case 'U':
		return cell{kind: stringCell, text: strings.TrimRight(string(view.As[rune](raw)), "\x00")}, nil
	case 'S':
		return bytesCell(bytes.TrimRight(raw, "\x00")), nil
	}
	const notATime = math.MinInt64
	ticks := e.integer(raw)
	if ticks == notATime {
		return cell{}, nil
	}
	return instantCell(ticks, e.tick)
}
