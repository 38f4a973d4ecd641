package filter

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"
)

// key is a scalar in a form that sorts as its type does: by head, then by tail.
//
//	type     head                                 tail
//	string   its first eight bytes                all of it
//	number   the greatest float64 not above it    what an integer has beyond that, or wholeFloat
//	boolean  0 or 1
//	time     Unix seconds                         nanoseconds, unless zero
//
// So integers and floats share one exact order, and most comparisons end at the head.
type key struct {
	head uint64
	tail string
}

// wholeFloat tells 3.0 from 3, so that each reads back as it was put. It sorts between no tail and
// any two-byte remainder, which leaves the two adjacent.
const wholeFloat = "\x00"

const signBit = 1 << 63

func (k key) compare(other key) int {
	if k.head != other.head {
		return cmp.Compare(k.head, other.head)
	}
	return strings.Compare(k.tail, other.tail)
}

func keyOf(v Value) key {
	switch v.kind {
	case kindString:
		var head [8]byte
		copy(head[:], v.text)
		return key{binary.BigEndian.Uint64(head[:]), v.text}
	case kindInt:
		return intKey(int64(v.bits))
	case kindFloat:
		if isInt64(v.float()) {
			return key{floatHead(v.float()), wholeFloat}
		}
		return key{head: floatHead(v.float())}
	case kindTime:
		if v.nanos != 0 {
			return key{v.bits ^ signBit, string(binary.BigEndian.AppendUint32(nil, uint32(v.nanos)))}
		}
		return key{head: v.bits ^ signBit}
	}
	return key{head: v.bits}
}

func intKey(n int64) key {
	below := float64(n)
	if !isInt64(below) || int64(below) > n {
		below = math.Nextafter(below, math.Inf(-1))
	}
	k := key{head: floatHead(below)}
	if rest := n - int64(below); rest != 0 { // under 1,024, the widest gap between floats in int64's range
		k.tail = string(binary.BigEndian.AppendUint16(nil, uint16(rest)))
	}
	return k
}

func isInt64(f float64) bool { return f >= -signBit && f < signBit && f == math.Trunc(f) }

func floatHead(f float64) uint64 {
	if f < 0 {
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | signBit // negative zero joins zero
}

// value is the inverse of keyOf. It copies the tail, which may lie in a mapping.
func (k key) value(t Type) Value {
	switch t {
	case Strings:
		return String(strings.Clone(k.tail))
	case Booleans:
		return Bool(k.head != 0)
	case Times:
		return Value{kind: kindTime, bits: k.head ^ signBit, nanos: int32(k.tailNumber())}
	}
	f := math.Float64frombits(k.head ^ signBit)
	if k.head < signBit {
		f = math.Float64frombits(^k.head)
	}
	if k.tail == wholeFloat || !isInt64(f) {
		return Float(f)
	}
	return Int(int64(f) + k.tailNumber())
}

func (k key) tailNumber() (n int64) {
	for i := range len(k.tail) {
		n = n<<8 | int64(k.tail[i])
	}
	return n
}

// equals returns the first and the last key of type t that compare equal to k.
func (k key) equals(t Type) (first, last key) {
	if t == Numbers && len(k.tail) <= len(wholeFloat) {
		return key{head: k.head}, key{k.head, wholeFloat}
	}
	return k, k
}
