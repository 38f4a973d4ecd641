package impact

import (
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/kernels"
)

// The sections of a basis type.
const (
	headerSection   = "header"
	rowsSection     = "rows"
	startsSection   = "starts"
	listsSection    = "lists"
	slotsSection    = "slots"
	placesSection   = "places"
	outliersSection = "outliers"
)

// header is laid out alike on every architecture.
type header struct {
	Kind, Rows, Postings uint64
	ValueBytes           uint64 // 1 if every value is a whole number below 256, else 4
	// Long counts the postings in lists of over fewPostings, and High those of them with at least highImpact.
	Long, High uint64
	// For text: the parameters, the rows that hold any term, and their lengths.
	BM25              BM25
	Filled, Length    int64
	Shortest, Longest uint32
}

func (h *header) average() float64 { return (&Statistics{Rows: h.Filled, Length: h.Length}).Average() }

// Part is one basis type of one part, open for reading. It is safe for concurrent use.
//
// Open checks sizes only. Damage within a section may cause a panic or a wrong answer, but no
// stray write, endless loop or large allocation.
type Part struct {
	head header
	dictionary
	lists    []byte
	records  []byte
	starts   []uint64
	outliers []Outlier
}

// Open reads the sections that Write wrote. They must outlive the Part.
func Open(r section.Reader) (*Part, error) {
	p, err := OpenLists(r)
	if err != nil {
		return nil, err
	}
	p.records, p.starts = r.Section(rowsSection), section.Get[uint64](r, startsSection)
	if n := p.Rows(); len(p.starts) != n+1 || p.starts[n] != uint64(len(p.records)) {
		return nil, section.Damaged("sparse rows do not match their count of %d", n)
	}
	return p, nil
}

// OpenLists reads the sections that WriteLists wrote. The Part has no rows to score or fetch.
func OpenLists(r section.Reader) (*Part, error) {
	headers := section.Get[header](r, headerSection)
	if len(headers) != 1 {
		return nil, section.Damaged("sparse header is missing or has the wrong size")
	}
	p := &Part{
		head:       headers[0],
		dictionary: dictionary{section.Get[uint64](r, slotsSection), section.Get[uint32](r, placesSection)},
		lists:      r.Section(listsSection),
		outliers:   section.Get[Outlier](r, outliersSection),
	}
	switch h := &p.head; {
	case h.Rows > MaxRows, h.Kind < uint64(ByID) || h.Kind > uint64(Text) || h.ValueBytes != 1 && h.ValueBytes != 4,
		h.Kind == uint64(Text) && h.BM25.Check() != nil:
		return nil, section.Damaged("sparse header describes no known basis type")
	case len(p.slots) <= len(p.places) || len(p.places) > len(p.lists)/headBytes:
		return nil, section.Damaged("sparse dictionary does not match its %d elements", len(p.places))
	}
	return p, nil
}

// Kind returns the kind of the basis type.
func (p *Part) Kind() Kind { return Kind(p.head.Kind) }

// Rows returns the number of rows, empty ones included.
func (p *Part) Rows() int { return int(p.head.Rows) }

// Postings returns the number of elements in all rows together.
func (p *Part) Postings() int64 { return int64(p.head.Postings) }

// TopHeaviness returns the share of the postings in long lists that are within an eighth of their list's peak.
func (p *Part) TopHeaviness() float64 { return float64(p.head.High) / float64(max(p.head.Long, 1)) }

// Regions returns the number of regions: runs of kernels.RegionGranules granules.
func (p *Part) Regions() int { return regionsOf(p.Rows()) }

func regionsOf(n int) int {
	return (rows.Granules(n) + kernels.RegionGranules - 1) / kernels.RegionGranules
}

// Lists returns the posting lists, as the kernels read them.
func (p *Part) Lists() kernels.Postings {
	return kernels.Postings{Data: p.lists[:len(p.lists)+section.Padding], Granules: p.Regions() * kernels.RegionGranules}
}

// Stretch returns the least and the most that weights of text have grown by, when scored under
// another average length than they were written with. Both are one for other kinds.
//
// With n a row's norm when it was written and m its norm now, its weight has grown by (tf+n)/(tf+m).
// That is farthest from one at tf = 1, and as a ratio of linear functions of the row's length, at the
// shortest or the longest row.
func (p *Part) Stretch(average float64) (least, most float64) {
	least, most = 1, 1
	if h := &p.head; p.Kind() == Text && h.Filled > 0 {
		for _, length := range [...]float64{float64(h.Shortest), float64(h.Longest)} {
			growth := (1 + h.BM25.norm(length, h.average())) / (1 + h.BM25.norm(length, average))
			least, most = min(least, growth), max(most, growth)
		}
	}
	return least, most
}
