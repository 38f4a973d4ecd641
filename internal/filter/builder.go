package filter

import "strings"

// Builder stages one attribute of rows that are not yet in a part. The zero value is empty.
type Builder struct {
	ragged
	typ       Type
	keys      []key // in order of first use; a staged code is a place here
	places    map[key]uint32
	tailBytes int
}

// Add gives a row its value, which Schema.TypeWith has passed. Rows must rise, and those left out lack the attribute.
func (b *Builder) Add(row int, v Value) {
	switch v.kind {
	case kindNull:
		return
	case kindList:
		for _, element := range v.list {
			b.addScalar(element)
		}
	default:
		b.addScalar(v)
	}
	b.endRow(uint32(row), v.kind == kindList)
}

func (b *Builder) addScalar(v Value) {
	k := keyOf(v)
	code, ok := b.places[k]
	if !ok {
		if b.places == nil {
			b.places, b.typ = map[key]uint32{}, v.kind.typ()
		}
		k.tail = strings.Clone(k.tail) // it may be a slice of something far larger
		code = uint32(len(b.keys))
		b.keys, b.places[k] = append(b.keys, k), code
		b.tailBytes += len(k.tail)
	}
	b.codes = append(b.codes, code)
}

// Size estimates the bytes that b holds.
func (b *Builder) Size() int {
	const perKey, perGranule = 80, 20
	return 4*(len(b.codes)+len(b.starts)) + perGranule*len(b.present) + perKey*len(b.keys) + b.tailBytes
}

func (b *Builder) row(row uint32, list []uint32) (codes []uint32, present, listed bool) {
	if b == nil || !hasBit(b.present, row) {
		return list, false, false
	}
	return append(list, b.codesOf(row)...), true, hasBit(b.listed, row)
}

func (b *Builder) key(code uint32) key { return b.keys[code] }

func (b *Builder) values() (Type, int) {
	if b == nil {
		return Untyped, 0
	}
	return b.typ, len(b.keys)
}
