package mergeplan

import (
	"math"
	"slices"
	"testing"
)

// simulation is a table that merges at once whatever its policy asks for.
type simulation struct {
	parts     []Part
	capacity  int // the rows that fill the memory budget
	rewritten int
}

func (s *simulation) add(rows int) {
	s.parts = append(s.parts, Part{Rows: rows, Live: rows, Load: float64(rows) / float64(s.capacity)})
}

func (s *simulation) settle(t *testing.T, policy Policy) {
	for {
		for i := range s.parts {
			s.parts[i].Index = i
		}
		group, rows := policy.Next(s.parts, math.MaxInt), 0
		if group == nil {
			return
		}
		for _, p := range group {
			rows += p.Live
		}
		if rows > s.capacity {
			t.Fatalf("a merge of %d rows is over budget", rows)
		}
		s.parts = slices.DeleteFunc(s.parts, func(p Part) bool { return slices.Contains(group, p) })
		s.add(rows)
		s.rewritten += rows
	}
}

func TestGrowthKeepsPartsAndRewritesLogarithmic(t *testing.T) {
	for _, c := range []struct{ commit, total, capacity, parts, rewrites int }{
		{1, 10_000, 1 << 30, 20, 6},
		{1000, 1_000_000, 1 << 30, 15, 5},
		{1000, 10_000_000, 1_000_000, 35, 5},
	} {
		s, most := simulation{capacity: c.capacity}, 0
		for range c.total / c.commit {
			s.add(c.commit)
			s.settle(t, Busy)
			most = max(most, len(s.parts))
		}
		if most > c.parts || s.rewritten > c.rewrites*c.total {
			t.Errorf("%+v: up to %d parts, and %.1f rewrites a row", c, most, float64(s.rewritten)/float64(c.total))
		}
		if s.settle(t, Idle); c.total < c.capacity && s.parts[0].Live < c.total*9/10 {
			t.Errorf("%+v: at rest the parts are %+v", c, s.parts)
		}
	}
}

func TestPinnedPartsAreRewrittenAlone(t *testing.T) {
	parts := []Part{{Rows: 10, Live: 10, Pinned: true}, {Rows: 10, Live: 10, Pinned: true}, {Rows: 9, Live: 9}}
	if group := Idle.Next(parts, math.MaxInt); group != nil {
		t.Errorf("joined %+v", group)
	}
	parts[0].Stale = true
	if group := Idle.Next(parts, math.MaxInt); len(group) != 1 || !group[0].Stale {
		t.Errorf("rewrote %+v", group)
	}
	if group := Idle.Next(parts, 9); group != nil {
		t.Errorf("under a limit of 9 rows, rewrote %+v", group)
	}
}
