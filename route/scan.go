package route

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/rows"
)

// scanner searches what a traversal cannot: several dense legs, and rows that have no vector. It bounds each eligible row's score, leg by leg, in
// row order, and scores the rows whose bounds reach the threshold.
type scanner struct {
	*Searcher
	part     int
	granules []uint32
	masks    []uint64
	sums     []uint16
	rows     []boundedRow
	slots    []uint32
	keys     []float32
}

type boundedRow struct {
	bound float64
	row   uint32
	// matches is whether any leg has something to say of the row.
	matches bool
}

// run scans every part. If covered is given, it scans only the rows that those leading fields lack.
func (c *scanner) run(s *Searcher, covered []*Field) {
	c.Searcher = s
	for _, l := range s.legs {
		for _, q := range l.prepared[:len(l.models)] {
			if covered == nil {
				q.ReadyBounds()
			}
		}
	}
	for part, n := range s.query.Rows {
		first := 0
		if covered != nil && covered[part] != nil {
			first = covered[part].Len()
		}
		if e := s.query.Eligible[part]; first == n || e != nil && e.AtMost() == 0 {
			continue
		}
		if limit := s.query.MaxParts; first == 0 && limit > 0 && s.meter.Parts >= limit {
			s.overBudget = true
			continue
		}
		if first == 0 {
			s.meter.Parts++
		}
		c.part = part
		c.scanPart(uint32(first), uint32(n))
	}
}

func (c *scanner) scanPart(first, end uint32) {
	var eligible []uint64
	if e := c.query.Eligible[c.part]; e != nil {
		eligible, _ = e.All()
	}
	c.granules, c.masks = c.granules[:0], c.masks[:0]
	for g := first / rows.Granule; g*rows.Granule < end && !c.meter.Cut; g++ {
		mask := within(g, first, end)
		if eligible != nil {
			mask &= eligible[g]
		}
		if mask != 0 {
			c.granules, c.masks = append(c.granules, g), append(c.masks, mask)
		}
		if len(c.granules) == batchRows/rows.Granule {
			c.flush()
		}
	}
	c.flush()
}

// flush bounds and scores the rows of the granules gathered.
func (c *scanner) flush() {
	if len(c.granules) == 0 || c.meter.Spent() {
		return
	}
	c.meter.Granules += len(c.granules)
	c.boundSparse()
	c.granules, c.masks = c.granules[:0], c.masks[:0]
	for i := range c.legs {
		c.boundDense(&c.legs[i])
	}
	threshold := c.threshold()
	c.rows = slices.DeleteFunc(c.rows, func(r boundedRow) bool { return !r.matches || r.bound < threshold })
	slices.SortFunc(c.rows, func(a, b boundedRow) int { return cmp.Compare(b.bound, a.bound) })
	for i, r := range c.rows {
		if r.bound < c.threshold() || i%64 == 63 && c.meter.Spent() {
			break
		}
		c.offer(rows.Ref{Part: uint32(c.part), Row: r.row})
	}
}

// boundSparse lists the rows, each with the sparse legs' bound.
func (c *scanner) boundSparse() {
	sparse := c.query.Sparse
	if sparse != nil {
		c.sums = resize(c.sums, len(c.granules)*rows.Granule)
		sparse.RowBounds(c.part, c.granules, c.sums)
	}
	c.rows = c.rows[:0]
	for i, g := range c.granules {
		c.slots = rows.Append(c.slots[:0], int(g), c.masks[i])
		for _, row := range c.slots {
			r := boundedRow{row: row}
			if sparse != nil {
				sum := c.sums[i*rows.Granule+int(row%rows.Granule)]
				r.bound, r.matches = float64(sum)*sparse.Unit()*(1+1e-9), sum > 0
			}
			c.rows = append(c.rows, r)
		}
	}
}

// boundDense adds a dense leg's bound to each row.
func (c *scanner) boundDense(l *leg) {
	f := l.Fields[c.part]
	has := func(r boundedRow) bool { return f != nil && f.Has(r.row) }
	if len(l.models) > 0 && l.models[0].space.Metric == dense.L2 {
		c.rows = slices.DeleteFunc(c.rows, func(r boundedRow) bool { return !has(r) })
	}
	c.slots = c.slots[:0]
	for _, r := range c.rows {
		if has(r) {
			c.slots = append(c.slots, f.slot(r.row))
		}
	}
	if len(c.slots) == 0 {
		return
	}
	q := l.under(f.model)
	if c.keys = resize(c.keys, len(c.slots)); l.Weight > 0 {
		q.Refine(f.vectors.Nibbles, c.slots, c.keys)
		c.meter.Distances += len(c.slots)
		c.meter.Bytes += int64(len(c.slots) * f.vectors.NibbleBytes())
	}
	keys := c.keys
	for i := range c.rows {
		if r := &c.rows[i]; has(*r) {
			if r.matches = true; l.Weight > 0 {
				r.bound += math.Min(l.Weight*q.Score(keys[0]), math.MaxFloat64/16)
			}
			keys = keys[1:]
		}
	}
}
