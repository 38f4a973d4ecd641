package filter

import (
	"maps"
	"sync"
	"weak"

	"github.com/winnow/winnow/internal/rows"
)

// keptMasks is a prepared filter's rows in each part that it has met. Parts are immutable and
// deletes are applied afterwards, so nothing here goes stale.
type keptMasks struct {
	mu    sync.RWMutex
	parts map[keptKey]keptRows
}

// keptKey is weak so that a filter does not keep a merged part alive.
type keptKey struct {
	part    weak.Pointer[Part]
	negated bool
}

func (k *keptMasks) load(key keptKey) (keptRows, bool) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	kept, ok := k.parts[key]
	return kept, ok
}

func (k *keptMasks) store(key keptKey, kept keptRows) {
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.parts, func(key keptKey, _ keptRows) bool { return key.part.Value() == nil })
	k.parts[key] = kept
}

// keptRows holds masks, or rows if there are few.
type keptRows struct {
	masks []uint64
	rows  []uint32
	count int
}

// granulesPerKeptRow is how rare a prepared filter's rows must be to be kept as a list: masks are
// quicker to use, but a thousand small tenants should not hold a thousand whole masks.
const granulesPerKeptRow = 16

func (e *Evaluator) bindPrepared(x *Expr, negated bool) *node {
	key := keptKey{weak.Make(e.part), negated}
	kept, ok := x.kept.load(key)
	if !ok {
		if kept = e.keep(e.bind(x.operands[0], negated)); !e.stopped {
			x.kept.store(key, kept)
		}
	}
	if kept.masks != nil {
		return e.bindMasks(kept.masks, kept.count, false)
	}
	n := e.newNode(formRows)
	n.rows = kept.rows
	return e.measureSet(n, kept.count, false)
}

func (e *Evaluator) keep(n *node) keptRows {
	masks := make([]uint64, e.granules())
	e.paint(n, masks, 0)
	kept := keptRows{count: countBits(masks)}
	if kept.count > len(masks)/granulesPerKeptRow {
		kept.masks = masks
		return kept
	}
	for granule, mask := range masks {
		kept.rows = rows.Append(kept.rows, granule, mask)
	}
	return kept
}
