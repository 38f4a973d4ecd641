package filter

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/winnow/winnow/internal/rows"
)

const benchRows = 1_000_000

var benchAttributes = []attribute{
	attributes[0],
	// Most of a stretch of 250 rows share a topic, and the rest take one of five others.
	{"topic", func(r *rand.Rand, row int) Value { return Int(int64(row/250*37+max(0, r.IntN(15)-9)*11) % 100) }, 1, 0},
	{"tenant", func(r *rand.Rand, _ int) Value { return String("tenant-" + strconv.Itoa(r.IntN(1000))) }, 1, 0},
	{"at", func(r *rand.Rand, _ int) Value { return Time(time.Unix(r.Int64N(1000*86400), 0)) }, 1, 0},
	{"tags", func(r *rand.Rand, _ int) Value { return Int(r.Int64N(200)) }, 1, 4},
}

func topics(r *rand.Rand, n int) string {
	return "topic IN (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(r.Perm(100)[:n]), "[]"), " ", ", ") + ")"
}

func buckets(n int) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return fmt.Sprint("bucket < ", n+r.IntN(n/5+1)) }
}

func days(n int) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		from := time.Unix(0, 0).UTC().AddDate(0, 0, r.IntN(1000-n))
		return fmt.Sprintf("at >= '%s' AND at < '%s'", from.Format(time.DateOnly), from.AddDate(0, 0, n).Format(time.DateOnly))
	}
}

var benchFilters = []struct {
	name string
	text func(*rand.Rand) string
}{
	{"random-0.1%", buckets(1)},
	{"random-1%", buckets(10)},
	{"random-10%", buckets(100)},
	{"random-50%", buckets(500)},
	{"10-topics", func(r *rand.Rand) string { return topics(r, 10) }},
	{"conjunction", func(r *rand.Rand) string { return topics(r, 30) + " AND " + buckets(100)(r) }},
	{"tenant", func(r *rand.Rand) string { return fmt.Sprintf("tenant = 'tenant-%d'", r.IntN(1000)) }},
	{"times-1%", days(10)},
	{"times-30%", days(300)},
	{"list-1%", func(r *rand.Rand) string { return fmt.Sprint("tags = ", r.IntN(200)) }},
}

// BenchmarkFilter times each step of a filter on a million rows. Every step but parse includes bind.
func BenchmarkFilter(b *testing.B) {
	const variants, visits, visitGranules = 64, 256, 4
	r := rand.New(rand.NewPCG(1, 1))
	tab := newTable(b, r, benchRows, benchAttributes)
	tab.values = nil
	meter := newMeter(b.Context())
	var e Evaluator
	var masks [visitGranules]uint64
	for _, f := range benchFilters {
		texts, exprs := make([]string, variants), make([]*Expr, variants)
		for i := range texts {
			texts[i] = f.text(r)
			exprs[i] = mustParse(b, texts[i])
		}
		b.Run(f.name+"/parse", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				mustParse(b, texts[i%variants])
			}
		})
		bound := func(step string, do func()) {
			b.Run(f.name+"/"+step, func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					e.Bind(&tab.Part, nil, meter, exprs[i%variants])
					do()
				}
				b.ReportMetric(float64(e.allCost), "all-estimate")
			})
		}
		bound("bind", func() {})
		bound("all", func() { e.All() })
		bound("fill-1024", func() {
			e.fillCost = math.MinInt64 // never switch to All
			for range visits {
				e.Fill(r.IntN(rows.Granules(benchRows)-visitGranules), masks[:])
			}
		})
		bound("has-256", func() {
			e.fillCost = math.MinInt64
			for range visits {
				e.Has(r.Uint32N(benchRows))
			}
		})
	}
}
