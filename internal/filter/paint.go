package filter

import (
	"crypto/subtle"
	"slices"

	"github.com/winnow/winnow/internal/view"
)

// paint writes the masks of every row that n admits. It may use the scratch masks from level on.
func (e *Evaluator) paint(n *node, out []uint64, level int) {
	switch n.form {
	case formAnd:
		e.paintAnd(n, out, level)
		return
	case formOr:
		e.paintOr(n, out, level)
		return
	case formCodes:
		e.paintCodes(n, out)
		if n.negated {
			toggle(out, n.column.present)
		}
		return
	case formMasks:
		copy(out, n.masks)
		e.meter.Bytes += int64(len(out)) * wordBytes
	case formRows:
		clear(out)
		for _, row := range n.rows {
			setBit(out, row)
		}
	}
	if n.negated {
		for i := range out {
			out[i] = ^out[i]
		}
		e.trim(0, out)
	}
}

// toggle is exclusive or, for which the standard library has vector code on every architecture.
func toggle(out, other []uint64) {
	subtle.XORBytes(view.Bytes(out), view.Bytes(out), view.Bytes(other))
}

func (e *Evaluator) scratchAt(level int) []uint64 {
	for len(e.scratch) <= level {
		e.scratch = append(e.scratch, nil)
	}
	e.scratch[level] = slices.Grow(e.scratch[level][:0], e.granules())[:e.granules()]
	return e.scratch[level]
}

func (e *Evaluator) paintAnd(n *node, out []uint64, level int) {
	if len(n.operands) == 0 {
		e.fillOnes(0, out)
		return
	}
	e.paint(n.operands[0], out, level)
	for _, operand := range n.operands[1:] {
		narrowCost := e.narrowCost(operand, n.count)
		switch {
		case e.spend(min(narrowCost, operand.paintCost)):
			clear(out) // rows that have not passed every operand are not known to be eligible
			return
		case narrowCost < operand.paintCost:
			e.narrow(operand, 0, out)
		default:
			scratch := e.scratchAt(level)
			e.paint(operand, scratch, level+1)
			intersect(out, scratch)
		}
	}
}

func (e *Evaluator) paintOr(n *node, out []uint64, level int) {
	clear(out)
	for _, operand := range n.operands {
		if e.spend(operand.paintCost) {
			return
		}
		if operand.form == formCodes && !operand.negated && operand.count <= len(out) {
			for _, r := range operand.runs {
				e.addRun(operand.column, r, out)
			}
			continue
		}
		scratch := e.scratchAt(level)
		e.paint(operand, scratch, level+1)
		for i, mask := range scratch {
			out[i] |= mask
		}
	}
}

// paintCodes may toggle rows because shelves exist only where no row is in two runs.
func (e *Evaluator) paintCodes(n *node, out []uint64) {
	c, blank := n.column, true
	for _, r := range n.runs {
		if _, shelved := e.runCost(c, r); !shelved {
			continue
		}
		for _, code := range [...]uint32{r.to, r.from} {
			shelf, gap := c.nearestShelf(code, len(out))
			if blank {
				clear(out[copy(out, shelf):])
			} else {
				toggle(out[:len(shelf)], shelf)
			}
			c.flip(out, gap)
			blank, e.meter.Bytes = false, e.meter.Bytes+int64(len(shelf))*wordBytes
			e.countEntries(c, gap)
		}
	}
	if blank {
		clear(out)
	}
	for _, r := range n.runs {
		if _, shelved := e.runCost(c, r); !shelved {
			e.addRun(c, r, out)
		}
	}
}

func (e *Evaluator) addRun(c *Column, r run, out []uint64) {
	c.add(out, r)
	e.countEntries(c, r)
}

func (e *Evaluator) countEntries(c *Column, r run) {
	e.meter.Predicates += c.size(r)
	e.meter.Bytes += c.bytes(r)
}
