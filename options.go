package winnow

import (
	"log/slog"
	"time"

	"github.com/winnow/winnow/internal/text"
)

// Options configures [Open]. The zero value opens or creates an index for reading and writing.
type Options struct {
	// ReadOnly opens an existing index without its lock, beside a writer in any process.
	ReadOnly bool
	// MustExist fails with [ErrNoIndex] rather than create an index.
	MustExist bool
	// RefreshEvery is how often a read-only index looks for new commits. Zero means 100 ms, and
	// a negative value leaves it to [Index.Refresh].
	RefreshEvery time.Duration

	// Dense sets up dense fields by name; the entry "" serves every new field not named.
	// A field keeps the settings it was created with, and naming it with others is an error.
	Dense map[string]DenseOptions
	// Text sets how text is analysed. It is stored with the index: leave it nil to use what is
	// stored, or English for a new index.
	Text *TextSettings
	// Analyzer replaces the built-in analysis, and must be given at every Open that uses text.
	Analyzer Analyzer
	// BM25 sets the scoring of new text fields, and is stored with them. Nil means K1 0.9 and B 0.4.
	BM25 *BM25
	// TenantAttribute is the string attribute that [Index.Tenant] reads. Empty means "tenant".
	TenantAttribute string

	// Residency says when index files are brought into memory.
	Residency Residency
	// Workers is the most cores that a commit, Compact or SearchBatch uses. Zero means all.
	Workers int
	// Merge is the budget of background merges.
	Merge MergeOptions

	// Progress, if set, is told how far each stage of a commit, Compact, Settle or Verify has come.
	// Calls that overlap report at the same time.
	Progress func(stage string, done, total int)
	// Logger, if set, receives commits, merges and background failures.
	Logger *slog.Logger
}

// Metric is how two dense vectors are scored. Higher is always better.
type Metric string

// The metrics.
const (
	Cosine Metric = "cosine"
	Dot    Metric = "dot"
	// L2 scores by the negated squared distance.
	L2 Metric = "l2"
)

// DenseOptions sets up one dense field.
type DenseOptions struct {
	// Metric is [Cosine] when empty.
	Metric Metric
	// Float16 stores vectors at half precision. Scores are then those of the rounded vectors.
	Float16 bool
}

// TextSettings chooses the built-in analyzer's language, stemming, stop words and accent folding.
// The zero value is English.
type TextSettings = text.Settings

// BM25 holds the parameters of text scoring: K1 is how slowly repeats of a term stop counting,
// and B, from 0 to 1, is how much a document's length counts against it.
type BM25 struct{ K1, B float64 }

// Analyzer turns text into terms. It is called from several goroutines at once.
type Analyzer interface {
	// Name identifies the analyzer and its version. An index refuses any other than it was built with.
	Name() string
	// Analyze calls emit with each term of text. The term need not outlive the call.
	Analyze(text string, emit func(term []byte))
}

// Residency says when index files are brought into memory.
type Residency int

const (
	// FirstUse reads and checksums each structure when a call first needs it.
	FirstUse Residency = iota
	// Preload reads and checksums everything before Open returns.
	Preload
	// Locked preloads, and locks the pages in memory.
	Locked
	// OnDemand leaves vectors and postings to page faults, for an index larger than memory. Their
	// checksums are then read only by [Index.Verify] and by merges.
	OnDemand
)

// MergeOptions is the budget of background merges.
type MergeOptions struct {
	// Off leaves parts as they were committed until [Index.Compact] is called.
	Off bool
	// Workers is the most cores that a merge uses. Zero means one.
	Workers int
	// Memory is about the most heap, in bytes, that a merge or an open batch holds. It limits
	// the size of a part. Zero means 2 GiB.
	Memory int64
}

// BatchOptions configures [Index.NewBatch].
type BatchOptions struct {
	// PartRows, if positive, cuts the batch in the order put into parts of that many rows, which
	// stay unmerged until [Index.Compact]. Their dense fields get one graph across them, in a file of its own.
	PartRows int
}
