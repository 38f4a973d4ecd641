package impact

import (
	"math"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
)

// MaxImpact is the impact of an element's largest weight in a part.
const MaxImpact = 255

// Form is how a list is laid out. A block is the list's postings in one granule.
type Form uint8

// The forms.
const (
	// Absent is the form of an element that the part lacks.
	Absent Form = iota
	// Rare lists name each block that they have, in a Rarity.
	Rare
	// Common lists have a maximum and a block offset for every granule.
	Common
	// Full lists have a maximum for every granule and four bits for every row.
	Full
)

// cutoffs are the reciprocals of the shares of rows from which a list is Common, and Full.
type cutoffs struct{ common, full uint64 }

// ladder goes from the smallest part to the fastest. Common costs three bytes a granule and spares
// each query a pass over the list's blocks; Full costs 33, and decodes with no scatter.
var ladder = [...]cutoffs{{192, 16}, {256, 18}, {320, 21}, {400, 24}, {600, 28}, {1024, 32}}

const (
	// postingBudget is the size that a part may grow to by climbing the ladder, in bytes a posting.
	postingBudget = 11.4
	// fewPostings stay Rare in any part: the other forms are padded to cache lines.
	fewPostings = 48
	highImpact  = 224
	// headBytes precede a list's key: code, rows, peak, blocks and form, and the key's length.
	headBytes = 18
)

// List describes an element's postings in a part.
type List struct {
	// At is where in Part.Lists the granule maxima start, or the Rarities of a Rare list. The
	// region maxima end there.
	At uint64
	// Code is the element's number in the part.
	Code uint32
	// Rows and Blocks count the rows and granules that hold the element, deleted or not.
	Rows, Blocks uint32
	// Peak is the weight that MaxImpact stands for. Only Outliers are above it.
	Peak float32
	Form Form
}

// Rarity describes one block of a Rare list. The list's postings follow its last Rarity.
type Rarity = kernels.Rarity

// Rarities returns the blocks of a Rare list, and where in Lists its postings start.
func (p *Part) Rarities(list *List) ([]Rarity, uint64) {
	end := list.At + 4*uint64(list.Blocks)
	return view.As[Rarity](p.lists[list.At:end]), end
}

// readHead sets list from the head at offset, and returns its key.
func (p *Part) readHead(offset uint64, list *List) []byte {
	head := p.lists[offset:][:headBytes]
	list.Code, list.Rows, list.Peak = le.Uint32(head), le.Uint32(head[4:]), math.Float32frombits(le.Uint32(head[8:]))
	list.Blocks, list.Form = le.Uint32(head[12:])&(1<<24-1), Form(head[15])
	list.At = offset + headBytes + uint64(le.Uint16(head[16:]))
	key := p.lists[offset+headBytes : list.At]
	if list.Form != Rare {
		list.At += uint64(p.Regions())
		list.At += uint64(padding(list.At))
	}
	return key
}

// A posting is a row and its impact, while a part is built.
func granuleOf(posting uint32) uint32 { return posting >> 8 / rows.Granule }

func (c cutoffs) form(postings, rows uint64) Form {
	switch {
	case postings > fewPostings && postings*c.full >= rows:
		return Full
	case postings > fewPostings && postings*c.common >= rows:
		return Common
	}
	return Rare
}

// chooseCutoffs climbs the ladder as far as the budget goes.
func (w *writer) chooseCutoffs() {
	const elementBytes, rareBytes = 40, 5 // about: a dictionary entry and head; a posting and its share of a Rarity
	granules := uint64(regionsOf(int(w.Rows)) * kernels.RegionGranules)
	fixed := w.recordBytes() + 8*w.Rows + elementBytes*uint64(len(w.keys))
	w.cutoffs = ladder[0]
	for _, c := range ladder[1:] {
		size := fixed
		for _, total := range w.totals {
			n := uint64(total)
			size += [...]uint64{Rare: rareBytes * n, Common: 3*granules + 2*n, Full: 33 * granules}[c.form(n, w.Rows)]
		}
		if float64(size) > postingBudget*float64(w.Postings) {
			return
		}
		w.cutoffs = c
	}
}

// appendList writes the list of one element.
func (w *writer) appendList(code uint32, postings []uint32) {
	form := w.cutoffs.form(uint64(len(postings)), w.Rows)
	blocks, high := uint32(1), uint64(0)
	for i, posting := range postings {
		if i > 0 && granuleOf(posting) != granuleOf(postings[i-1]) {
			blocks++
		}
		if posting&255 >= highImpact {
			high++
		}
	}
	if len(postings) > fewPostings {
		w.Long, w.High = w.Long+uint64(len(postings)), w.High+high
	}
	for _, word := range [...]uint32{code, uint32(len(postings)), math.Float32bits(w.peaks[code]), blocks | uint32(form)<<24} {
		w.buffer = le.AppendUint32(w.buffer, word)
	}
	w.buffer = append(le.AppendUint16(w.buffer, uint16(len(w.keys[code]))), w.keys[code]...)
	switch form {
	case Rare:
		w.appendRarities(postings)
		w.appendPostings(postings)
	case Common:
		w.appendMaxima(postings)
		w.appendOffsets(postings)
		w.appendPostings(postings)
	default:
		w.appendNibbles(postings, w.appendMaxima(postings))
	}
}

func (w *writer) appendRarities(postings []uint32) {
	for i := 0; i < len(postings); {
		first, granule, maximum := i, granuleOf(postings[i]), uint32(0)
		for ; i < len(postings) && granuleOf(postings[i]) == granule; i++ {
			maximum = max(maximum, postings[i]&255)
		}
		w.buffer = le.AppendUint32(w.buffer, granule<<14|uint32(i-first-1)<<8|maximum)
	}
}

func (w *writer) appendPostings(postings []uint32) {
	out := view.As[[2]byte](w.extend(2 * len(postings)))
	for i, posting := range postings {
		out[i] = [2]byte{byte(posting >> 8 % rows.Granule), byte(posting)}
	}
}

// appendMaxima writes the region maxima and then, on a cache line, the granule maxima, which it returns.
func (w *writer) appendMaxima(postings []uint32) []byte {
	regions := regionsOf(int(w.Rows))
	w.extend(padding(w.offset() + uint64(regions)))
	out := w.extend(regions + regions*kernels.RegionGranules)
	maxima := out[regions:]
	for _, posting := range postings {
		maxima[granuleOf(posting)] = max(maxima[granuleOf(posting)], byte(posting))
	}
	for granule, maximum := range maxima {
		out[granule/kernels.RegionGranules] = max(out[granule/kernels.RegionGranules], maximum)
	}
	return maxima
}

// appendOffsets writes how many postings precede each granule, as kernels.Postings lays that out.
func (w *writer) appendOffsets(postings []uint32) {
	granules := regionsOf(int(w.Rows)) * kernels.RegionGranules
	low, high := w.scratch[:0], []byte(nil)
	for granule, before := 0, 0; granule <= granules; granule++ {
		for before < len(postings) && granuleOf(postings[before]) < uint32(granule) {
			before++
		}
		low = le.AppendUint16(low, uint16(before))
		if granule%kernels.OffsetStride == 0 {
			high = le.AppendUint32(high, uint32(before))
		}
	}
	w.buffer, w.scratch = append(append(w.buffer, low...), high...), low
}

// appendNibbles writes each row's impact in fifteenths of its granule's maximum, rounded up.
func (w *writer) appendNibbles(postings []uint32, maxima []byte) {
	out := w.extend(len(maxima) * rows.Granule / 2)
	for _, posting := range postings {
		granule, row := granuleOf(posting), posting>>8%rows.Granule
		maximum := uint32(maxima[granule])
		nibble := (15*(posting&255) + maximum - 1) / maximum
		out[granule*rows.Granule/2+row%16*2+row/32] |= byte(nibble << (row / 16 % 2 * 4))
	}
}
