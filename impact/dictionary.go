package impact

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
)

// dictionary finds an element's list with two cache misses: a slot, then the head of the list,
// which holds the key. It probes linearly.
type dictionary struct {
	slots  []uint64 // the low bits of a key's hash, then one more than its list's offset; zero if free
	places []uint32 // the slot of each code
}

const (
	offsetBits = 40
	offsetMask = 1<<offsetBits - 1
)

// Hash returns the hash under which parts file an element's key.
func Hash(key []byte) uint64 { return xxhash.Sum64(key) }

// newDictionary leaves a third of the slots free: a failed search then reads about five.
func newDictionary(elements int) dictionary {
	return dictionary{make([]uint64, elements+elements/2+1), make([]uint32, elements)}
}

func (d *dictionary) home(hash uint64) int { return int(hash >> 32 * uint64(len(d.slots)) >> 32) }

func (d *dictionary) insert(code uint32, hash, offset uint64) {
	at := d.home(hash)
	for d.slots[at] != 0 {
		at = d.after(at)
	}
	d.slots[at], d.places[code] = hash<<offsetBits|(offset+1), uint32(at)
}

func (d *dictionary) after(at int) int {
	if at+1 == len(d.slots) {
		return 0
	}
	return at + 1
}

// probe returns the first slot from at on that may be the hash's, or -1.
func (d *dictionary) probe(hash uint64, at int) int {
	for range d.slots {
		if slot := d.slots[at]; slot == 0 {
			break
		} else if (slot^hash<<offsetBits)>>offsetBits == 0 {
			return at
		}
		at = d.after(at)
	}
	return -1
}

func (d *dictionary) offset(at int) uint64 { return d.slots[at]&offsetMask - 1 }

// Looking up many elements in many parts goes in three rounds, so that the misses of each overlap:
// PrefetchSlot, Probe, Resolve.

// PrefetchSlot starts loading what Probe will read.
func (p *Part) PrefetchSlot(hash uint64) {
	kernels.PrefetchBytes(view.Bytes(p.slots[p.home(hash):][:1]))
}

// Probe returns the slot to give Resolve, and starts loading what that will read.
func (p *Part) Probe(hash uint64) int {
	at := p.probe(hash, p.home(hash))
	if at >= 0 {
		kernels.PrefetchBytes(p.lists[p.offset(at):][:headBytes+8])
	}
	return at
}

// Resolve sets list to the element's, which is the zero List if the part lacks it.
func (p *Part) Resolve(key []byte, hash uint64, slot int, list *List) {
	for left := len(p.slots); slot >= 0 && left > 0; left-- {
		if bytes.Equal(p.readHead(p.offset(slot), list), key) {
			return
		}
		slot = p.probe(hash, p.after(slot))
	}
	*list = List{}
}

func (p *Part) elements() int { return len(p.places) }

func (p *Part) key(code uint32) []byte {
	var list List
	return p.readHead(p.offset(int(p.places[code])), &list)
}
