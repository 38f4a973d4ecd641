package filter

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/work"
)

// Source is a *Builder or a *Column. A nil one holds no values.
type Source interface {
	row(row uint32, list []uint32) (codes []uint32, present, listed bool)
	key(code uint32) key
	// values returns the type and number of the distinct values.
	values() (Type, int)
}

func (c *Column) values() (Type, int) {
	if c == nil {
		return Untyped, 0
	}
	return Type(c.Type), len(c.heads)
}

const (
	// rareBelow is the share of rows, as a divisor, under which an attribute stays ragged:
	// slower to test, but no longer mostly empty lanes.
	rareBelow = 16
	// gatherStep is the rows gathered between looks at the context.
	gatherStep = 1 << 16
)

// Write writes the column whose row i is order[i], a row of one of sources.
// Values that no row keeps are dropped.
func Write(ctx context.Context, w section.Writer, sources []Source, order []rows.Ref) error {
	var c Column
	used, err := c.gather(ctx, sources, order)
	if err != nil {
		return err
	}
	c.recode(used)
	if err := ctx.Err(); err != nil {
		return err
	}
	c.postings = invert(&c.ragged, len(c.heads), c.Lists == 0)
	if c.Lists == 0 && int(c.Present) >= len(order)/rareBelow {
		c.Width = laneWidth(len(c.heads))
		c.packed, c.ragged = pack(&c.ragged, c.Width), ragged{present: c.present}
	}
	c.write(w)
	return nil
}

// usedKey is a key of one source, and the provisional code that gather gave it.
type usedKey struct {
	key
	code uint32
}

// gather copies the rows into c.ragged.
func (c *Column) gather(ctx context.Context, sources []Source, order []rows.Ref) (used []usedKey, err error) {
	provisional := make([][]uint32, len(sources)) // plus one, so that zero is a key not yet used
	for i, source := range sources {
		if source == nil {
			continue
		}
		if t, n := source.values(); n > 0 {
			if c.Type != uint32(Untyped) && c.Type != uint32(t) {
				return nil, fmt.Errorf("%w: an attribute holds both %ss and %ss", ErrType, Type(c.Type), t)
			}
			c.Type, provisional[i] = uint32(t), make([]uint32, n)
		}
	}
	err = work.Crew{}.Split(ctx, "", len(order), gatherStep, func(_, lo, hi int) {
		for row := lo; row < hi; row++ {
			ref := order[row]
			source, places, first := sources[ref.Part], provisional[ref.Part], len(c.codes)
			if source == nil {
				continue
			}
			var present, listed bool
			if c.codes, present, listed = source.row(ref.Row, c.codes); !present {
				continue
			}
			for i, code := range c.codes[first:] {
				if places[code] == 0 {
					used = append(used, usedKey{source.key(code), uint32(len(used))})
					places[code] = uint32(len(used))
				}
				c.codes[first+i] = places[code] - 1
			}
			c.endRow(uint32(row), listed)
			if c.Present++; listed {
				c.Lists++
			}
		}
	})
	c.extend(len(order))
	if len(c.codes) >= math.MaxInt32 {
		return nil, fmt.Errorf("%w: an attribute has more than %d values in one part", ErrValue, math.MaxInt32)
	}
	return used, err
}

// recode makes the dictionary, and replaces provisional codes with places in it.
func (c *Column) recode(used []usedKey) {
	slices.SortFunc(used, func(a, b usedKey) int { return a.compare(b.key) })
	final := make([]uint32, len(used))
	c.tailStarts = []uint64{0}
	for i, u := range used {
		if i == 0 || u.key != used[i-1].key {
			c.heads, c.tails = append(c.heads, u.head), append(c.tails, u.tail...)
			c.tailStarts = append(c.tailStarts, uint64(len(c.tails)))
		}
		final[u.code] = uint32(len(c.heads) - 1)
	}
	if len(c.tails) == 0 {
		c.tailStarts = nil
	}
	for i, code := range c.codes {
		c.codes[i] = final[code]
	}
}
