package blockmax

import (
	"math"
	"slices"

	"github.com/winnow/winnow/kernels"
)

// A region is expanded when its granules' bounds are summed. Until then its summit stands for it:
// the sum of each element's maximum in the region, or in a small part, in the part.

const (
	// summedRegions is the fewest regions for which a part's region maxima are worth a pass of their own.
	summedRegions = 24
	// summedElements is the most elements for which they are: a sum of more rules out few regions.
	summedElements = 8
)

// summed reports whether a part's regions get summits of their own.
func (s *Searcher) summed(p *part) bool {
	return p.end-p.first >= summedRegions*kernels.RegionGranules && s.active <= summedElements && !s.byNorm
}

// survey sets the summits of the parts that may hold a hit.
func (s *Searcher) survey() {
	padded := wholeRegions(len(s.owners))
	s.summits, s.peaks, s.regions = zeroed(s.summits, padded), zeroed(s.peaks, padded), sized(s.regions, padded)
	for i := range s.parts {
		p := &s.parts[i]
		if p.excluded {
			continue
		}
		first, n := p.first/kernels.RegionGranules, (p.end-p.first)/kernels.RegionGranules
		if !s.summed(p) {
			for region := range n {
				if s.summits[first+region] = uint16(min(p.bound, math.MaxUint16)); s.byNorm {
					s.summits[first+region] = math.MaxUint16
				}
			}
			continue
		}
		s.spare = sized(s.spare, wholeRegions(n))
		kernels.Peaks(s.spare, s.bounds[p.first:p.end], s.upTo(n))
		for leg := range s.legs {
			g := s.segment(i, leg)
			s.shifted = append(s.shifted[:0], s.activeTerms(g)...)
			for j := range s.shifted {
				s.shifted[j] -= uint64(n) << 16 // from the granule maxima back to the region maxima
			}
			kernels.AddMaxima(s.spare, g.postings.Data, s.shifted, s.upTo(len(s.spare)/kernels.RegionGranules))
			s.meter.Bytes += int64(n * len(s.shifted))
		}
		copy(s.summits[first:], s.spare[:n])
		s.meter.Summaries += n
	}
}

func wholeRegions(n int) int { return (n + kernels.RegionGranules - 1) &^ (kernels.RegionGranules - 1) }

// scopeGroups returns the runs of 64 regions that cover s.scope. The kernels that visit granules a
// region at a time visit regions a run at a time.
func (s *Searcher) scopeGroups() []uint32 {
	return s.upTo(wholeRegions(s.scope.end) / kernels.RegionGranules)[s.scope.first/kernels.RegionGranules:]
}

// reaching returns the regions in s.scope whose value is at least low. The result is scratch.
func (s *Searcher) reaching(values []uint16, low int) []uint32 {
	regions := s.regions[:kernels.SelectBounds(values, s.scopeGroups(), uint16(low), math.MaxUint16, s.regions)]
	for len(regions) > 0 && int(regions[0]) < s.scope.first {
		regions = regions[1:]
	}
	for len(regions) > 0 && int(regions[len(regions)-1]) >= s.scope.end {
		regions = regions[:len(regions)-1]
	}
	return regions
}

// expand expands the regions whose summits are at least low, and returns how many there were.
func (s *Searcher) expand(low int) int {
	regions := s.reaching(s.summits, low)
	for rest := regions; len(rest) > 0; {
		p, local := &s.parts[s.owners[rest[0]]], s.picked[:0]
		for ; len(rest) > 0 && int(rest[0]) < p.end/kernels.RegionGranules; rest = rest[1:] {
			s.summits[rest[0]] = 0
			local = append(local, rest[0]-uint32(p.first/kernels.RegionGranules))
		}
		if len(rest) > 0 {
			s.fetchMaxima(&s.parts[s.owners[rest[0]]])
		}
		s.boundRegions(p, local)
		s.confine(p, local)
	}
	kernels.Peaks(s.peaks, s.keys, regions)
	return len(regions)
}

// ration rules out what the budgets of parts and regions do not cover.
func (s *Searcher) ration() {
	s.expand(1)
	for region, peak := range s.peaks[:len(s.owners)] {
		s.pool = append(s.pool, uint64(peak)<<32|uint64(^uint32(region)))
	}
	slices.Sort(s.pool)
	s.regions = zeroed(s.regions, len(s.regions))
	kept, parts, regions := s.regions, 0, 0 // kept counts each part's regions, at its first
	for _, key := range slices.Backward(s.pool) {
		region := int(^uint32(key))
		own := &kept[s.parts[s.owners[region]].first/kernels.RegionGranules]
		if regions > 0 && regions == s.options.MaxRegions || *own == 0 && parts > 0 && parts == s.options.MaxParts {
			s.dropped, s.peaks[region] = max(s.dropped, int(key>>32)), 0
			continue
		}
		if *own == 0 {
			parts++
		}
		*own, regions = *own+1, regions+1
	}
	s.pool = s.pool[:0]
}
