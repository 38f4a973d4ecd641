package route

import "math"

// shortlist keeps the greatest keys that it is shown, and when each was found.
type shortlist struct {
	size    int
	entries []finding // a heap with the least key on top
	// least is the key to beat: lowest until the list is full.
	least float32
	total float64 // of the entries' found times
}

type finding struct{ key, found float32 }

func (s *shortlist) reset(size int) {
	*s = shortlist{size: size, entries: s.entries[:0], least: lowest}
}

func (s *shortlist) full() bool { return len(s.entries) == s.size }

func (s *shortlist) add(key, found float32) {
	if !(key > s.least) {
		return
	}
	h, at := s.entries, 0
	if s.total += float64(found); s.full() {
		s.total -= float64(h[0].found)
		for child := 1; child < len(h); child = 2*at + 1 {
			// The sign of the difference picks the lesser child, with no branch to mispredict.
			other := min(child+1, len(h)-1)
			child += int(math.Float32bits(h[other].key-h[child].key)>>31) & (other - child)
			if h[child].key >= key {
				break
			}
			h[at], at = h[child], child
		}
	} else {
		at, h = len(h), append(h, finding{})
		for ; at > 0 && h[(at-1)/2].key > key; at = (at - 1) / 2 {
			h[at] = h[(at-1)/2]
		}
	}
	if h[at], s.entries = (finding{key, found}), h; s.full() {
		s.least = h[0].key
	}
}

// meanFound is the mean time at which the entries were found.
func (s *shortlist) meanFound() float64 { return s.total / float64(max(len(s.entries), 1)) }
