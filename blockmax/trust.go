package blockmax

// The stopping rule fails where scores fall into narrow classes, by how many elements a row holds. Hits then crowd
// just above the threshold, and a granule that barely reaches it is about as likely as any to hold one.

// Trust falls from all to none over each of these ranges.
const (
	// The share of the postings that are near their peak: large if weights have no upper tail, as those of tags have none.
	lightTop, heavyTop = 0.035, 0.11
	// The share of the first element that a hit can spare, over that of the strongest: near one if they are interchangeable.
	unlikeShares, likeShares = 0.88, 0.97
)

// trust is how far the stopping rule holds for the query, from 0 to 1.
func (s *Searcher) trust() float64 {
	trust := 1.0
	for leg := range s.legs {
		var high, postings float64
		for i := 0; i < len(s.parts) && s.legs[leg].Weight > 0; i++ {
			if p := s.segment(i, leg).part; p != nil {
				high, postings = high+float64(p.TopHeaviness()*float64(p.Postings())), postings+float64(p.Postings())
			}
		}
		trust = min(trust, fall(high/max(postings, 1), lightTop, heavyTop))
	}
	if needed := float64(s.need)/s.share(0) + 1; s.leftOut == 0 && needed < float64(s.active) {
		trust *= fall(s.share(int(needed))/s.share(0), unlikeShares, likeShares)
	}
	return trust
}

func fall(x, from, to float64) float64 { return min(max((to-x)/(to-from), 0), 1) }
